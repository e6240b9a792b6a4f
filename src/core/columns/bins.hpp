#pragma once

#include <cstddef>
#include <cstdint>

#include "core/util/portable.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

using RowIndex = std::uint32_t;  // within one rank

// Features are stored in groups as wide as a warp, so that its lanes add into different memory banks.
inline constexpr std::uint32_t kGroupWidth = 32;
inline constexpr std::uint32_t kMissingBin = 0;  // values have bins 1 to max_bin
inline constexpr std::uint32_t kLastBin = 65535;
inline constexpr std::uint32_t kNoBin = ~0U;
inline constexpr std::uint32_t kNoColumn = ~0U;

// Every feature's ascending thresholds, end to end.
struct CutsView {
  const double* thresholds = nullptr;
  const std::size_t* starts = nullptr;  // one per feature, and the end

  [[nodiscard]] SHARDBOOST_HD std::uint32_t bin_of(std::uint32_t feature, double value) const {
    if (value != value) return kMissingBin;
    const double* own = thresholds + starts[feature];
    const auto count = static_cast<std::uint32_t>(starts[feature + 1] - starts[feature]);
    return 1 + count_leading(count, [=](std::uint32_t i) { return own[i] < value; });
  }

  // For thresholds that are the numbers of a finer table's bins.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t coarser_bin(std::uint32_t feature, std::uint32_t fine_bin) const {
    return fine_bin == kMissingBin ? kMissingBin : bin_of(feature, fine_bin);
  }
};

// Which way a row goes.
struct SplitCondition {
  std::uint32_t feature = 0;
  std::uint16_t bin = 0;  // values up to this bin go left; for levels, how many its node lists
  bool missing_left = false;
  SplitKind kind = SplitKind::threshold;

  [[nodiscard]] SHARDBOOST_HD bool goes_left(std::uint32_t row_bin) const {
    // Without a branch, so that a CPU can route rows with vectors. The missing bin is the lowest.
    return (row_bin <= bin) & (missing_left | (row_bin != kMissingBin));
  }
};

}  // namespace shardboost
