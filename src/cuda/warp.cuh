#pragma once

#include <cstdint>

#include "core/util/portable.hpp"

namespace shardboost::cuda {

inline constexpr std::uint32_t kWarpSize = 32;
inline constexpr unsigned kWholeWarp = ~0U;

__device__ __forceinline__ std::uint32_t lane_index() { return threadIdx.x % kWarpSize; }
__device__ __forceinline__ std::uint32_t warp_index() { return threadIdx.x / kWarpSize; }
__device__ __forceinline__ unsigned lower_lanes() { return (1U << lane_index()) - 1; }

// Tells the compiler that a pointer that was read from shared memory is not to shared memory.
template <class T>
__device__ __forceinline__ T* in_device_memory(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

// In device memory. Nothing waits for it, as something would for atomicAdd() in a kernel that has a fence.
__device__ __forceinline__ void atomic_add(std::int64_t& word, std::int64_t amount) {
  asm volatile("red.global.add.u64 [%0], %1;" ::"l"(__cvta_generic_to_global(&word)), "l"(amount));
}

// Shared memory has no 64-bit add, only a loop of compare-and-swap, so the halves are added in turn.
__device__ __forceinline__ void shared_add(std::int64_t& word, std::int64_t amount) {
  auto* halves = reinterpret_cast<std::uint32_t*>(&word);
  const auto low = static_cast<std::uint32_t>(amount);
  const std::uint32_t carry = low != 0 && atomicAdd(halves, low) + low < low ? 1 : 0;
  const std::uint32_t high = static_cast<std::uint32_t>(amount >> 32) + carry;
  if (high != 0) atomicAdd(halves + 1, high);
}

// The whole warp must call the rest.
template <class Value>
__device__ __forceinline__ Value warp_max(Value value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    value = greater(value, __shfl_xor_sync(kWholeWarp, value, distance));
  return value;
}

#if __CUDA_ARCH__ >= 800
__device__ __forceinline__ std::uint32_t warp_max(std::uint32_t value) {
  return __reduce_max_sync(kWholeWarp, value);
}
#endif

__device__ __forceinline__ std::int64_t warp_sum(std::int64_t value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  return value;
}

// The lane with the highest gain, which may not be negative; then with the lowest `tie`; then the lowest.
__device__ __forceinline__ std::uint32_t best_lane(double gain, std::uint32_t tie) {
  const auto bits = bits_as<std::uint64_t>(gain);
  bool best = true;
  for (const auto word : {static_cast<std::uint32_t>(bits >> 32), static_cast<std::uint32_t>(bits), ~tie})
    best = (warp_max(best ? word : 0U) == word) & best;
  return __ffs(__ballot_sync(kWholeWarp, best)) - 1;
}

// The last of `count` ascending starts that is not above `value`. The first is 0.
__device__ __forceinline__ std::uint32_t warp_locate(const std::uint32_t* starts, std::uint32_t count,
                                                     std::uint32_t value) {
  std::uint32_t first = 0;
  while (count > 1) {
    const std::uint32_t stride = divide_up(count, kWarpSize);
    const std::uint32_t own = lane_index() * stride;
    const std::uint32_t passed =
        (__popc(__ballot_sync(kWholeWarp, own < count && starts[first + own] <= value)) - 1) * stride;
    first += passed;
    count = lesser(stride, count - passed);
  }
  return first;
}

}  // namespace shardboost::cuda
