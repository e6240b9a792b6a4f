#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Tests 16 bytes of text at once. A loop over a cell's bytes ends in a branch that no processor can predict.

namespace shardboost {

inline constexpr std::size_t kByteLanes = 16;
using ByteLanes [[gnu::vector_size(kByteLanes)]] = signed char;

inline ByteLanes load_lanes(const char* bytes) {
  ByteLanes lanes;
  std::memcpy(&lanes, bytes, sizeof lanes);
  return lanes;
}

// All ones in the first `count` lanes, and zeros after.
inline ByteLanes first_lanes(std::size_t count) {
  static constexpr char kOnesThenZeros[2 * kByteLanes] =
      "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
  return load_lanes(kOnesThenZeros + kByteLanes - count);
}

// Each lane takes the value of the one before, and the first is zero.
inline ByteLanes moved_up(ByteLanes lanes) {
#ifdef __SSE2__
  return reinterpret_cast<ByteLanes>(_mm_slli_si128(reinterpret_cast<__m128i>(lanes), 1));
#else
  ByteLanes moved{};
  for (std::size_t lane = 1; lane < kByteLanes; ++lane) moved[lane] = lanes[lane - 1];
  return moved;
#endif
}

// Bit i is the outcome of a comparison in lane i.
inline std::uint64_t lane_bits(ByteLanes outcomes) {
#ifdef __SSE2__
  return static_cast<std::uint32_t>(_mm_movemask_epi8(reinterpret_cast<__m128i>(outcomes)));
#else
  std::uint64_t bits = 0;
  for (std::size_t lane = 0; lane < kByteLanes; ++lane)
    bits |= static_cast<std::uint64_t>(outcomes[lane] & 1) << lane;
  return bits;
#endif
}

}  // namespace shardboost
