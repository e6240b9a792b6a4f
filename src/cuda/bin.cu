#include <algorithm>
#include <cstring>

#include "core/parallel.hpp"
#include "cuda/launch.cuh"

namespace shardboost::cuda {
namespace {

__global__ void fill_words(std::uint64_t* words, std::size_t count, std::uint64_t word) {
  grid_stride(count, [&](std::size_t i) { words[i] = word; });
}

// Sets each cell of `rows` rows from `first_row` to bin_of(row within them, feature).
template <class BinOf>
__device__ void fill_cells(const BinnedTable& table, RowIndex first_row, std::size_t rows, BinOf bin_of) {
  grid_stride(rows * table.groups() * kGroupWidth, [&](std::size_t i) {
    const std::size_t row_of_group = i / kGroupWidth;
    const auto group = static_cast<std::uint32_t>(row_of_group / rows);
    const auto row = static_cast<RowIndex>(row_of_group - group * rows);
    const std::uint32_t feature = group * kGroupWidth + i % kGroupWidth;
    table.set_bin(first_row + row, feature, feature < table.features ? bin_of(row, feature) : kMissingBin);
  });
}

template <class Value>
__global__ void bin_values(BinnedTable table, RowIndex first_row, const Value* values, std::size_t rows,
                           CutsView cuts) {
  fill_cells(table, first_row, rows, [&](RowIndex row, std::uint32_t feature) {
    return cuts.bin_of(feature, values[std::size_t{row} * table.features + feature]);
  });
}

__global__ void coarsen_bins(BinnedTable table, BinnedTable fine, CutsView cuts) {
  fill_cells(table, 0, table.rows, [&](RowIndex row, std::uint32_t feature) {
    return cuts.coarser_bin(feature, fine.bin(row, feature));
  });
}

__global__ void copy_to_columns(BinnedTable table) {
  grid_stride(table.rows, [&](RowIndex row) {
    for (std::uint32_t feature = 0; feature < table.features; ++feature) table.copy_to_column(row, feature);
  });
}

// Writes `rows` rows from `first` to `staged`, row-major and without gaps.
template <class Value>
void pack_rows(const MatrixView& host, std::size_t first, std::size_t rows, Value* staged) {
  constexpr std::size_t kValuesPerThread = std::size_t{1} << 15;
  const std::size_t columns = host.columns;
  const bool packed =
      host.type == (sizeof(Value) == sizeof(float) ? ValueType::float32 : ValueType::float64) &&
      host.picked_rows == nullptr && host.column_stride == 1 && host.row_stride == columns;
  parallel_ranges(rows, divide_up(kValuesPerThread, columns), default_threads(),
                  [&](std::size_t begin, std::size_t end, int) {
                    if (packed) {
                      std::memcpy(staged + begin * columns,
                                  static_cast<const Value*>(host.data) + (first + begin) * columns,
                                  (end - begin) * columns * sizeof(Value));
                      return;
                    }
                    for (std::size_t row = begin; row < end; ++row) {
                      for (std::size_t column = 0; column < columns; ++column) {
                        staged[row * columns + column] = static_cast<Value>(host.at(first + row, column));
                      }
                    }
                  });
}

// Sends the matrix a chunk at a time to destination(first row), and calls arrived(first row, rows) after
// each.
template <class Value, class Destination, class Arrived>
void upload_rows(Stream& stream, const MatrixView& host, Destination destination, Arrived arrived) {
  const std::size_t row_bytes = host.columns * sizeof(Value);
  const std::size_t chunk = Stream::kStagingBytes / row_bytes;
  for (std::size_t first = 0; first < host.rows; first += chunk) {
    const std::size_t rows = std::min(chunk, host.rows - first);
    stream.upload_with(destination(first), rows * row_bytes, [&](std::byte* staged) {
      pack_rows(host, first, rows, reinterpret_cast<Value*>(staged));
    });
    arrived(first, rows);
  }
}

}  // namespace

void CudaBackend::fill(void* words, std::size_t count, std::uint64_t word) {
  launch<fill_words>(stream_, {grid_for(count)}, static_cast<std::uint64_t*>(words), count, word);
}

void CudaBackend::upload_column(double* to, const MatrixView& host) {
  upload_rows<double>(
      stream_, host, [&](std::size_t first) { return to + first; }, [](std::size_t, std::size_t) {});
}

void CudaBackend::bin_rows(const BinnedTable& table, RowIndex first_row, const MatrixView& host,
                           CutsView cuts) {
  const auto bin_chunks = [&]<class Value>(Value* values) {
    upload_rows<Value>(
        stream_, host, [&](std::size_t) { return values; },
        [&](std::size_t first, std::size_t rows) {
          launch<bin_values<Value>>(stream_, {grid_for(rows * table.groups() * kGroupWidth)}, table,
                                    static_cast<RowIndex>(first_row + first), values, rows, cuts);
        });
  };
  if (host.type == ValueType::float32) return bin_chunks(reinterpret_cast<float*>(raw_values_.get()));
  bin_chunks(reinterpret_cast<double*>(raw_values_.get()));
}

void CudaBackend::coarsen(const BinnedTable& table, const BinnedTable& fine, CutsView cuts) {
  launch<coarsen_bins>(stream_, {grid_for(std::size_t{table.rows} * table.groups() * kGroupWidth)}, table,
                       fine, cuts);
}

void CudaBackend::copy_columns(const BinnedTable& table) {
  launch<copy_to_columns>(stream_, {grid_for(table.rows)}, table);
}

}  // namespace shardboost::cuda
