#pragma once

#include <cstddef>
#include <cstdint>

#include "core/util/math.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

struct Derivatives {
  double gradient = 0;
  double hessian = 0;
};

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

inline Loss loss_of(const Params& params) {
  switch (params.objective) {
    case Objective::l1:
      return {params.objective, 0.5};
    case Objective::huber:
      return {params.objective, params.huber_delta};
    case Objective::quantile:
      return {params.objective, params.quantile};
    case Objective::poisson:
      return {params.objective, portable_exp(params.poisson_max_delta_step)};
    case Objective::tweedie:
      return {params.objective, params.tweedie_variance_power};
    case Objective::multiclass:
      return {params.objective, params.multiclass_hessian_factor};
    default:
      return {params.objective};
  }
}

// True if each leaf is the quantile of its residuals that the loss's shape names.
SHARDBOOST_HD bool has_median_leaves(Objective objective) {
  return objective == Objective::l1 || objective == Objective::quantile;
}

// True if every unweighted row's hessian is 1, so that a count of rows is their sum.
SHARDBOOST_HD bool has_unit_hessian(Objective objective) {
  return objective == Objective::l2 || objective == Objective::huber || has_median_leaves(objective);
}

// True if a margin is the logarithm of a mean.
SHARDBOOST_HD bool has_log_link(Objective objective) {
  return objective == Objective::poisson || objective == Objective::gamma || objective == Objective::tweedie;
}

// True if a row's derivatives follow from its own margins and label.
SHARDBOOST_HD bool is_pointwise(Objective objective) {
  return objective != Objective::lambdarank && objective != Objective::custom;
}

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
  if (objective == Objective::binary) return sigmoid(margin);
  return objective == Objective::multiclass || has_log_link(objective) ? portable_exp(margin) : margin;
}

// One row's margins, in place.
SHARDBOOST_HD void turn_into_values(Objective objective, double* margins, std::uint32_t outputs) {
  const double normalizer = objective == Objective::multiclass ? log_sum_exp({margins, 1, outputs}) : 0;
  for (std::uint32_t output = 0; output < outputs; ++output)
    margins[output] = predicted_value(objective, margins[output] - normalizer);
}

// Of a pointwise loss of one unweighted row by one of its margins, given as for predicted_value().
SHARDBOOST_HD Derivatives derivatives(const Loss& loss, double margin, double label, std::uint32_t output,
                                      std::uint32_t outputs) {
  constexpr double kLeastHessian = 1e-16;  // keeps a leaf finite once its rows are certain
  const double value = predicted_value(loss.objective, margin);
  switch (loss.objective) {
    case Objective::l1:
      return {(value > label ? 1.0 : 0.0) - (value < label ? 1.0 : 0.0), 1};
    case Objective::huber:
      return {clamped(value - label, -loss.shape, loss.shape), 1};
    case Objective::quantile:
      return {(value > label ? 1 - loss.shape : 0.0) - (value < label ? loss.shape : 0.0), 1};
    case Objective::poisson:
      return {value - label, value * loss.shape};
    case Objective::gamma:
      return {1 - label / value, label / value};
    case Objective::tweedie: {
      const double factor = portable_exp((1 - loss.shape) * margin);
      return {factor * (value - label), factor * ((2 - loss.shape) * value + (loss.shape - 1) * label)};
    }
    case Objective::binary:
      return {value - label, greater(value * (1 - value), kLeastHessian)};
    case Objective::multiclass: {
      // K classes have K - 1 degrees of freedom, and all K margins move at once.
      const double factor = loss.shape > 0 ? loss.shape : outputs / (outputs - 1.0);
      return {value - (label == output ? 1 : 0), greater(factor * value * (1 - value), kLeastHessian)};
    }
    default:
      return {value - label, 1};
  }
}

}  // namespace shardboost
