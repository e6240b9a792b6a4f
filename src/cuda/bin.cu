#include "cuda/launch.cuh"
#include "cuda/upload_rows.hpp"

namespace shardboost::cuda {
namespace {

__global__ void fill_words(std::uint64_t* words, std::size_t count, std::uint64_t word) {
  follow_earlier_kernels();
  grid_stride(count, [&](std::size_t i) { words[i] = word; });
}

// Sets each cell of `rows` rows from `first_row` to bin_of(row within them, feature).
template <class BinOf>
__device__ void fill_cells(const DenseTable& dense, RowIndex first_row, std::size_t rows, BinOf bin_of) {
  grid_stride(rows * dense.groups() * kGroupWidth, [&](std::size_t i) {
    const std::size_t row_of_group = i / kGroupWidth;
    const auto group = static_cast<std::uint32_t>(row_of_group / rows);
    const auto row = static_cast<RowIndex>(row_of_group - group * rows);
    const std::uint32_t feature = group * kGroupWidth + i % kGroupWidth;
    dense.set_bin(first_row + row, feature, feature < dense.features ? bin_of(row, feature) : kMissingBin);
  });
}

template <class Value>
__global__ void bin_values(BinnedTable table, RowIndex first_row, const Value* values, std::size_t rows,
                           CutsView cuts) {
  fill_cells(table.dense, first_row, rows, [&](RowIndex row, std::uint32_t feature) {
    return table.take_value(first_row + row, feature,
                            values[std::size_t{row} * table.dense.features + feature], cuts);
  });
}

__global__ void coarsen_bins(DenseTable dense, DenseTable fine, CutsView cuts) {
  fill_cells(dense, 0, dense.rows, [&](RowIndex row, std::uint32_t feature) {
    return cuts.coarser_bin(feature, fine.bin(row, feature));
  });
}

__global__ void copy_to_columns(DenseTable dense) {
  grid_stride(dense.rows, [&](RowIndex row) {
    for (std::uint32_t feature = 0; feature < dense.features; ++feature) dense.copy_to_column(row, feature);
  });
}

// The source may lie partly on the device and partly on the host, which a copy engine is not made for.
__global__ void fetch_bins(uint4* to, const uint4* from, std::size_t count) {
  grid_stride(count, [&](std::size_t i) { to[i] = from[i]; });
}

}  // namespace

void CudaBackend::fetch(void* to, const void* from, std::size_t bytes) {
  const std::size_t count = bytes / sizeof(uint4);
  launch<fetch_bins>(stream_, {grid_for(count)}, static_cast<uint4*>(to), static_cast<const uint4*>(from),
                     count);
}

void CudaBackend::fill(void* words, std::size_t count, std::uint64_t word) {
  launch_early<fill_words>(stream_, {grid_for(count)}, static_cast<std::uint64_t*>(words), count, word);
}

void CudaBackend::upload_column(double* to, const MatrixView& host) {
  upload_rows<double>(stream_, host, [&](const double* values, std::size_t first, std::size_t rows) {
    copy(to + first, values, rows * sizeof(double));
  });
}

void CudaBackend::bin_rows(const BinnedTable& table, RowIndex first_row, const MatrixView& host,
                           CutsView cuts) {
  for_each_uploaded_chunk(
      stream_, host, [&]<class Value>(const Value* values, std::size_t first, std::size_t rows) {
        launch<bin_values<Value>>(stream_, {grid_for(rows * table.dense.groups() * kGroupWidth)}, table,
                                  static_cast<RowIndex>(first_row + first), values, rows, cuts);
      });
}

void CudaBackend::coarsen(const DenseTable& dense, const DenseTable& fine, CutsView cuts) {
  launch<coarsen_bins>(stream_, {grid_for(std::size_t{dense.rows} * dense.groups() * kGroupWidth)}, dense,
                       fine, cuts);
}

void CudaBackend::copy_columns(const DenseTable& dense) {
  launch<copy_to_columns>(stream_, {grid_for(dense.rows)}, dense);
}

}  // namespace shardboost::cuda
