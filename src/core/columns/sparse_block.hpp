#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/columns/column_block.hpp"

// Numeric columns of which only some rows' bins are stored. They are numbered after the last group, in the
// schema's order.
namespace shardboost {

struct SparseColumn {
  std::uint32_t first_cell = 0;
  std::uint32_t absent_bin = kMissingBin;  // of the rows that have no entry
};

// A cell is one bin of one column that some row of some rank is in, other than the column's absent bin. Cells
// are numbered by column and then by bin, and an entry is the number of a row's cell. Its part of a histogram
// is [cell][plane].
struct SparseTable {
  static constexpr std::uint32_t kMostCells = 1U << 30;

  const std::uint64_t* row_starts = nullptr;  // by row, and the end
  const std::uint32_t* entries = nullptr;     // ascending within a row
  const SparseColumn* columns = nullptr;      // and the end
  // A coarser max_bin changes only these and the absent bins, so neighbours may then be equal.
  const std::uint16_t* cell_bins = nullptr;
  // The rows of each cell, ascending. Only a backend that grows whole trees has them.
  std::uint64_t* cell_starts = nullptr;
  RowIndex* cell_rows = nullptr;
  std::size_t cells_before = 0;  // in a histogram
  std::uint64_t own_entries = 0;
  std::uint32_t first_feature = 0;
  std::uint32_t count = 0;  // of columns
  std::uint32_t cells = 0;

  [[nodiscard]] SHARDBOOST_HD bool empty() const { return count == 0; }
  // Its best split takes the place of the groups' best, if it is better.
  static SHARDBOOST_HD std::uint32_t searches() { return 0; }

  [[nodiscard]] SHARDBOOST_HD bool routes(const SplitCondition& condition) const {
    return condition.feature - first_feature < count;
  }

  [[nodiscard]] SHARDBOOST_HD std::uint32_t routing_bin(RowIndex row, const SplitCondition& condition,
                                                        const std::uint16_t* /*set*/) const {
    const SparseColumn* column = columns + (condition.feature - first_feature);
    const std::uint32_t first = column->first_cell;
    const std::uint32_t* own = entries + row_starts[row];
    const auto length = static_cast<std::uint32_t>(row_starts[row + 1] - row_starts[row]);
    const std::uint32_t place = count_leading(length, [=](std::uint32_t i) { return own[i] < first; });
    return place < length && own[place] < column[1].first_cell ? cell_bins[own[place]] : column->absent_bin;
  }

  [[nodiscard]] SHARDBOOST_HD std::uint32_t histogram_columns() const { return count; }
  // A column has one for its absent bin.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t places() const { return cells + count; }

  [[nodiscard]] SHARDBOOST_HD HistogramColumn histogram_column(std::uint32_t column,
                                                               std::uint32_t planes) const {
    const SparseColumn* own = columns + column;
    return {.feature = first_feature + column,
            .cells = own[1].first_cell - own->first_cell,
            .first_word = (cells_before + own->first_cell) * planes,
            .planes = planes,
            .absent_bin = own->absent_bin,
            .cell_bins = cell_bins + own->first_cell};
  }

  [[nodiscard]] SHARDBOOST_HD ColumnPlace locate(std::uint32_t place, std::uint32_t planes) const {
    const auto start = [&](std::uint32_t column) { return columns[column].first_cell + column; };
    const std::uint32_t column = count_leading(count, [&](std::uint32_t i) { return start(i + 1) <= place; });
    return {histogram_column(column, planes), place - start(column)};
  }
};

// See sparse_search.hpp.
class SparseKernels {
 public:
  // Fills SparseTable::cell_rows.
  virtual void list_rows_of_cells(const SparseTable& /*table*/, RowIndex /*rows*/) {}
  virtual void build_sparse(const Wave& wave, const Load& load) = 0;
  // After the search of the groups.
  virtual void search_sparse(const Wave& wave, const Load& load) = 0;

 protected:
  ~SparseKernels() = default;
};

void size_sparse_block(Capacity& capacity, const BlockSource& source);
// Null if there are no such columns.
std::unique_ptr<ColumnBlock> take_sparse_block(const TableArenas& arenas, const Capacity& capacity);

}  // namespace shardboost
