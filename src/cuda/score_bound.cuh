#pragma once

#include <type_traits>

#include "core/tree/split.hpp"

namespace shardboost::cuda {

inline constexpr float kRuledOut = -1;

__device__ __forceinline__ float round_bar(double bar) { return fminf(__double2float_rd(bar), 0x1p90F); }

// One instruction, within one unit in the last place.
__device__ __forceinline__ float reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

// An upper bound on a split's ChildScore, in single precision and without a branch. Only a split whose bound
// reaches the bar goes on to SplitSearch, whose doubles are slow on most GPUs and have a long latency on all.
// `Totals` is like Sums.
template <class Totals>
class ScoreBound {
 public:
  // Without an L1 penalty or a huge L2 one, no score is less than this share of its bound.
  static constexpr float kLeastShare = 1 - 0x1p-16F;
  static __device__ bool is_tight(const Regularization& limits) {
    return limits.alpha == 0 && limits.lambda < 0x1p90;
  }

  __device__ ScoreBound(const Regularization& limits, const Totals& total)
      : total_(total),
        rows_(limits.min_rows, total.rows),
        hessians_(static_cast<std::int64_t>(
                      clamped(ceil(limits.min_hessian), limits.lambda > 0 ? 0.0 : 1.0, 0x1p62)),
                  total.hessian),
        lambda_(fmaxf(round_bar(limits.lambda), 0x1p-100F)),
        alpha_(round_bar(limits.alpha)) {}

  [[nodiscard]] __device__ float of(const Totals& left) const {
    const float score = side(left.gradient, left.hessian) +
                        side(total_.gradient - left.gradient, total_.hessian - left.hessian);
    return rows_.has(left.rows) & hessians_.has(left.hessian) ? score : kRuledOut;
  }

 private:
  static constexpr float kSlack = 0x1p-19F;  // many times the rounding of the few operations below

  // The left sides that leave at least `least` of `total` on both.
  template <class Word>
  struct Range {
    using Unsigned = std::make_unsigned_t<Word>;
    Unsigned first = ~Unsigned{0};
    Unsigned length = 0;

    __device__ Range(std::int64_t least, std::int64_t total) {
      if (least <= total - least) first = least, length = total - 2 * least;
    }
    [[nodiscard]] __device__ bool has(Word left) const {
      return static_cast<Unsigned>(left) - first <= length;
    }
  };

  template <class Word>
  [[nodiscard]] __device__ float side(Word gradient, Word hessian) const {
    const float shrunk = fmaxf(fmaf(fabsf(static_cast<float>(gradient)), 1 + kSlack, -alpha_), 0);
    return shrunk * shrunk * reciprocal(static_cast<float>(hessian) + lambda_);
  }

  Totals total_;
  Range<decltype(Totals::rows)> rows_;
  Range<decltype(Totals::hessian)> hessians_;
  float lambda_;
  float alpha_;
};

}  // namespace shardboost::cuda
