#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/columns/column_block.hpp"

// Categorical columns. They may have many more bins than a group, so they leave their lanes there vacant.
namespace shardboost {

struct LevelColumn {
  std::uint32_t feature = 0;
  std::uint32_t first_bin = 0;  // the bins of all earlier columns
  std::uint32_t bins = 0;
};

// A level's bin is its code plus one. Its part of a histogram is [bin][plane], the columns end to end.
struct LevelTable {
  std::uint16_t* bins = nullptr;  // [row][column]
  const LevelColumn* columns = nullptr;
  const std::uint32_t* column_of = nullptr;  // by feature; kNoColumn for a number
  std::size_t cells_before = 0;              // in a histogram
  std::uint32_t count = 0;                   // of columns
  std::uint32_t cells = 0;

  [[nodiscard]] SHARDBOOST_HD bool empty() const { return count == 0; }
  [[nodiscard]] SHARDBOOST_HD std::uint32_t searches() const { return count; }

  [[nodiscard]] SHARDBOOST_HD std::uint16_t& bin(RowIndex row, std::uint32_t column) const {
    return bins[std::size_t{row} * count + column];
  }

  // Whatever is not one of the feature's codes is missing.
  SHARDBOOST_HD void take_value(RowIndex row, std::uint32_t feature, double value) const {
    const bool in_range = value >= 0 && value < columns[column_of[feature]].bins - 1;
    const auto code = static_cast<std::uint32_t>(in_range ? value : 0);
    bin(row, column_of[feature]) =
        static_cast<std::uint16_t>(in_range && code == value ? code + 1 : kMissingBin);
  }

  static SHARDBOOST_HD bool routes(const SplitCondition& condition) {
    return condition.kind == SplitKind::levels;
  }

  // `set` has the ascending bins that the condition lists.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t routing_bin(RowIndex row, const SplitCondition& condition,
                                                        const std::uint16_t* set) const {
    const std::uint32_t level = bin(row, column_of[condition.feature]);
    if (level == kMissingBin) return kMissingBin;
    const auto place =
        count_leading<std::uint32_t>(condition.bin, [&](std::uint32_t i) { return set[i] < level; });
    return place < condition.bin && set[place] == level ? 1 : kLastBin;
  }

  // Each level is a column of one cell.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t histogram_columns() const { return cells; }
  [[nodiscard]] SHARDBOOST_HD std::uint32_t places() const { return cells; }

  [[nodiscard]] SHARDBOOST_HD HistogramColumn histogram_column(std::uint32_t cell,
                                                               std::uint32_t planes) const {
    const LevelColumn own =
        columns[count_leading(count - 1, [&](std::uint32_t i) { return columns[i + 1].first_bin <= cell; })];
    return {.feature = own.feature,
            .cells = 1,
            .first_word = (cells_before + cell) * planes,
            .planes = planes,
            .level = cell - own.first_bin};
  }

  [[nodiscard]] SHARDBOOST_HD ColumnPlace locate(std::uint32_t place, std::uint32_t planes) const {
    return {histogram_column(place, planes), 0};
  }
};

// See level_search.hpp.
class LevelKernels {
 public:
  virtual void build_levels(const Wave& wave, const Load& load) = 0;
  virtual void search_levels(const Wave& wave, const Load& load) = 0;

 protected:
  ~LevelKernels() = default;
};

void size_level_block(Capacity& capacity, const BlockSource& source);
// Null if there are no such columns.
std::unique_ptr<ColumnBlock> take_level_block(const TableArenas& arenas, const Capacity& capacity);

}  // namespace shardboost
