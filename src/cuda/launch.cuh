#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/cuda_backend.hpp"

namespace shardboost::cuda {

inline constexpr unsigned kWholeWarp = ~0U;

struct Shape {
  dim3 blocks;
  std::uint32_t threads = kThreads;
  std::size_t shared_bytes = 0;
};

template <auto kernel>
inline const bool is_listed = (all_kernels().push_back(reinterpret_cast<const void*>(kernel)), true);

template <auto kernel, class... Arguments>
void launch(const Stream& stream, const Shape& shape, const Arguments&... arguments) {
  if (!is_listed<kernel> || shape.blocks.x == 0) return;
  kernel<<<shape.blocks, shape.threads, shape.shared_bytes, stream.handle()>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

// Shares [0, count) among the threads of all blocks with this blockIdx.y.
template <class Index, class Work>
__device__ __forceinline__ void grid_stride(Index count, Work work) {
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += Index{gridDim.x} * blockDim.x)
    work(i);
}

__device__ __forceinline__ void atomic_add(std::int64_t& word, std::int64_t amount) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&word), static_cast<unsigned long long>(amount));
}

// The whole warp must call it.
__device__ __forceinline__ std::int64_t warp_sum(std::int64_t value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  return value;
}

}  // namespace shardboost::cuda
