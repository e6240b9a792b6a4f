#include "cuda/launch.cuh"
#include "cuda/upload_rows.hpp"

namespace shardboost::cuda {
namespace {

constexpr std::uint32_t kPredictThreads = 64;
constexpr std::size_t kMostStagedBytes = std::size_t{16} << 10;
constexpr std::uint32_t kTreesInStep = 4;

extern __shared__ double staged_memory[];

// A thread per row and output, which adds its trees in order, as the host does. A narrow table's rows are
// first laid side by side in shared memory, where a warp can read any features of them at once.
template <class Value, bool kStaged>
__global__ void __launch_bounds__(kPredictThreads)
    walk_trees(const ForestView forest, const Value* values, std::size_t rows, std::uint32_t columns,
               double* margins) {
  const std::size_t row = std::size_t{blockIdx.x} * kPredictThreads + threadIdx.x;
  if (row >= rows) return;
  const Value* own = values + row * columns;
  Value* staged = reinterpret_cast<Value*>(staged_memory) + threadIdx.x;
  for (std::uint32_t column = 0; kStaged && column < columns; ++column)
    staged[column * kPredictThreads] = own[column];

  for (std::size_t output = blockIdx.y; output < forest.outputs; output += gridDim.y) {
    double margin = margins[row * forest.outputs + output];
    for (std::size_t first = output; first < forest.trees; first += kTreesInStep * forest.outputs) {
      std::size_t roots[kTreesInStep];
      std::uint32_t at[kTreesInStep] = {};
      const auto exists = [&](std::uint32_t k) { return first + k * forest.outputs < forest.trees; };
#pragma unroll
      for (std::uint32_t k = 0; k < kTreesInStep; ++k)
        roots[k] = forest.roots[first + (exists(k) ? k : 0) * forest.outputs];
      for (bool walking = true; walking;) {
        walking = false;
#pragma unroll
        for (std::uint32_t k = 0; k < kTreesInStep; ++k) {
          const ForestNode node = forest.nodes[roots[k] + at[k]];
          const Value value = kStaged ? staged[node.reading / 2 * kPredictThreads] : own[node.reading / 2];
          const std::uint32_t next = node.next(reading_of(value, node.reading));
          walking |= next != at[k];
          at[k] = next;
        }
      }
#pragma unroll
      for (std::uint32_t k = 0; k < kTreesInStep; ++k) {
        if (exists(k)) margin += forest.leaf_values[roots[k] + at[k]];
      }
    }
    margins[row * forest.outputs + output] = margin;
  }
}

}  // namespace

void CudaBackend::add_forest(const ForestView& forest, const MatrixView& host, double* margins) {
  constexpr std::size_t kMostOutputsAtOnce = 64;
  const auto columns = static_cast<std::uint32_t>(host.columns);
  for_each_uploaded_chunk(stream_, host, raw_values_.get(),
                          [&]<class Value>(const Value* values, std::size_t first, std::size_t rows) {
                            const dim3 blocks(divide_up<std::size_t>(rows, kPredictThreads),
                                              lesser(forest.outputs, kMostOutputsAtOnce));
                            const std::size_t staged_bytes =
                                std::size_t{columns} * kPredictThreads * sizeof(Value);
                            double* own = margins + first * forest.outputs;
                            if (staged_bytes > kMostStagedBytes)
                              return launch<walk_trees<Value, false>>(stream_, {blocks, kPredictThreads},
                                                                      forest, values, rows, columns, own);
                            launch<walk_trees<Value, true>>(stream_, {blocks, kPredictThreads, staged_bytes},
                                                            forest, values, rows, columns, own);
                          });
}

}  // namespace shardboost::cuda
