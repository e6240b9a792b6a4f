#pragma once

#include <cstddef>
#include <cstdint>

#include "core/data/binned_table.hpp"

namespace shardboost {

struct SparseColumn {
  std::uint32_t first_cell = 0;
  std::uint32_t absent_bin = kMissingBin;  // of the rows that have no entry
};

// The columns of which only some rows' bins are stored. A cell is one bin of one column that some row of some
// rank is in, other than the column's absent bin. Cells are numbered by column and then by bin, and an entry
// is the number of a row's cell.
//
// A table numbers its features apart from the schema: first the dense ones, which are all that BinnedTable
// knows of, and after their last group these columns. Each kind keeps the schema's order.
struct SparseTable {
  static constexpr std::uint32_t kMostCells = 1U << 30;

  const std::uint64_t* row_starts = nullptr;  // by row, and the end
  const std::uint32_t* entries = nullptr;     // ascending within a row
  const SparseColumn* columns = nullptr;      // and the end
  // A coarser max_bin changes only these and the absent bins, so neighbours may then be equal.
  const std::uint16_t* cell_bins = nullptr;
  const std::uint32_t* schema_features = nullptr;  // by feature, of both kinds
  // The rows of each cell, ascending. Only a backend that grows whole trees has them.
  std::uint64_t* cell_starts = nullptr;
  RowIndex* cell_rows = nullptr;
  std::uint32_t first_feature = 0;
  std::uint32_t count = 0;  // of columns
  std::uint32_t cells = 0;
  std::uint64_t own_entries = 0;

  [[nodiscard]] SHARDBOOST_HD bool has(std::uint32_t feature) const { return feature >= first_feature; }

  [[nodiscard]] SHARDBOOST_HD std::uint32_t bin(RowIndex row, std::uint32_t feature) const {
    const SparseColumn* column = columns + (feature - first_feature);
    const std::uint32_t first = column->first_cell;
    const std::uint32_t* own = entries + row_starts[row];
    const auto length = static_cast<std::uint32_t>(row_starts[row + 1] - row_starts[row]);
    const std::uint32_t place = count_leading(length, [=](std::uint32_t i) { return own[i] < first; });
    return place < length && own[place] < column[1].first_cell ? cell_bins[own[place]] : column->absent_bin;
  }
};

}  // namespace shardboost
