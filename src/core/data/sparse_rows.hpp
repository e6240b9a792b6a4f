#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/communicator.hpp"
#include "shardboost/matrix.hpp"

// Feature values on the host that are given by their entries.
namespace shardboost {

inline bool is_same_value(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// Calls visit(column, value) for each entry of a row of a sparse view.
template <class Visit>
void for_each_entry(const MatrixView& rows, std::size_t row, Visit visit) {
  const SparseRows sparse = rows.sparse();
  const std::int64_t* starts = sparse.starts + rows.sparse_row(row);
  for (std::int64_t entry = starts[0], end = starts[1]; entry < end; ++entry)
    visit(static_cast<std::uint32_t>(sparse.columns[entry]), sparse.value(entry));
}

// Writes all of a row of any view on the host.
template <class Value>
void copy_row(const MatrixView& rows, std::size_t row, Value* values) {
  if (!rows.is_sparse()) {
    for (std::size_t column = 0; column < rows.columns; ++column)
      values[column] = static_cast<Value>(rows.at(row, column));
    return;
  }
  std::fill_n(values, rows.columns, static_cast<Value>(rows.sparse().absent));
  for_each_entry(rows, row,
                 [=](std::uint32_t column, double value) { values[column] = static_cast<Value>(value); });
}

// Compressed rows with their storage.
class SparseMatrix {
 public:
  SparseMatrix(std::size_t columns, double absent) : width_(columns), rows_{.absent = absent} {}

  void reserve(std::size_t rows, std::size_t entries);
  // The row's entries may come in any order. Those of one column are added up.
  void add(std::size_t column, double value) {
    columns_.push_back(static_cast<std::int32_t>(column));
    values_.push_back(value);
  }
  void end_row();
  void append(const SparseMatrix& more);

  // Valid until this is changed or moved.
  MatrixView view();

 private:
  std::size_t width_;
  std::vector<std::int64_t> starts_{0};
  std::vector<std::int32_t> columns_;
  std::vector<double> values_;
  SparseRows rows_;
};

// Of a caller's sparse view, whose arrays have `entries` items: whether each row's columns ascend, as all
// that reads it requires. Throws InputError if a start or a column is out of range.
bool check_sparse_rows(const MatrixView& rows, std::size_t entries);

// Collective. What an absent cell is, if any rank's rows are sparse.
std::optional<double> agree_on_absent(Communicator& ranks, const MatrixView& rows);

}  // namespace shardboost
