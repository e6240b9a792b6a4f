#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cuda/cuda_backend.hpp"
#include "cuda/warp.cuh"

namespace shardboost::cuda {

inline constexpr std::size_t kDriverSharedBytes = 1024;  // per block

struct Shape {
  dim3 blocks;
  std::uint32_t threads = kThreads;
  std::size_t shared_bytes = 0;
  std::uint32_t cluster_blocks = 1;  // more only where kernels are launched early
};

template <auto kernel>
inline const bool is_listed = (all_kernels().push_back(reinterpret_cast<const void*>(kernel)), true);

template <auto kernel, class... Arguments>
void launch(const Stream& stream, const Shape& shape, const Arguments&... arguments) {
  if (!is_listed<kernel> || shape.blocks.x == 0) return;
  kernel<<<shape.blocks, shape.threads, shape.shared_bytes, stream.handle()>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

inline cudaLaunchAttribute cluster_attribute(std::uint32_t blocks) {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {blocks, 1, 1};
  return attribute;
}

// As launch(), but from sm_90 on the kernel may start before the previous one has ended, which hides the gap
// between two short kernels. Every thread must call follow_earlier_kernels() before it touches device memory.
template <auto kernel, class... Arguments>
void launch_early(const Stream& stream, const Shape& shape, const Arguments&... arguments) {
  if (!is_listed<kernel> || shape.blocks.x == 0) return;
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  std::array attributes{early, cluster_attribute(shape.cluster_blocks)};
  const unsigned used = shape.cluster_blocks > 1 ? 2 : (stream.launches_early() ? 1 : 0);
  const cudaLaunchConfig_t config{shape.blocks,    shape.threads,     shape.shared_bytes,
                                  stream.handle(), attributes.data(), used};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

// As launch(), for a kernel whose blocks wait for each other: it starts only once all of them can.
template <auto kernel, class... Arguments>
void launch_together(const Stream& stream, const Shape& shape, const Arguments&... arguments) {
  if (!is_listed<kernel>) return;
  cudaLaunchAttribute together{};
  together.id = cudaLaunchAttributeCooperative;
  together.val.cooperative = 1;
  const cudaLaunchConfig_t config{shape.blocks,    shape.threads, shape.shared_bytes,
                                  stream.handle(), &together,     1};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

__device__ __forceinline__ void follow_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// Shares [0, count) among the threads of all blocks with this blockIdx.y.
template <class Index, class Work>
__device__ __forceinline__ void grid_stride(Index count, Work work) {
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += Index{gridDim.x} * blockDim.x)
    work(i);
}

// Shares a wave's nodes likewise. The host's count of them may be an estimate, which only sizes the grid.
template <class Work>
__device__ __forceinline__ void for_each_node(const Wave& wave, Work work) {
  follow_earlier_kernels();
  grid_stride(wave.loads_before[wave.trees].nodes, work);
}

// `cell` is as for write_cell().
__device__ __forceinline__ void add_row_to_cell(std::int64_t* cell, std::uint32_t planes, QuantizedPair pair,
                                                std::uint32_t lanes) {
  const Sums sums = sums_of(pair);
  atomic_add(cell[kGradientPlane * lanes], sums.gradient);
  atomic_add(cell[kRowsPlane * lanes], 1);
  if (planes > kHessianPlane) atomic_add(cell[kHessianPlane * lanes], sums.hessian);
}

}  // namespace shardboost::cuda
