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

// An objective and the one number that it may depend on.
struct Loss {
  Objective objective = Objective::l2;
  double shape = 0;
};

inline const ObjectiveSpec& spec_of(Objective objective) {
  return objectives::List::kSpecs[static_cast<std::size_t>(objective)];
}

inline Loss loss_of(const Params& params) {
  const auto shape = spec_of(params.objective).shape;
  return {params.objective, shape != nullptr ? shape(params) : 0};
}

namespace objectives {
inline constexpr auto kClassifying = List::where(&ObjectiveSpec::problem, Problem::classification);
inline constexpr auto kRanking = List::where(&ObjectiveSpec::problem, Problem::ranking);
inline constexpr auto kCustom = List::where(&ObjectiveSpec::problem, Problem::custom);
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
  return !is_ranking(objective) && !is_custom(objective);
}
SHARDBOOST_HD bool is_binary(Objective objective) {
  return is_among(objective, objectives::kClassifying & objectives::kLogit);
}
SHARDBOOST_HD bool is_softmax(Objective objective) { return is_among(objective, objectives::kSoftmax); }
SHARDBOOST_HD bool has_median_leaves(Objective objective) {
  return is_among(objective, objectives::kMedianLeaves);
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

// One row's margins, in place.
SHARDBOOST_HD void turn_into_values(Objective objective, double* margins, std::uint32_t outputs) {
  const double normalizer = is_softmax(objective) ? log_sum_exp({margins, 1, outputs}) : 0;
  for (std::uint32_t output = 0; output < outputs; ++output)
    margins[output] = predicted_value(objective, margins[output] - normalizer);
}

// Of a pointwise loss of one unweighted row by one of its margins, given as for predicted_value().
SHARDBOOST_HD Derivatives derivatives(const Loss& loss, double margin, double label, std::uint32_t output,
                                      std::uint32_t outputs) {
  const RowFit row{margin, predicted_value(loss.objective, margin), label, loss.shape, output, outputs};
  return objectives::List::visit(static_cast<std::uint32_t>(loss.objective), [&](auto objective) {
    if constexpr (requires { objective.derivatives(row); }) {
      return objective.derivatives(row);
    } else {
      return Derivatives{};
    }
  });
}

}  // namespace shardboost
