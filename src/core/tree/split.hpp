#pragma once

#include <cstdint>
#include <limits>

#include "core/data/binned_table.hpp"
#include "core/tree/quantize.hpp"
#include "core/util/math.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

SHARDBOOST_HD Sums sums_of(QuantizedPair pair) {
  return {static_cast<std::int64_t>(pair.gradient), static_cast<std::int64_t>(pair.hessian), 1};
}

struct Split {
  double gain = 0;  // in quantized units; 0 if there is no split
  SplitCondition condition;
  Sums left;

  [[nodiscard]] SHARDBOOST_HD bool exists() const { return gain > 0; }

  // A total order, so the best split does not depend on the order in which splits are compared.
  [[nodiscard]] SHARDBOOST_HD bool beats(const Split& other) const {
    if (gain != other.gain) return gain > other.gain;
    if (condition.feature != other.condition.feature) return condition.feature < other.condition.feature;
    if (condition.bin != other.condition.bin) return condition.bin < other.condition.bin;
    return other.condition.missing_left && !condition.missing_left;
  }
};

struct Regularization {
  double lambda = 0;
  double alpha = 0;
  double min_hessian = 0;
  double min_gain = 0;
  std::int64_t min_rows = 1;

  // The same limits for gradients and hessians that have been multiplied by these powers of two.
  [[nodiscard]] SHARDBOOST_HD Regularization scaled(int gradient_exponent, int hessian_exponent) const {
    return {lambda * power_of_two(hessian_exponent), alpha * power_of_two(gradient_exponent),
            min_hessian * power_of_two(hessian_exponent),
            min_gain * power_of_two(2 * gradient_exponent - hessian_exponent), min_rows};
  }

  // The size of a gradient sum after the L1 penalty.
  [[nodiscard]] SHARDBOOST_HD double shrunk(double gradient) const {
    return greater(magnitude(gradient) - alpha, 0.0);
  }

  // What a split must exceed, in a node of this score.
  [[nodiscard]] SHARDBOOST_HD double least_gain(double own_score) const {
    constexpr double kRoundingNoise = 0x1p-30;  // the share of a node's score that quantizing can fake
    return greater(min_gain, magnitude(own_score) * kRoundingNoise);
  }

  [[nodiscard]] SHARDBOOST_HD double newton_step(double gradient, double hessian) const {
    if (hessian + lambda <= 0) return 0;
    return (gradient > 0 ? -shrunk(gradient) : shrunk(gradient)) / (hessian + lambda);
  }
};

// G_L² / (H_L + λ) + G_R² / (H_R + λ) as a fraction, so that most candidates can be passed over undivided.
struct ChildScore {
  double numerator = 0;
  double denominator = 0;
};

SHARDBOOST_HD ChildScore child_score(const Regularization& limits, double left_gradient, double left_hessian,
                                     double right_gradient, double right_hessian) {
  const double left = limits.shrunk(left_gradient);
  const double right = limits.shrunk(right_gradient);
  const double left_curvature = left_hessian + limits.lambda;
  const double right_curvature = right_hessian + limits.lambda;
  return {left * left * right_curvature + right * right * left_curvature, left_curvature * right_curvature};
}

// What the Newton steps of a node and its children are held within, and pulled towards, in quantized units.
struct LeafBounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  double anchor = 0;       // under path_smooth, the node's own step,
  double anchor_rows = 0;  // and the rows that it counts for

  [[nodiscard]] SHARDBOOST_HD double smoothed(double own, std::int64_t rows) const {
    if (anchor_rows == 0) return own;
    return own + (anchor - own) * (anchor_rows / (anchor_rows + static_cast<double>(rows)));
  }

  [[nodiscard]] SHARDBOOST_HD double step(const Regularization& limits, const Sums& sums) const {
    const double own =
        limits.newton_step(static_cast<double>(sums.gradient), static_cast<double>(sums.hessian));
    return clamped(smoothed(own, sums.rows), low, high);
  }

  // G² / (H + λ) if the bounds do not bind, and less if they do.
  [[nodiscard]] SHARDBOOST_HD double score(const Regularization& limits, const Sums& sums) const {
    const double own = step(limits, sums);
    return -own * (2 * static_cast<double>(sums.gradient) +
                   (static_cast<double>(sums.hessian) + limits.lambda) * own) -
           2 * limits.alpha * magnitude(own);
  }
};

// Monotone constraints, max_delta_step and path_smooth, at one node. They only ever lower a split's score.
struct Guard {
  const LeafBounds* bounds = nullptr;       // null if there are none of them
  const std::int8_t* directions = nullptr;  // by feature; null if none is monotone

  [[nodiscard]] SHARDBOOST_HD int direction(std::uint32_t feature) const {
    return directions != nullptr ? directions[feature] : 0;
  }

  [[nodiscard]] SHARDBOOST_HD bool keeps_order(std::uint32_t feature, const Regularization& limits,
                                               const Sums& left, const Sums& right) const {
    if (bounds == nullptr || direction(feature) == 0) return true;
    return !(direction(feature) * (bounds->step(limits, right) - bounds->step(limits, left)) < 0);
  }

