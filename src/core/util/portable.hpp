#pragma once

#include <cstring>

// Marks a function that the CPU and the GPU both run, so that each formula is written once.
#ifdef __CUDACC__
#define SHARDBOOST_HD __host__ __device__ __forceinline__
#define SHARDBOOST_HD_OUT_OF_LINE __host__ __device__ __noinline__ inline
#else
#define SHARDBOOST_HD inline
#define SHARDBOOST_HD_OUT_OF_LINE [[gnu::noinline]] inline
#endif

namespace shardboost {

template <class To, class From>
SHARDBOOST_HD To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

// In one read. A GPU would make one for each field, and a warp's scattered reads cost the same at any width.
template <class T>
SHARDBOOST_HD T load_whole(const T& value) {
#ifdef __CUDA_ARCH__
  static_assert(alignof(T) == alignof(uint4));
  return bits_as<T>(reinterpret_cast<const uint4&>(value));
#else
  return value;
#endif
}

// By value, unlike std::min and std::max: device code cannot take the address of a host constant.
template <class T>
SHARDBOOST_HD constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
SHARDBOOST_HD constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
SHARDBOOST_HD constexpr T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

template <class T>
SHARDBOOST_HD constexpr T divide_up(T amount, T unit) {
  return (amount + unit - 1) / unit;
}

// The length of the leading run of [0, count) for which `holds` is true; it must be false afterwards.
template <class Index, class Predicate>
SHARDBOOST_HD Index count_leading(Index count, Predicate holds) {
  if (count == 0) return 0;
  Index first = 0;
  // A product, since GCC makes a choice into a branch, which is wrongly predicted half the time.
  for (; count > 1; count -= count / 2) first += Index{holds(first + count / 2 - 1)} * (count / 2);
  return first + (holds(first) ? 1 : 0);
}

}  // namespace shardboost
