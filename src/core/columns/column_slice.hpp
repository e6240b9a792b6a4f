#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/data/binned_table.hpp"

namespace shardboost {

inline constexpr std::uint32_t kSliceColumns = 8;
inline constexpr std::uint32_t kMostSliceBins = 256;  // of a column that takes one byte
// More levels than this are too many for one warp to put in order.
inline constexpr std::uint32_t kMostLevelBins = 128;
// A tree's own copy of its columns must be this much smaller to pay for gathering it.
inline constexpr double kGatheredShare = 0.6;
inline constexpr std::uint32_t kNoFeature = ~0U;

// In the order in which a table's slices lie.
enum class ColumnKind : std::uint8_t { numbers, levels, many_levels };
inline constexpr std::uint32_t kColumnKinds = 3;

// Columns that are stored, added up and searched together: up to eight of a byte each, or one category whose
// codes stay in the LevelTable. Columns with like numbers of bins share a slice, so its cost follows
// them.
struct alignas(16) ColumnSlice {
  std::array<std::uint32_t, kSliceColumns> features{};  // kNoFeature where there is none, or none to search
  std::uint64_t* bytes = nullptr;                       // by row; the first column's bin is the lowest byte
  std::uint32_t bins = 0;                               // the most in any column
  std::uint32_t first_cell = 0;                         // in a histogram of all slices
  ColumnKind kind = ColumnKind::numbers;
  std::uint8_t stride = 1;  // from one row's bytes to the next's

  // Its histogram is [bin][column].
  [[nodiscard]] SHARDBOOST_HD std::uint32_t columns() const {
    return kind == ColumnKind::many_levels ? 1 : kSliceColumns;
  }
  [[nodiscard]] SHARDBOOST_HD std::uint32_t cells() const { return bins * columns(); }
};

// Without their bytes. Within a kind the columns have ever fewer bins, so the slices that any subset of them
// fills are no larger than the first of these. No numeric feature may have more than kMostSliceBins.
std::vector<ColumnSlice> make_column_slices(std::span<const std::uint32_t> feature_bins,
                                            std::span<const LevelColumn> categories);

}  // namespace shardboost
