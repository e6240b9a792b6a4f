#pragma once

#include <cstdint>

#include "core/objective/objective.hpp"
#include "core/util/math.hpp"

// Gradients and hessians become integers, whose sums are the same in any order.
namespace shardboost {

// Most values fit this many bits and a sign, and are added in 32 bits. The rest take a slower, 64-bit path.
inline constexpr int kNarrowBits = 17;
inline constexpr float kNarrowLimit = 1 << kNarrowBits;

// Whole numbers. A float holds the narrow ones exactly, and an outlier to 24 significant bits.
struct alignas(8) QuantizedPair {
  float gradient = 0;
  float hessian = 0;  // negative for a row that the tree does not train on

  [[nodiscard]] SHARDBOOST_HD bool in_bag() const { return hessian >= 0; }
  [[nodiscard]] SHARDBOOST_HD bool narrow() const {
    return gradient <= kNarrowLimit && gradient >= -kNarrowLimit && hessian <= kNarrowLimit;
  }
};

// The scale comes from how many values fall between each pair of powers of two. Bin 0 holds values too
// small to matter, and the last those so large that training has diverged.
inline constexpr std::uint32_t kExponentBins = 1024;
inline constexpr int kDivergedExponent = 400;
inline constexpr std::uint32_t kExponentWords =
    2 * kExponentBins;  // the gradients' counts, then the hessians'

SHARDBOOST_HD std::uint32_t exponent_bin(double value) {
  constexpr int kLast = kExponentBins - 1;
  return static_cast<std::uint32_t>(clamped(exponent_of(value) - kDivergedExponent + kLast, 0, kLast));
}

// Powers of two by which values are multiplied to become integers.
struct Scale {
  int split_exponent = 0;  // for histograms
  int leaf_exponent = 0;   // for leaf values: as fine as 64 bits allow

  // No value in a histogram is larger in size than 2 to this power; see choose_scale().
  [[nodiscard]] SHARDBOOST_HD int largest_split_bits(std::int64_t total_rows) const {
    return 62 - bits_in(total_rows) - leaf_exponent + split_exponent;
  }
};

// Makes each bin of the histogram count the values in it and above it.
template <class Team>
SHARDBOOST_HD void accumulate_exponents(const Team& team, std::int64_t* histogram) {
  (void)team.take_prefix(
      kExponentBins, [&](std::uint32_t i) { return histogram[kExponentBins - 1 - i]; },
      [](std::int64_t) { return true; },
      [&](std::uint32_t i, std::int64_t larger) { histogram[kExponentBins - 1 - i] += larger; });
}

// From an accumulated histogram.
SHARDBOOST_HD Scale choose_scale(const std::int64_t* at_least, std::int64_t total_rows) {
  constexpr std::int64_t kRowsPerOutlier = 1024;
  constexpr std::int64_t kCheapOutliers = 1024;
  constexpr int kBitsForMedian = 10;

  // All but `outliers` values are below 2 to this power.
  const auto bound_but_for = [&](std::int64_t outliers) {
    const auto bins = count_leading(
        kExponentBins - 1, [&](std::uint32_t i) { return at_least[kExponentBins - 1 - i] <= outliers; });
    return kDivergedExponent + 1 - static_cast<int>(bins);
  };
  const std::int64_t values = at_least[1];
  if (values == 0) return {};

  // Keep nearly every value narrow, unless that starves the median of bits; then let a few more go wide.
  const std::int64_t usual_outliers = values / kRowsPerOutlier;
  const std::int64_t most_outliers = greater(usual_outliers, lesser(values / 2, kCheapOutliers));
  const int typical_bound = bound_but_for(values / 2) + kNarrowBits - kBitsForMedian;
  const int lowest_bound = bound_but_for(most_outliers);
  const int narrow_bound = clamped(typical_bound, lowest_bound, bound_but_for(usual_outliers));
  const int leaf_exponent = 62 - bits_in(total_rows) - bound_but_for(0);
  return {lesser(kNarrowBits - narrow_bound, leaf_exponent), leaf_exponent};
}

// Rounds at random, so that sums are unbiased.
SHARDBOOST_HD float quantize(double value, int exponent, std::uint32_t random_bits) {
  return static_cast<float>(round_down(value * power_of_two(exponent) + (random_bits >> 8) * 0x1p-24));
}

}  // namespace shardboost