  // Of a node or one of its children.
  [[nodiscard]] SHARDBOOST_HD double score(const Regularization& limits, const Sums& sums) const {
    if (bounds != nullptr) return bounds->score(limits, sums);
    const double gradient = limits.shrunk(static_cast<double>(sums.gradient));
    const double curvature = static_cast<double>(sums.hessian) + limits.lambda;
    return curvature > 0 ? gradient * gradient / curvature : 0;
  }
};

// Keeps the best of the splits of one node that it is shown, in whatever order.
class SplitSearch {
 public:
  SHARDBOOST_HD SplitSearch(const Regularization& limits, const Sums& total, const Guard& guard = {})
      : limits_(limits),
        total_(total),
        guard_(guard),
        own_score_(guard.score(limits, total)),
        least_gain_(limits.least_gain(own_score_)),
        bar_(bar_for(least_gain_)) {}

  // `below` sums the node's rows up to `bin`, less the `missing` ones.
  SHARDBOOST_HD void consider(std::uint32_t feature, std::uint32_t bin, const Sums& below,
                              const Sums& missing) {
    offer(condition_at(feature, bin, below.rows, missing.rows, false), below);
    if (missing.rows != 0) offer(condition_at(feature, bin, below.rows, missing.rows, true), below + missing);
  }

  // Of a split that consider() tries. It has the missing rows on the left if there are any `with_missing`.
  [[nodiscard]] SHARDBOOST_HD SplitCondition condition_at(std::uint32_t feature, std::uint32_t bin,
                                                          std::int64_t rows_below, std::int64_t missing_rows,
                                                          bool with_missing) const {
    const auto threshold = static_cast<std::uint16_t>(bin);
    if (missing_rows == 0) return {feature, threshold, 2 * rows_below > total_.rows};
    const bool all_values = !with_missing && rows_below + missing_rows == total_.rows;
    return {feature, all_values ? std::uint16_t{kLastBin} : threshold, with_missing};
  }

  [[nodiscard]] SHARDBOOST_HD const Split& best() const { return best_; }
  // A split whose ChildScore is under this cannot be the best.
  [[nodiscard]] SHARDBOOST_HD double bar() const { return bar_; }

  // Splits that gain less than this need not be found.
  SHARDBOOST_HD void raise_bar(double gain) { bar_ = greater(bar_, bar_for(gain)); }
  // False if parting these rows from the others cannot be best, whichever go left.
  [[nodiscard]] SHARDBOOST_HD bool reaches_bar(const Sums& part) const {
    const Sums rest = total_ - part;
    const ChildScore score =
        child_score(limits_, static_cast<double>(part.gradient), static_cast<double>(part.hessian),
                    static_cast<double>(rest.gradient), static_cast<double>(rest.hessian));
    return score.numerator >= bar_ * score.denominator;
  }

  // True if it is the best so far.
  SHARDBOOST_HD bool offer(SplitCondition condition, const Sums& left) {
    const Split split{gain_of(condition.feature, left), condition, left};
    if (!split.exists() || !split.beats(best_)) return false;
    best_ = split;
    bar_ = bar_for(split.gain);
    return true;
  }

  // 0 if the split is not allowed, or is clearly under the bar.
  [[nodiscard]] SHARDBOOST_HD double gain_of(std::uint32_t feature, const Sums& left) const {
    const Sums right = total_ - left;
    if (left.rows < limits_.min_rows || right.rows < limits_.min_rows) return 0;
    const auto left_hessian = static_cast<double>(left.hessian);
    const auto right_hessian = static_cast<double>(right.hessian);
    if (left_hessian < limits_.min_hessian || right_hessian < limits_.min_hessian) return 0;
    const ChildScore score = child_score(limits_, static_cast<double>(left.gradient), left_hessian,
                                         static_cast<double>(right.gradient), right_hessian);
    if (!(score.denominator > 0 && score.numerator >= bar_ * score.denominator)) return 0;
    const double gain = guard_.bounds != nullptr ? guarded_gain(feature, left, right)
                                                 : score.numerator / score.denominator - own_score_;
    return gain > least_gain_ ? gain : 0;
  }

  // The bar once a split has this gain. The slack is far more than rounding, so it never hides a tie.
  [[nodiscard]] SHARDBOOST_HD double bar_for(double gain) const {
    return guard_.bounds != nullptr
               ? greater(own_score_ + gain - (magnitude(own_score_) + gain) * 0x1p-40, 0.0)
               : (own_score_ + gain) * (1 - 0x1p-40);
  }

 private:
  [[nodiscard]] SHARDBOOST_HD double guarded_gain(std::uint32_t feature, const Sums& left,
                                                  const Sums& right) const {
    if (!guard_.keeps_order(feature, limits_, left, right)) return 0;
    return guard_.score(limits_, left) + guard_.score(limits_, right) - own_score_;
  }

  Regularization limits_;
  Sums total_;
  Guard guard_;
  double own_score_;
  double least_gain_;
  double bar_;
  Split best_;
};

}  // namespace shardboost
