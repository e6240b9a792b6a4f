#include <algorithm>

#include "core/model/tree_shap.hpp"
#include "cuda/launch.cuh"
#include "cuda/upload_rows.hpp"

namespace shardboost::cuda {
namespace {

constexpr std::uint32_t kPredictThreads = 64;
constexpr std::size_t kMostStagedBytes = std::size_t{16} << 10;
constexpr std::uint32_t kTreesInStep = 4;

// A deeper stack would leave a processor too few walkers.
constexpr std::size_t kMostStackBytes = std::size_t{96} << 10;

extern __shared__ int4 staged_memory[];

// A thread per row and output, which adds its trees in order, as the host does. A narrow table's rows are
// first laid side by side in shared memory, where a warp can read any features of them at once.
template <class Value, bool kStaged, bool kLevels>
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
          const std::uint32_t reading = node.reading<kLevels>();
          const Value value = kStaged ? staged[reading / 2 * kPredictThreads] : own[reading / 2];
          const std::uint32_t next =
              node.next<kLevels>(reading_of(value, reading), forest.level_lists,
                                 [own](std::uint32_t feature) { return own[feature]; });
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

template <class Value, bool kLevels>
void launch_walks(const Stream& stream, const ForestView& forest, const Value* values, std::size_t rows,
                  std::uint32_t columns, double* margins) {
  constexpr std::size_t kMostOutputsAtOnce = 64;
  const dim3 blocks(divide_up<std::size_t>(rows, kPredictThreads),
                    lesser(forest.outputs, kMostOutputsAtOnce));
  const std::size_t staged_bytes = std::size_t{columns} * kPredictThreads * sizeof(Value);
  if (staged_bytes > kMostStagedBytes) {
    return launch<walk_trees<Value, false, kLevels>>(stream, {blocks, kPredictThreads}, forest, values, rows,
                                                     columns, margins);
  }
  launch<walk_trees<Value, true, kLevels>>(stream, {blocks, kPredictThreads, staged_bytes}, forest, values,
                                           rows, columns, margins);
}

// A thread per row and output, which takes its trees in order, as the host does. Neighbours have the same
// output, so they walk the same edges in step, and their frames of one depth lie side by side.
template <class Value, bool kSharedStack, bool kInteractions>
__global__ void __launch_bounds__(kPredictThreads)
    explain_rows(const ShapView view, const Value* values, std::size_t rows, std::size_t columns,
                 ShapFrame* frames, double* shap) {
  const std::size_t walkers = rows * view.outputs;
  const std::size_t walker = std::size_t{blockIdx.x} * kPredictThreads + threadIdx.x;
  if (walker >= walkers) return;
  const std::size_t row = walker % rows;
  const std::size_t output = walker / rows;
  const ShapStack stack =
      kSharedStack ? ShapStack(reinterpret_cast<ShapFrame*>(staged_memory), threadIdx.x, kPredictThreads)
                   : ShapStack(frames, walker, walkers);
  double* own = shap + (row * view.outputs + output) * view.width(columns);
  // No other thread adds there, but an atomic is not waited for, and keeps the order.
  const auto add = [own](std::size_t cell, double amount) { atomicAdd(own + cell, amount); };
  for (std::size_t tree = output; tree < view.tree_count; tree += view.outputs)
    add_tree_shap<kInteractions>(view, view.trees[tree], values + row * columns, columns, stack, add);
}

// With `stack_bytes` of 0 the frames are in device memory.
template <bool kInteractions, class Value>
void launch_explanations(const Stream& stream, const ShapView& view, const Value* values, std::size_t rows,
                         std::size_t columns, std::size_t stack_bytes, ShapFrame* frames, double* shap) {
  const Shape shape{dim3(divide_up<std::size_t>(rows * view.outputs, kPredictThreads)), kPredictThreads,
                    stack_bytes};
  if (stack_bytes == 0)
    return launch<explain_rows<Value, false, kInteractions>>(stream, shape, view, values, rows, columns,
                                                             frames, shap);
  launch<explain_rows<Value, true, kInteractions>>(stream, shape, view, values, rows, columns, frames, shap);
}

}  // namespace

void CudaBackend::add_forest(const ForestView& forest, const MatrixView& host, double* margins) {
  const auto columns = static_cast<std::uint32_t>(host.columns);
  const auto walk = [&]<class Value>(const Value* values, std::size_t first, std::size_t rows) {
    double* own = margins + first * forest.outputs;
    if (forest.level_lists == nullptr)
      return launch_walks<Value, false>(stream_, forest, values, rows, columns, own);
    launch_walks<Value, true>(stream_, forest, values, rows, columns, own);
  };
  for_each_uploaded_chunk(stream_, host, walk);
}

void CudaBackend::add_shap(const ShapView& view, const MatrixView& host, ShapFrame* frames, double* values) {
  const auto explain = [&]<class Value>(const Value* uploaded, std::size_t first, std::size_t rows) {
    double* own = values + first * view.outputs * view.width(host.columns);
    std::size_t stack_bytes = view.frames * sizeof(ShapFrame) * kPredictThreads;
    if (stack_bytes > std::min(kMostStackBytes, shared_bytes_per_block_)) stack_bytes = 0;
    if (view.interactions)
      return launch_explanations<true>(stream_, view, uploaded, rows, host.columns, stack_bytes, frames, own);
    launch_explanations<false>(stream_, view, uploaded, rows, host.columns, stack_bytes, frames, own);
  };
  for_each_uploaded_chunk(stream_, host, explain);
}

}  // namespace shardboost::cuda
