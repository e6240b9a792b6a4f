#pragma once

#include <cstddef>
#include <cstdint>

#include "core/columns/bins.hpp"

// A histogram holds the cells of each column block in turn, and a cell holds an integer in each plane.
namespace shardboost {

// Quantized totals of a set of rows.
struct Sums {
  std::int64_t gradient = 0;
  std::int64_t hessian = 0;
  std::int64_t rows = 0;

  SHARDBOOST_HD Sums operator+(const Sums& other) const {
    return {gradient + other.gradient, hessian + other.hessian, rows + other.rows};
  }
  SHARDBOOST_HD Sums operator-(const Sums& other) const {
    return {gradient - other.gradient, hessian - other.hessian, rows - other.rows};
  }
  SHARDBOOST_HD Sums& operator+=(const Sums& other) { return *this = *this + other; }
};

// Without the last plane, hessians equal row counts.
inline constexpr std::uint32_t kGradientPlane = 0;
inline constexpr std::uint32_t kRowsPlane = 1;
inline constexpr std::uint32_t kHessianPlane = 2;

// `cell` points at one lane of a bin's first plane.
SHARDBOOST_HD Sums read_cell(const std::int64_t* cell, std::uint32_t planes,
                             std::size_t lanes = kGroupWidth) {
  const std::int64_t rows = cell[kRowsPlane * lanes];
  return {cell[kGradientPlane], planes > kHessianPlane ? cell[kHessianPlane * lanes] : rows, rows};
}

SHARDBOOST_HD void write_cell(std::int64_t* cell, std::uint32_t planes, const Sums& sums,
                              std::size_t lanes = kGroupWidth) {
  cell[kGradientPlane] = sums.gradient;
  cell[kRowsPlane * lanes] = sums.rows;
  if (planes > kHessianPlane) cell[kHessianPlane * lanes] = sums.hessian;
}

// Some of a column's rows: those in its first cells, and perhaps those that have no entry.
struct LeadingCells {
  std::uint32_t cells = 0;
  bool with_absent = false;
};

// Where one column's cells lie, by ascending bin. Each level of a category is a column of one cell.
struct HistogramColumn {
  std::uint32_t feature = 0;
  std::uint32_t cells = 0;
  std::size_t first_word = 0;
  std::uint32_t planes = 0;
  std::uint32_t lanes = 1;
  std::uint32_t level = kNoBin;
  std::uint32_t absent_bin = kNoBin;
  const std::uint16_t* cell_bins = nullptr;  // null unless it is sparse

  [[nodiscard]] SHARDBOOST_HD bool is_level() const { return level != kNoBin; }

  [[nodiscard]] SHARDBOOST_HD Sums read(const std::int64_t* histogram, std::uint32_t cell) const {
    return read_cell(histogram + word_of(cell), planes, lanes);
  }

  SHARDBOOST_HD void write(std::int64_t* histogram, std::uint32_t cell, const Sums& sums) const {
    write_cell(histogram + word_of(cell), planes, sums, lanes);
  }

  // After a sparse column's last cell comes its absent bin.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t bin_at(std::uint32_t place) const {
    if (cell_bins == nullptr) return place;
    return place < cells ? cell_bins[place] : absent_bin;
  }

  [[nodiscard]] SHARDBOOST_HD LeadingCells up_to(std::uint32_t bin) const {
    if (cell_bins == nullptr) return {lesser(bin + 1, cells)};
    return {count_leading(cells, [&](std::uint32_t i) { return cell_bins[i] <= bin; }), absent_bin <= bin};
  }

  // From a histogram of running sums, of a node whose rows sum to `total`.
  [[nodiscard]] SHARDBOOST_HD Sums sum(const std::int64_t* running, LeadingCells rows,
                                       const Sums& total) const {
    const Sums stored = rows.cells != 0 ? read(running, rows.cells - 1) : Sums{};
    return rows.with_absent ? stored + total - read(running, cells - 1) : stored;
  }

 private:
  [[nodiscard]] SHARDBOOST_HD std::size_t word_of(std::uint32_t cell) const {
    return first_word + std::size_t{cell} * planes * lanes;
  }
};

struct ColumnPlace {
  HistogramColumn column;
  std::uint32_t place = 0;  // see HistogramColumn::bin_at()
};

}  // namespace shardboost
