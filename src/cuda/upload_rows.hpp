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

// Sends the matrix a chunk at a time, and calls use(values, first row, rows) for each. A matrix that is on
// the GPU already does not leave it.
template <class Value, class Use>
void upload_rows(Stream& stream, const MatrixView& host, Use use) {
  if (host.rows == 0) return;
  const std::size_t row_bytes = host.columns * sizeof(Value);
  const std::size_t chunk = Stream::kStagingBytes / row_bytes;
  const bool on_gpu = host.gpu >= 0;
  for (std::size_t first = 0; first < host.rows; first += chunk) {
    const std::size_t rows = std::min(chunk, host.rows - first);
    Interruption::poll();
    const auto fill = [&](std::byte* staged) {
      if (!on_gpu) pack_rows(host, first, rows, reinterpret_cast<Value*>(staged));
    };
    stream.feed(on_gpu ? 0 : rows * row_bytes, fill, [&](std::byte* buffer) {
      auto* const values = reinterpret_cast<Value*>(buffer);
      if (on_gpu) pack_rows_on_gpu(stream, host, first, rows, values);
      use(values, first, rows);
    });
  }
}

// Likewise, in the matrix's own type.
template <class Use>
void for_each_uploaded_chunk(Stream& stream, const MatrixView& host, Use use) {
  if (host.type == ValueType::float32) return upload_rows<float>(stream, host, use);
  upload_rows<double>(stream, host, use);
}

}  // namespace shardboost::cuda
