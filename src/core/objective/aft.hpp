#pragma once

#include <limits>

#include "core/util/math.hpp"
#include "shardboost/params.hpp"

// The accelerated failure time model: the logarithm of a time is the margin plus a scaled error. Chances are
// kept as logarithms, so that a row far out in a tail still has exact derivatives.
namespace shardboost {

// The event came between two times. Equal ones are an observed event, and an infinite `upper` censors it.
struct SurvivalTime {
  double lower = 0;
  double upper = 0;

  // A lone label is the time of the event, or if it is not above 0, minus the time when the row was last
  // seen.
  static SHARDBOOST_HD SurvivalTime of_signed(double label) {
    return {magnitude(label), label > 0 ? label : std::numeric_limits<double>::infinity()};
  }
  [[nodiscard]] SHARDBOOST_HD bool is_observed() const { return lower == upper; }
  [[nodiscard]] SHARDBOOST_HD bool has_upper() const {
    return upper < std::numeric_limits<double>::infinity();
  }
};

// A standard error distribution at one point.
struct AftPoint {
  double log_density = 0;
  double slope = 0;      // of the log density
  double curvature = 0;  // likewise, negated
  double log_below = 0;  // the chances of a smaller and of a larger error
  double log_above = 0;
};

// log(1 - e^x), for x of 0 or less.
SHARDBOOST_HD double log_complement(double x) {
  if (x > -1e-5) return portable_log(greater(-x, 1e-300)) + x / 2;
  return portable_log1p(-portable_exp(x));
}

// The logarithm of the normal distribution's chance beyond `z`, which is 0 or more: by a series near the
// middle, and a continued fraction further out.
SHARDBOOST_HD double log_normal_tail(double z, double log_density) {
  constexpr int kTerms = 36;
  double value = z;
  if (z > 3) {
    for (int n = kTerms; n > 0; --n) value = z + n / value;
    return log_density - portable_log(value);
  }
  double term = z;
  for (int n = 1; n < kTerms && term > 1e-17; ++n) value += term *= z * z / (2 * n + 1);
  return portable_log(0.5 - portable_exp(log_density) * value);
}

SHARDBOOST_HD AftPoint aft_point(AftDistribution distribution, double z, bool with_tails) {
  if (distribution == AftDistribution::logistic) {
    const double log_below = -softplus(-z);
    const double log_density = 2 * log_below - z;
    return {log_density, 1 - 2 * portable_exp(log_below), 2 * portable_exp(log_density), log_below,
            log_below - z};
  }
  if (distribution == AftDistribution::extreme) {
    constexpr double kFurthest = 20;  // beyond it the density and the tail agree in too many digits
    const double hazard = portable_exp(lesser(z, kFurthest));
    return {lesser(z, kFurthest) - hazard, 1 - hazard, hazard, log_complement(-hazard), -hazard};
  }
  constexpr double kLogRootOfTwoPi = 0.9189385332046727;
  const double log_density = -z * z / 2 - kLogRootOfTwoPi;
  if (!with_tails) return {log_density, -z, 1};
  const double tail = log_normal_tail(magnitude(z), log_density);
  const double rest = log_complement(tail);
  return {log_density, -z, 1, z < 0 ? tail : rest, z < 0 ? rest : tail};
}

// A row's negative log-likelihood, and its derivatives by the margin.
struct AftLoss {
  double loss = 0;
  double gradient = 0;
  double hessian = 0;
};

// It needs twice the registers of any other loss, which a kernel should give up only when it calls this.
SHARDBOOST_HD_OUT_OF_LINE AftLoss aft_loss(AftDistribution distribution, double scale, double margin,
                                           SurvivalTime time) {
  const bool has_bound[2] = {time.lower > 0, time.has_upper() && !time.is_observed()};
  AftPoint ends[2] = {};
  const double log_lower = has_bound[0] ? portable_log(time.lower) : 0;
  for (int end = 0; end < 2; ++end) {
    if (!has_bound[end]) continue;
    const double log_time = end == 0 ? log_lower : portable_log(time.upper);
    ends[end] = aft_point(distribution, (log_time - margin) / scale, !time.is_observed());
  }
  const AftPoint& low = ends[0];
  const AftPoint& high = ends[1];
  if (time.is_observed())
    return {log_lower + portable_log(scale) - low.log_density, low.slope / scale,
            low.curvature / (scale * scale)};

  double log_chance = has_bound[0] ? low.log_above : high.log_below;
  if (has_bound[0] && has_bound[1]) {
    log_chance = low.log_above < high.log_below
                     ? low.log_above + log_complement(high.log_above - low.log_above)
                     : high.log_below + log_complement(low.log_below - high.log_below);
  }
  const double low_share = has_bound[0] ? portable_exp(low.log_density - log_chance) : 0;
  const double high_share = has_bound[1] ? portable_exp(high.log_density - log_chance) : 0;
  const double gradient = (high_share - low_share) / scale;
  return {-log_chance, gradient,
          gradient * gradient - (high_share * high.slope - low_share * low.slope) / (scale * scale)};
}

}  // namespace shardboost
