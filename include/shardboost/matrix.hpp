#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace shardboost {

enum class ValueType : std::uint8_t { float32, float64 };

// A matrix that someone else owns. NaN is a missing value.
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
  static MatrixView column(std::span<const float> values) {
    return row_major(values.data(), values.size(), 1);
  }
  static MatrixView column(std::span<const double> values) {
    return row_major(values.data(), values.size(), 1);
  }

  [[nodiscard]] std::size_t offset_of(std::size_t row) const {
    return (picked_rows != nullptr ? picked_rows[row] : row) * row_stride;
  }

  [[nodiscard]] double at(std::size_t row, std::size_t column = 0) const {
    const std::size_t offset = offset_of(row) + column * column_stride;
    return type == ValueType::float32 ? static_cast<const float*>(data)[offset]
                                      : static_cast<const double*>(data)[offset];
  }
};

}  // namespace shardboost
