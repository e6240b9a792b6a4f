#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace shardboost {

enum class ValueType : std::uint8_t { float32, float64, sparse };

// Compressed rows: those of row i are entries starts[i] to starts[i + 1], whose columns must ascend.
struct SparseRows {
  const std::int64_t* starts = nullptr;
  const std::int32_t* columns = nullptr;
  const void* values = nullptr;
  ValueType type = ValueType::float64;  // of the values
  double absent = 0;                    // the value of a cell without an entry: 0 or NaN

  [[nodiscard]] double value(std::int64_t entry) const {
    return type == ValueType::float32 ? static_cast<const float*>(values)[entry]
                                      : static_cast<const double*>(values)[entry];
  }

  [[nodiscard, gnu::noinline]] double at(std::size_t row, std::size_t column) const {
    const auto wanted = static_cast<std::int32_t>(column);
    const std::int32_t* end = columns + starts[row + 1];
    const std::int32_t* found = std::lower_bound(columns + starts[row], end, wanted);
    return found != end && *found == wanted ? value(found - columns) : absent;
  }
};

// A matrix that someone else owns. NaN is a missing value. A sparse one has no strides: `data` is its
// SparseRows, and `row_stride` is the row of those at which it starts.
struct MatrixView {
  const void* data = nullptr;
  ValueType type = ValueType::float64;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t row_stride = 0;  // strides count values, not bytes
  std::size_t column_stride = 1;
  const std::uint32_t* picked_rows = nullptr;  // if set, row i is row picked_rows[i] of the data
  int gpu = -1;  // if `data` is in a GPU's memory, its number; only that GPU's backend can read such a view

  static MatrixView row_major(const float* values, std::size_t rows, std::size_t columns) {
    return {values, ValueType::float32, rows, columns, columns};
  }
  static MatrixView row_major(const double* values, std::size_t rows, std::size_t columns) {
    return {values, ValueType::float64, rows, columns, columns};
  }
  static MatrixView sparse_rows(const SparseRows* entries, std::size_t rows, std::size_t columns) {
    return {entries, ValueType::sparse, rows, columns};
  }
  static MatrixView column(std::span<const float> values) {
    return row_major(values.data(), values.size(), 1);
  }
  static MatrixView column(std::span<const double> values) {
    return row_major(values.data(), values.size(), 1);
  }

  [[nodiscard]] MatrixView only_column(std::size_t index) const {
    MatrixView view = *this;
    view.columns = 1;
    view.data = static_cast<const char*>(data) +
                index * column_stride * (type == ValueType::float32 ? sizeof(float) : sizeof(double));
    return view;
  }

  [[nodiscard]] std::size_t offset_of(std::size_t row) const {
    return (picked_rows != nullptr ? picked_rows[row] : row) * row_stride;
  }

  [[nodiscard]] bool is_sparse() const { return type == ValueType::sparse; }
  [[nodiscard]] const SparseRows& sparse() const { return *static_cast<const SparseRows*>(data); }
  [[nodiscard]] std::size_t sparse_row(std::size_t row) const {
    return row_stride + (picked_rows != nullptr ? picked_rows[row] : row);
  }

  [[nodiscard]] double at(std::size_t row, std::size_t column = 0) const {
    if (is_sparse()) [[unlikely]]
      return sparse().at(sparse_row(row), column);
    const std::size_t offset = offset_of(row) + column * column_stride;
    return type == ValueType::float32 ? static_cast<const float*>(data)[offset]
                                      : static_cast<const double*>(data)[offset];
  }
};

}  // namespace shardboost
