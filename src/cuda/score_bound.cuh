#pragma once

#include "core/tree/split.hpp"

namespace shardboost::cuda {

// An upper bound on a split's ChildScore, in single precision and without a branch. Only a split whose bound
// reaches the bar goes on to SplitSearch, whose doubles are slow on most GPUs and have a long latency on all.
class ScoreBound {
 public:
  static constexpr float kRuledOut = -1;

  __device__ ScoreBound(const Regularization& limits, const Sums& total)
      : total_(total),
        min_rows_(limits.min_rows),
        lambda_(round_bar(limits.lambda)),
        alpha_(round_bar(limits.alpha)),
        min_hessian_(round_bar(limits.min_hessian) * (1 - kSlack)) {}

  static __device__ float round_bar(double bar) { return fminf(__double2float_rd(bar), 0x1p90F); }

  [[nodiscard]] __device__ float of(const Sums& left) const {
    return fmaxf(side(left) + side(total_ - left), kRuledOut);
  }

 private:
  static constexpr float kSlack = 0x1p-19F;  // many times the rounding of the few operations below

  // NaN if the side is too small.
  [[nodiscard]] __device__ float side(const Sums& sums) const {
    const auto hessian = static_cast<float>(sums.hessian);
    const float gradient = fmaxf(fabsf(static_cast<float>(sums.gradient)) * (1 + kSlack) - alpha_, 0);
    const float score = __fdividef(gradient * gradient, fmaxf(hessian + lambda_, 0x1p-100F));
    return sums.rows >= min_rows_ && hessian >= min_hessian_ ? score : NAN;
  }

  Sums total_;
  std::int64_t min_rows_;
  float lambda_;
  float alpha_;
  float min_hessian_;
};

}  // namespace shardboost::cuda
