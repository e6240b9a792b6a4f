#include "core/data/sparse_rows.hpp"

#include <fmt/core.h>

#include <functional>
#include <limits>
#include <utility>

#include "shardboost/error.hpp"

namespace shardboost {

void SparseMatrix::reserve(std::size_t rows, std::size_t entries) {
  starts_.reserve(rows + 1);
  columns_.reserve(entries);
  values_.reserve(entries);
}

void SparseMatrix::end_row() {
  const std::int64_t start = starts_.back();
  if (std::adjacent_find(columns_.begin() + start, columns_.end(), std::greater_equal()) != columns_.end()) {
    std::vector<std::pair<std::int32_t, double>> entries;
    for (std::size_t i = start; i < columns_.size(); ++i) entries.emplace_back(columns_[i], values_[i]);
    std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first; });
    columns_.resize(start);
    values_.resize(start);
    for (const auto& [column, value] : entries) {
      if (std::ssize(columns_) > start && columns_.back() == column) {
        values_.back() += value;
      } else {
        add(column, value);
      }
    }
  }
  starts_.push_back(std::ssize(columns_));
}

void SparseMatrix::append(const SparseMatrix& more) {
  for (std::size_t row = 1; row < more.starts_.size(); ++row)
    starts_.push_back(std::ssize(columns_) + more.starts_[row]);
  columns_.insert(columns_.end(), more.columns_.begin(), more.columns_.end());
  values_.insert(values_.end(), more.values_.begin(), more.values_.end());
}

MatrixView SparseMatrix::view() {
  rows_ = {starts_.data(), columns_.data(), values_.data(), ValueType::float64, rows_.absent};
  return MatrixView::sparse_rows(&rows_, starts_.size() - 1, width_);
}

bool check_sparse_rows(const MatrixView& rows, std::size_t entries) {
  const SparseRows& sparse = rows.sparse();
  bool ascending = true;
  for (std::size_t row = 0; row < rows.rows; ++row) {
    const std::int64_t start = sparse.starts[row];
    const std::int64_t end = sparse.starts[row + 1];
    if (start < 0 || end < start || std::cmp_greater(end, entries)) {
      throw InputError(
          fmt::format("row {} runs from entry {} to {}; the starts must rise from 0 to at most {}", row,
                      start, end, entries));
    }
    for (std::int64_t entry = start; entry < end; ++entry) {
      const std::int32_t column = sparse.columns[entry];
      if (column < 0 || std::cmp_greater_equal(column, rows.columns)) {
        throw InputError(
            fmt::format("row {} has an entry in column {}, and there are {} columns, counted from 0", row,
                        column, rows.columns));
      }
      ascending = ascending && (entry == start || sparse.columns[entry - 1] < column);
    }
  }
  return ascending;
}

std::optional<double> agree_on_absent(Communicator& ranks, const MatrixView& rows) {
  enum Kind : std::uint8_t { dense, zero, missing };
  const Kind own = !rows.is_sparse() ? dense : std::isnan(rows.sparse().absent) ? missing : zero;
  const std::int64_t kind = reduce_over_ranks(ranks, own, Reduction::max);
  if (kind == dense) return std::nullopt;
  return kind == zero ? 0 : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace shardboost
