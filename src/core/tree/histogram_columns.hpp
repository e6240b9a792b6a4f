#pragma once

#include <cstdint>

#include "core/tree/wave.hpp"

namespace shardboost {

// Numbers the columns of all blocks, and the places of all columns, end to end, for a search that treats them
// alike. Neighbours are neighbours in memory.
class HistogramColumns {
 public:
  SHARDBOOST_HD explicit HistogramColumns(const Wave& wave) : table_(wave.table), planes_(wave.planes) {}

  [[nodiscard]] SHARDBOOST_HD std::uint32_t count() const {
    return table_.sum_over_blocks([](const auto& block) { return block.histogram_columns(); });
  }

  [[nodiscard]] SHARDBOOST_HD std::uint32_t places() const {
    return table_.sum_over_blocks([](const auto& block) { return block.places(); });
  }

  // In both, an index that has passed its block wraps around, and so lies beyond the later ones.
  [[nodiscard]] SHARDBOOST_HD HistogramColumn operator[](std::uint32_t index) const {
    HistogramColumn found;
    table_.for_each_block([&](const auto& block) {
      if (index < block.histogram_columns()) found = block.histogram_column(index, planes_);
      index -= block.histogram_columns();
    });
    return found;
  }

  [[nodiscard]] SHARDBOOST_HD ColumnPlace locate(std::uint32_t index) const {
    ColumnPlace found;
    table_.for_each_block([&](const auto& block) {
      if (index < block.places()) found = block.locate(index, planes_);
      index -= block.places();
    });
    return found;
  }

 private:
  const BinnedTable& table_;
  std::uint32_t planes_;
};

}  // namespace shardboost
