#pragma once

#include <cooperative_groups.h>

#include <cstdint>

#include "core/util/portable.hpp"
#include "cuda/block_team.cuh"

namespace shardboost::cuda {

inline constexpr std::uint32_t kClusterBlocks = 8;  // the most that every GPU with clusters allows

#if __CUDA_ARCH__ >= 900
// A cluster of blocks as a team; see SerialTeam. What it shares must be in device memory.
struct ClusterTeam {
  static constexpr std::uint32_t kSize = kClusterBlocks * BlockTeam::kSize;

  template <class Work>
  __device__ void once(Work work) const {
    for_each(1, [&](std::uint32_t) { work(); });
  }

  template <class Work>
  __device__ void for_each(std::uint32_t count, Work work) const {
    Cluster::sync();
    for (std::uint32_t i = Cluster::thread_rank(); i < count; i += kSize) work(i);
    Cluster::sync();
  }

  static __device__ std::uint32_t increment(std::uint32_t& counter) { return atomicAdd(&counter, 1); }

  template <class Weigh, class Fits, class Take>
  __device__ auto take_prefix(std::uint32_t count, Weigh weigh, Fits fits, Take take) const {
    using Weight = decltype(weigh(0U));
    using Scan = cub::BlockScan<Weight, BlockTeam::kSize, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage scan_storage;
    __shared__ cub::Uninitialized<Weight> weights[kClusterBlocks];
    // What each block has taken, and the weight through the last of that.
    __shared__ cub::Uninitialized<Prefix<Weight>> parts[kClusterBlocks];

    Prefix<Weight> prefix;
    Cluster::sync();
    for (std::uint32_t taken = kSize; taken == kSize && prefix.length < count; prefix.length += taken) {
      const std::uint32_t i = prefix.length + Cluster::thread_rank();
      const Weight own = i < count ? weigh(i) : Weight{};
      Weight before;
      Scan(scan_storage).ExclusiveScan(own, before, Weight{}, [](const Weight& a, const Weight& b) {
        return a + b;
      });
      tell_all(weights, BlockTeam::kSize - 1, before + own);
      before = prefix.weight + before;
      for (std::uint32_t block = 0; block < Cluster::block_rank(); ++block)
        before = weights[block].Alias() + before;

      const std::uint32_t taken_here = __syncthreads_count(i < count && fits(before + own));
      if (threadIdx.x < taken_here) take(i, before);
      tell_all(parts, greater(taken_here, 1U) - 1,
               Prefix<Weight>{.length = taken_here, .weight = before + own});
      taken = 0;
      for (auto& part : parts) {
        taken += part.Alias().length;
        if (part.Alias().length > 0) prefix.weight = part.Alias().weight;
      }
    }
    return prefix;
  }

 private:
  using Cluster = cooperative_groups::cluster_group;

  // Gives every block the value of each block's thread `teller`. The whole cluster must call it.
  template <class T>
  static __device__ void tell_all(cub::Uninitialized<T>* by_block, std::uint32_t teller, const T& value) {
    if (threadIdx.x == teller) {
      for (std::uint32_t block = 0; block < kClusterBlocks; ++block)
        Cluster::map_shared_rank(by_block, block)[Cluster::block_rank()].Alias() = value;
    }
    Cluster::sync();
  }
};
#endif

}  // namespace shardboost::cuda
