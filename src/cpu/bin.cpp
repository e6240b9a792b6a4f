#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {
namespace {

constexpr std::size_t kRowsInCache = 256;

// Sets each cell of `rows` rows from `first_row` to bin_of(row within them, feature).
template <class BinOf>
void fill_cells(const BinnedTable& table, RowIndex first_row, std::size_t rows, int threads, BinOf bin_of) {
  parallel_ranges(rows, kRowsInCache, threads, [&](std::size_t begin, std::size_t end, int) {
    for (std::uint32_t feature = 0; feature < table.groups() * kGroupWidth; ++feature) {
      for (std::size_t row = begin; row < end; ++row) {
        table.set_bin(first_row + row, feature,
                      feature < table.features ? bin_of(row, feature) : kMissingBin);
      }
    }
  });
}

}  // namespace

void CpuBackend::upload_column(double* to, const MatrixView& host) {
  for_ranges(host.rows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) to[row] = host.at(row);
  });
}

void CpuBackend::bin_rows(const BinnedTable& table, RowIndex first_row, const MatrixView& host,
                          CutsView cuts) {
  fill_cells(table, first_row, host.rows, threads_, [=](std::size_t row, std::uint32_t feature) {
    return table.take_value(first_row + row, feature, host.at(row, feature), cuts);
  });
}

void CpuBackend::coarsen(const BinnedTable& table, const BinnedTable& fine, CutsView cuts) {
  fill_cells(table, 0, table.rows, threads_, [=](std::size_t row, std::uint32_t feature) {
    return cuts.coarser_bin(feature, fine.bin(row, feature));
  });
}

void CpuBackend::copy_columns(const BinnedTable& table) {
  parallel_ranges(table.rows, kRowsInCache, threads_, [table](std::size_t begin, std::size_t end, int) {
    for (std::uint32_t feature = 0; feature < table.features; ++feature) {
      for (std::size_t row = begin; row < end; ++row) table.copy_to_column(row, feature);
    }
  });
}

}  // namespace shardboost::cpu
