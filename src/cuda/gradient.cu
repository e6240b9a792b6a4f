#include "core/tree/gradients.hpp"
#include "cuda/block_team.cuh"
#include "cuda/tree_rows.cuh"

namespace shardboost::cuda {
namespace {

// Blocks that end by adding to shared totals take this many rows per thread, so that there are fewer of them.
constexpr RowIndex kRowsPerThread = 4;

using ScaleTeam = TeamOf<kExponentBins>;

__global__ void normalize_rows(double* normalizers, const double* margins, RowIndex rows,
                               std::uint32_t outputs) {
  follow_earlier_kernels();
  grid_stride(rows, [&](RowIndex row) { normalizers[row] = log_sum_exp({margins + row, rows, outputs}); });
}

// Bounded, so that the longest formulas spill and do not halve the occupancy of all.
__global__ void __launch_bounds__(kThreads, 4) prepare_rows(Wave wave, RowPass pass) {
  follow_earlier_kernels();
  const TreeTask task = wave.tasks[blockIdx.y];
  grid_stride(wave.table.training_rows, [&](RowIndex row) { run_pass(pass, wave.table, task, row); });
}

__global__ void count_rows(Wave wave, ExponentKey key) {
  __shared__ std::uint32_t counts[kExponentWords];
  follow_earlier_kernels();
  for (std::uint32_t i = threadIdx.x; i < kExponentWords; i += kThreads) counts[i] = 0;
  __syncthreads();
  for_rows_of_tree(wave, wave.table.training_rows, [&](const TreeTask& task, RowIndex row) {
    for_each_exponent(
        key, wave.table, task, row, [&] { return derivatives_at(wave.table, task, row); },
        [&](std::uint32_t word) { atomicAdd(counts + word, 1); });
  });
  __syncthreads();
  for (std::uint32_t i = threadIdx.x; i < kExponentWords; i += kThreads) {
    if (counts[i] != 0) atomic_add(wave.exponents_of(blockIdx.y)[i], counts[i]);
  }
}

__global__ void __launch_bounds__(ScaleTeam::kSize) set_scales(Wave wave) {
  __shared__ std::int64_t counts[kExponentWords];
  follow_earlier_kernels();
  const ScaleTeam team;
  team.for_each(kExponentWords, [&](std::uint32_t i) { counts[i] = wave.exponents_of(blockIdx.x)[i]; });
  choose_scales(team, wave, blockIdx.x, counts);
}

__global__ void __launch_bounds__(kThreads, 4) quantize_rows(Wave wave) {
  follow_earlier_kernels();
  const TreeState state = *wave.tasks[blockIdx.y].scratch.state;
  Sums sums;
  for_rows_of_tree(wave, wave.table.rows, [&](const TreeTask& task, RowIndex row) {
    sums += start_row(wave.table, task, state, row, [&] { return derivatives_at(wave.table, task, row); });
  });
  sums = {warp_sum(sums.gradient), warp_sum(sums.hessian), warp_sum(sums.rows)};

  __shared__ cub::Uninitialized<Sums> by_warp[kThreads / kWarpSize];
  if (threadIdx.x % kWarpSize == 0) by_warp[threadIdx.x / kWarpSize].Alias() = sums;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (std::uint32_t warp = 1; warp < kThreads / kWarpSize; ++warp) sums += by_warp[warp].Alias();
  Sums& root = wave.root_sums[blockIdx.y];
  atomic_add(root.gradient, sums.gradient);
  atomic_add(root.hessian, sums.hessian);
  atomic_add(root.rows, sums.rows);
}

}  // namespace

void CudaBackend::normalize(double* normalizers, const double* margins, RowIndex rows,
                            std::uint32_t outputs) {
  launch_early<normalize_rows>(stream_, {grid_for(rows)}, normalizers, margins, rows, outputs);
}

void CudaBackend::pass_over_rows(const Wave& wave, RowPass pass) {
  launch_early<prepare_rows>(stream_, {grid_for(wave.table.training_rows, wave.trees)}, wave, pass);
}

void CudaBackend::count_exponents(const Wave& wave, ExponentKey key) {
  launch_early<count_rows>(
      stream_, {grid_for(divide_up(wave.table.training_rows, kRowsPerThread), wave.trees)}, wave, key);
}

void CudaBackend::start_rows(const Wave& wave) {
  launch_early<set_scales>(stream_, {wave.trees, ScaleTeam::kSize}, wave);
  launch_early<quantize_rows>(stream_, {grid_for(divide_up(wave.table.rows, kRowsPerThread), wave.trees)},
                              wave);
}

}  // namespace shardboost::cuda
