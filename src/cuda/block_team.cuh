#pragma once

#include <cstdint>
#include <cub/block/block_scan.cuh>

#include "core/tree/team.hpp"

namespace shardboost::cuda {

// A block of kSize threads as a team; see SerialTeam.
template <std::uint32_t kBlockThreads>
struct TeamOf {
  static constexpr std::uint32_t kSize = kBlockThreads;

  template <class Work>
  __device__ void once(Work work) const {
    for_each(1, [&](std::uint32_t) { work(); });
  }

  template <class Work>
  __device__ void for_each(std::uint32_t count, Work work) const {
    __syncthreads();
    for (std::uint32_t i = threadIdx.x; i < count; i += kSize) work(i);
    __syncthreads();
  }

  static __device__ std::uint32_t increment(std::uint32_t& counter) { return atomicAdd(&counter, 1); }

  template <class Weigh, class Fits, class Take>
  __device__ auto take_prefix(std::uint32_t count, Weigh weigh, Fits fits, Take take) const {
    using Weight = decltype(weigh(0U));
    using Scan = cub::BlockScan<Weight, kSize, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage scan_storage;
    __shared__ cub::Uninitialized<Weight> through_last_taken;

    Prefix<Weight> prefix;
    __syncthreads();
    for (std::uint32_t taken = kSize; taken == kSize && prefix.length < count; prefix.length += taken) {
      const std::uint32_t i = prefix.length + threadIdx.x;
      const Weight own = i < count ? weigh(i) : Weight{};
      Weight before;
      Scan(scan_storage).ExclusiveScan(own, before, prefix.weight, [](const Weight& a, const Weight& b) {
        return a + b;
      });
      taken = __syncthreads_count(i < count && fits(before + own));
      if (threadIdx.x < taken) take(i, before);
      if (threadIdx.x + 1 == taken) through_last_taken.Alias() = before + own;
      __syncthreads();
      if (taken > 0) prefix.weight = through_last_taken.Alias();
    }
    return prefix;
  }
};

using BlockTeam = TeamOf<512>;

}  // namespace shardboost::cuda
