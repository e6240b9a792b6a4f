#pragma once

#include <cstddef>
#include <cstdint>

#include "core/objective/descriptors.hpp"

namespace shardboost {

// One row's margins, one per output.
struct Margins {
  const double* first = nullptr;
  std::size_t stride = 1;
  std::uint32_t count = 1;

  SHARDBOOST_HD double operator[](std::uint32_t output) const { return first[output * stride]; }
};

// An objective and what it may depend on.
struct Loss {
  Objective objective = Objective::l2;
  AftDistribution distribution = AftDistribution::normal;
  bool has_bounds = false;  // the labels are two columns, the bounds of a time
  double shape = 0;
};

inline const ObjectiveSpec& spec_of(Objective objective) {
  return objectives::List::kSpecs[static_cast<std::size_t>(objective)];
}

inline Loss loss_of(const Params& params, std::uint32_t output = 0) {
  const auto shape = spec_of(params.objective).shape;
  Loss loss{params.objective, params.aft_distribution, false, shape != nullptr ? shape(params) : 0};
  if (params.objective == Objective::quantile && !params.quantiles.empty())
    loss.shape = params.quantiles[output];
  return loss;
}

// The objective whose link turns a model's margins into its predictions.
inline Objective predicted_as(const Params& params) {
  return params.objective == Objective::quantile && !params.sort_quantiles ? Objective::l1 : params.objective;
}

namespace objectives {
inline constexpr auto kClassifying = List::where(&ObjectiveSpec::problem, Problem::classification);
inline constexpr auto kRanking = List::where(&ObjectiveSpec::problem, Problem::ranking);
inline constexpr auto kCustom = List::where(&ObjectiveSpec::problem, Problem::custom);
inline constexpr auto kSurvival = List::where(&ObjectiveSpec::problem, Problem::survival);
inline constexpr auto kWhenNeeded = List::where(&ObjectiveSpec::derived, Derived::when_needed);
inline constexpr auto kOnce = List::where(&ObjectiveSpec::derived, Derived::once);
inline constexpr auto kRelative = List::where(&ObjectiveSpec::relative, true);
inline constexpr auto kLog = List::where(&ObjectiveSpec::link, Link::log);
inline constexpr auto kLogit = List::where(&ObjectiveSpec::link, Link::logit);
inline constexpr auto kSoftmax = List::where(&ObjectiveSpec::link, Link::softmax);
inline constexpr auto kMedianLeaves = List::where(&ObjectiveSpec::median_leaves, true);
}  // namespace objectives

SHARDBOOST_HD bool is_classification(Objective objective) {
  return is_among(objective, objectives::kClassifying);
}
SHARDBOOST_HD bool is_ranking(Objective objective) { return is_among(objective, objectives::kRanking); }
SHARDBOOST_HD bool is_custom(Objective objective) { return is_among(objective, objectives::kCustom); }
SHARDBOOST_HD bool is_pointwise(Objective objective) {
  return is_among(objective, objectives::kWhenNeeded | objectives::kOnce);
}
SHARDBOOST_HD bool stores_derivatives(Objective objective) {
  return !is_among(objective, objectives::kWhenNeeded);
}
SHARDBOOST_HD bool is_survival(Objective objective) { return is_among(objective, objectives::kSurvival); }
SHARDBOOST_HD bool is_binary(Objective objective) {
  return is_among(objective, objectives::kClassifying & objectives::kLogit);
}
SHARDBOOST_HD bool is_softmax(Objective objective) { return is_among(objective, objectives::kSoftmax); }
SHARDBOOST_HD bool has_median_leaves(Objective objective) {
  return is_among(objective, objectives::kMedianLeaves);
}
// What a row's weight is multiplied by, in a quantile of residuals.
SHARDBOOST_HD double residual_weight(Objective objective, double label) {
  return is_among(objective, objectives::kRelative) ? relative_weight(label) : 1;
}
inline bool has_unit_hessian(Objective objective) { return spec_of(objective).unit_hessian; }

SHARDBOOST_HD double sigmoid(double margin) { return 1 / (1 + portable_exp(-margin)); }

// The first of the largest.
SHARDBOOST_HD std::uint32_t largest_output(const Margins& margins) {
  std::uint32_t largest = 0;
  for (std::uint32_t output = 1; output < margins.count; ++output) {
    if (margins[output] > margins[largest]) largest = output;
  }
  return largest;
}

// The softmax's normaliser: a class's probability is exp(its margin - this).
SHARDBOOST_HD double log_sum_exp(const Margins& margins) {
  const double largest = margins[largest_output(margins)];
  double sum = 0;
  for (std::uint32_t output = 0; output < margins.count; ++output)
    sum += portable_exp(margins[output] - largest);
  return largest + portable_log(sum);
}

SHARDBOOST_HD std::uint32_t predicted_class(const Margins& margins) {
  if (margins.count == 1) return margins[0] > 0 ? 1 : 0;
  return largest_output(margins);
}

// For multiclass, `margin` has had the normaliser subtracted.
SHARDBOOST_HD double predicted_value(Objective objective, double margin) {
  if (is_among(objective, objectives::kLogit)) return sigmoid(margin);
  return is_among(objective, objectives::kLog | objectives::kSoftmax) ? portable_exp(margin) : margin;
}

// One row's margins, in place. Quantiles are put in order, which never raises their summed loss.
SHARDBOOST_HD void turn_into_values(Objective objective, double* margins, std::uint32_t outputs) {
  const double normalizer = is_softmax(objective) ? log_sum_exp({margins, 1, outputs}) : 0;
  for (std::uint32_t output = 0; output < outputs; ++output)
    margins[output] = predicted_value(objective, margins[output] - normalizer);
  for (std::uint32_t output = 1; objective == Objective::quantile && output < outputs; ++output) {
    const double value = margins[output];
    std::uint32_t place = output;
    for (; place > 0 && margins[place - 1] > value; --place) margins[place] = margins[place - 1];
    margins[place] = value;
  }
}

// Of a pointwise loss of one unweighted row by one of its margins, given as for predicted_value(). Without
// kStoredToo, the code leaves out the objectives whose derivatives are stored.
template <bool kStoredToo = true>
SHARDBOOST_HD Derivatives derivatives(const Loss& loss, double margin, double label, std::uint32_t output,
                                      std::uint32_t outputs, double upper = 0) {
  const RowFit row{margin,
                   predicted_value(loss.objective, margin),
                   label,
                   loss.shape,
                   output,
                   outputs,
                   loss.has_bounds ? SurvivalTime{label, upper} : SurvivalTime::of_signed(label),
                   loss.distribution};
  return objectives::List::visit(static_cast<std::uint32_t>(loss.objective), [&](auto objective) {
    if constexpr (requires { objective.derivatives(row); } &&
                  (kStoredToo || decltype(objective)::kSpec.derived == Derived::when_needed)) {
      return objective.derivatives(row);
    } else {
      return Derivatives{};
    }
  });
}

}  // namespace shardboost
