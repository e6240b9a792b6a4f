#include <algorithm>
#include <bit>

#include "core/objective/objective.hpp"
#include "cuda/device_array.hpp"
#include "cuda/launch.cuh"
#include "cuda/upload_rows.hpp"

namespace shardboost::cuda {
namespace {

__device__ double value_in_array(const MatrixView& matrix, std::size_t row, std::size_t column) {
  const std::size_t offset = row * matrix.row_stride + column * matrix.column_stride;
  return matrix.type == ValueType::float32 ? static_cast<const float*>(matrix.data)[offset]
                                           : static_cast<const double*>(matrix.data)[offset];
}

// Row i of the result is row picked[i] of the matrix, or without `picked` row first + i.
template <class Value>
__global__ void pack_array_rows(const MatrixView matrix, const std::uint32_t* picked, std::size_t first,
                                std::size_t rows, Value* packed) {
  grid_stride(rows * matrix.columns, [&](std::size_t i) {
    const std::size_t row = i / matrix.columns;
    packed[i] = static_cast<Value>(
        value_in_array(matrix, picked != nullptr ? picked[row] : first + row, i - row * matrix.columns));
  });
}

// Sets a bit for each row with a value that its column's run of `known` lacks, unless that run is empty.
__global__ void mark_rows_beyond(const MatrixView matrix, const double* known, const std::uint32_t* starts,
                                 std::uint32_t* marks) {
  grid_stride(matrix.rows * matrix.columns, [&](std::size_t i) {
    const std::size_t row = i / matrix.columns;
    const std::size_t column = i - row * matrix.columns;
    const std::uint32_t count = starts[column + 1] - starts[column];
    if (count == 0) return;
    const double* const own = known + starts[column];
    const double value = value_in_array(matrix, row, column);
    const std::uint32_t lower = count_leading(count - 1, [=](std::uint32_t k) { return own[k] < value; });
    if (value == value && value != own[lower]) atomicOr(&marks[row / 32], 1U << row % 32);
  });
}

__global__ void repeat_base_margins(double* margins, std::size_t count, const double* base,
                                    std::size_t outputs, bool has_offsets) {
  grid_stride(count, [&](std::size_t i) {
    margins[i] = has_offsets ? base[i % outputs] + margins[i] : base[i % outputs];
  });
}

__global__ void margins_to_values(Objective objective, double* margins, std::size_t rows,
                                  std::uint32_t outputs) {
  grid_stride(rows, [&](std::size_t row) { turn_into_values(objective, margins + row * outputs, outputs); });
}

std::uint32_t blocks_to_cover(std::size_t count) {
  constexpr std::size_t kMostBlocks = 4096;
  return static_cast<std::uint32_t>(
      std::clamp<std::size_t>(divide_up<std::size_t>(count, kThreads), 1, kMostBlocks));
}

template <class T>
DeviceBuffer<T> copy_on_device(std::span<const T> host) {
  DeviceBuffer<T> buffer = allocate_on_device<T>(host.size());
  check(cudaMemcpy(buffer.get(), host.data(), host.size_bytes(), cudaMemcpyHostToDevice), "uploading");
  return buffer;
}

void finish_array_kernel() {
  check(cudaGetLastError(), "launching a kernel");
  check(cudaStreamSynchronize(nullptr), "working on a device array");
}

}  // namespace

template <class Value>
void pack_rows_on_gpu(Stream& stream, const MatrixView& matrix, std::size_t first, std::size_t rows,
                      Value* packed) {
  const auto pack = [&](const std::uint32_t* picked) {
    launch<pack_array_rows<Value>>(stream, {blocks_to_cover(rows * matrix.columns)}, matrix, picked, first,
                                   rows, packed);
  };
  if (matrix.picked_rows == nullptr) return pack(nullptr);
  // The kernel reads the rows' numbers from the pinned buffer, which is not reused before it has ended.
  stream.upload_with(packed, 0, [&](std::byte* staged) {
    auto* picked = reinterpret_cast<std::uint32_t*>(staged);
    std::copy_n(matrix.picked_rows + first, rows, picked);
    pack(picked);
  });
}

template void pack_rows_on_gpu(Stream&, const MatrixView&, std::size_t, std::size_t, float*);
template void pack_rows_on_gpu(Stream&, const MatrixView&, std::size_t, std::size_t, double*);

}  // namespace shardboost::cuda

