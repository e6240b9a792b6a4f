#pragma once

#include <algorithm>
#include <cstring>

#include "core/data/sparse_rows.hpp"
#include "core/util/interruption.hpp"
#include "core/util/parallel.hpp"
#include "cuda/stream.hpp"
#include "shardboost/matrix.hpp"

namespace shardboost::cuda {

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
                    for (std::size_t row = begin; row < end; ++row)
                      copy_row(host, first + row, staged + row * columns);
                  });
}

// Likewise for a view of the stream's GPU, into that GPU's memory. The rows' numbers must fit a staging
// buffer.
template <class Value>
void pack_rows_on_gpu(Stream& stream, const MatrixView& matrix, std::size_t first, std::size_t rows,
                      Value* packed);

// Sends the matrix a chunk at a time to destination(first row), and calls arrived(first row, rows) after
// each. A matrix that is on the GPU already does not leave it.
template <class Value, class Destination, class Arrived>
void upload_rows(Stream& stream, const MatrixView& host, Destination destination, Arrived arrived) {
  if (host.rows == 0) return;
  const std::size_t row_bytes = host.columns * sizeof(Value);
  const std::size_t chunk = Stream::kStagingBytes / row_bytes;
  for (std::size_t first = 0; first < host.rows; first += chunk) {
    const std::size_t rows = std::min(chunk, host.rows - first);
    Interruption::poll();
    if (host.gpu >= 0) {
      stream.upload_with(destination(first), 0,
                         [](std::byte*) {});  // so that few chunks are queued at a time
      pack_rows_on_gpu<Value>(stream, host, first, rows, destination(first));
    } else {
      stream.upload_with(destination(first), rows * row_bytes, [&](std::byte* staged) {
        pack_rows(host, first, rows, reinterpret_cast<Value*>(staged));
      });
    }
    arrived(first, rows);
  }
}

// Sends the matrix through `buffer` in its own type, and calls use(values, first row, rows) for each chunk.
template <class Use>
void for_each_uploaded_chunk(Stream& stream, const MatrixView& host, std::byte* buffer, Use use) {
  const auto send = [&]<class Value>(Value* values) {
    upload_rows<Value>(
        stream, host, [&](std::size_t) { return values; },
        [&](std::size_t first, std::size_t rows) { use(values, first, rows); });
  };
  if (host.type == ValueType::float32) return send(reinterpret_cast<float*>(buffer));
  send(reinterpret_cast<double*>(buffer));
}

}  // namespace shardboost::cuda
