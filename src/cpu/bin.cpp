#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {
namespace {

constexpr std::size_t kRowsInCache = 256;

constexpr std::size_t kBinnedRows = 64;     // at a time, one column after another
constexpr std::size_t kSearchesInStep = 8;  // as many as registers hold

// As CutsView::bin_of(), for the values at `offsets`, into one lane of a group. Each step of a search waits
// for the step before, so several searches advance together.
template <class Value, class Bin>
void find_bins(std::span<const double> thresholds, const Value* column,
               const std::array<std::size_t, kBinnedRows>& offsets, std::size_t rows, Bin* lane) {
  for (std::size_t first = 0; first < rows; first += kSearchesInStep) {
    std::array<double, kSearchesInStep> values;
    std::array<std::size_t, kSearchesInStep> below{};
    for (std::size_t i = 0; i < kSearchesInStep; ++i) values[i] = column[offsets[first + i]];
    for (std::size_t count = thresholds.size(); count > 0; count /= 2) {
      const double* const middle = &thresholds[count / 2];
      for (std::size_t i = 0; i < kSearchesInStep; ++i)
        below[i] += (count - count / 2) & -static_cast<std::size_t>(middle[below[i]] < values[i]);
    }
    static_assert(kMissingBin == 0);
    for (std::size_t i = 0; i < kSearchesInStep; ++i) {
      if (first + i < rows) lane[(first + i) * kGroupWidth] = below[i] + (std::isnan(values[i]) ? 0 : 1);
    }
  }
}

template <class Value, class Bin>
void bin_some_rows(const BinnedTable& table, RowIndex first_row, const MatrixView& host, CutsView cuts,
                   std::size_t begin, std::size_t rows) {
  std::array<std::size_t, kBinnedRows> offsets;
  for (std::size_t i = 0; i < kBinnedRows; ++i) offsets[i] = host.offset_of(begin + std::min(i, rows - 1));
  for (std::uint32_t feature = 0; feature < table.dense.features; ++feature) {
    Bin* const lane = static_cast<Bin*>(table.dense.bins) + table.dense.cell(first_row, feature);
    if (feature % kGroupWidth == 0) std::fill_n(lane, rows * kGroupWidth, kMissingBin);
    const Value* const column = static_cast<const Value*>(host.data) + feature * host.column_stride;
    if (!table.dense.is_vacant(feature)) {
      find_bins({cuts.thresholds + cuts.starts[feature], cuts.thresholds + cuts.starts[feature + 1]}, column,
                offsets, rows, lane);
      continue;
    }
    for (std::size_t i = 0; i < rows; ++i)
      lane[i * kGroupWidth] = table.take_value(first_row + i, feature, column[offsets[i]], cuts);
  }
}

template <class Bin>
void copy_to_columns(const DenseTable& dense, RowIndex first_row, std::size_t rows) {
  for (std::uint32_t feature = 0; feature < dense.features; ++feature) {
    const Bin* const lane = static_cast<const Bin*>(dense.bins) + dense.cell(first_row, feature);
    Bin* const column = static_cast<Bin*>(dense.columns) + dense.column_cell(first_row, feature);
    for (std::size_t i = 0; i < rows; ++i) column[i] = lane[i * kGroupWidth];
  }
}

}  // namespace

void CpuBackend::upload_column(double* to, const MatrixView& host) {
  for_ranges(host.rows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) to[row] = host.at(row);
  });
}

void CpuBackend::bin_rows(const BinnedTable& table, RowIndex first_row, const MatrixView& host,
                          CutsView cuts) {
  const auto bin =
      host.type == ValueType::float32
          ? (table.dense.two_byte ? bin_some_rows<float, std::uint16_t> : bin_some_rows<float, std::uint8_t>)
          : (table.dense.two_byte ? bin_some_rows<double, std::uint16_t>
                                  : bin_some_rows<double, std::uint8_t>);
  parallel_ranges(host.rows, kRowsInCache, threads_, [&](std::size_t begin, std::size_t end, int) {
    for (; begin < end; begin += kBinnedRows)
      bin(table, first_row + begin, host, cuts, begin, std::min(kBinnedRows, end - begin));
  });
}

void CpuBackend::coarsen(const DenseTable& dense, const DenseTable& fine, CutsView cuts) {
  parallel_ranges(dense.rows, kRowsInCache, threads_, [=](std::size_t begin, std::size_t end, int) {
    for (std::uint32_t feature = 0; feature < dense.groups() * kGroupWidth; ++feature) {
      for (std::size_t row = begin; row < end; ++row) {
        dense.set_bin(
            row, feature,
            feature < dense.features ? cuts.coarser_bin(feature, fine.bin(row, feature)) : kMissingBin);
      }
    }
  });
}

void CpuBackend::copy_columns(const DenseTable& dense) {
  const auto copy = dense.two_byte ? copy_to_columns<std::uint16_t> : copy_to_columns<std::uint8_t>;
  parallel_ranges(dense.rows, kRowsInCache, threads_,
                  [&](std::size_t begin, std::size_t end, int) { copy(dense, begin, end - begin); });
}

}  // namespace shardboost::cpu