namespace shardboost {

void wait_for_gpu() {
  const BetweenCollectives waiting;
  cuda::check(cudaDeviceSynchronize(), "waiting for a device array");
}

std::vector<double> download_rows(const MatrixView& matrix, std::span<const std::uint32_t> rows) {
  std::vector<double> values(rows.size() * matrix.columns);
  if (values.empty()) return values;
  select_gpu(matrix.gpu);  // a time column is read before any backend is opened
  wait_for_gpu();
  const std::size_t run =
      std::min(rows.size(), divide_up(cuda::Stream::kStagingBytes, matrix.columns * sizeof(double)));
  const auto picked = cuda::copy_on_device(rows);
  const auto packed = cuda::allocate_on_device<double>(run * matrix.columns);
  for (std::size_t first = 0; first < rows.size(); first += run) {
    const std::size_t part = std::min(run, rows.size() - first);
    const std::size_t count = part * matrix.columns;
    cuda::pack_array_rows<double><<<cuda::blocks_to_cover(count), cuda::kThreads>>>(
        matrix, picked.get() + first, 0, part, packed.get());
    cuda::finish_array_kernel();
    cuda::check(cudaMemcpy(&values[first * matrix.columns], packed.get(), count * sizeof(double),
                           cudaMemcpyDeviceToHost),
                "downloading");
  }
  return values;
}

std::vector<std::uint32_t> find_rows_beyond(const MatrixView& matrix, const KnownValues& known) {
  std::vector<double> values;
  std::vector<std::uint32_t> starts{0};
  for (std::size_t column = 0; column < matrix.columns; ++column) {
    values.insert(values.end(), known[column].begin(), known[column].end());
    starts.push_back(values.size());
  }
  std::vector<std::uint32_t> marks(divide_up<std::size_t>(matrix.rows, 32));
  select_gpu(matrix.gpu);
  wait_for_gpu();
  const auto own_values = cuda::copy_on_device<double>(values);
  const auto own_starts = cuda::copy_on_device<std::uint32_t>(starts);
  const auto own_marks = cuda::copy_on_device<std::uint32_t>(marks);
  cuda::mark_rows_beyond<<<cuda::blocks_to_cover(matrix.rows * matrix.columns), cuda::kThreads>>>(
      matrix, own_values.get(), own_starts.get(), own_marks.get());
  cuda::finish_array_kernel();
  cuda::check(
      cudaMemcpy(marks.data(), own_marks.get(), std::span(marks).size_bytes(), cudaMemcpyDeviceToHost),
      "downloading");
  std::vector<std::uint32_t> rows;
  for (std::uint32_t word = 0; word < marks.size(); ++word) {
    for (std::uint32_t bits = marks[word]; bits != 0; bits &= bits - 1)
      rows.push_back(32 * word + std::countr_zero(bits));
  }
  return rows;
}

void start_margins_on_gpu(double* margins, std::size_t rows, std::span<const double> base, bool has_offsets) {
  const auto own_base = cuda::copy_on_device(base);
  const std::size_t count = rows * base.size();
  cuda::repeat_base_margins<<<cuda::blocks_to_cover(count), cuda::kThreads>>>(margins, count, own_base.get(),
                                                                              base.size(), has_offsets);
  cuda::finish_array_kernel();
}

void margins_to_values_on_gpu(Objective objective, double* margins, std::size_t rows, std::size_t outputs) {
  cuda::margins_to_values<<<cuda::blocks_to_cover(rows), cuda::kThreads>>>(
      objective, margins, rows, static_cast<std::uint32_t>(outputs));
  cuda::finish_array_kernel();
}

}  // namespace shardboost
