#pragma once

#include <cstdint>

#include "core/util/portable.hpp"

// Randomness is a hash of what it is for, never a stream, so it cannot depend on who computes it or when.
namespace shardboost {

enum class Purpose : std::uint8_t {
  cut_sample,
  folds,
  rounding,
  row_sample,
  feature_sample,
  extra_trees,
  inner_folds,
  dropout
};

// SplitMix64's output function.
SHARDBOOST_HD std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

SHARDBOOST_HD std::uint64_t hash_of(std::uint64_t key, std::uint64_t counter) {
  return mix(key + (counter + 1) * 0x9e3779b97f4a7c15ULL);
}

SHARDBOOST_HD std::uint64_t key_for(Purpose purpose, std::int64_t seed) {
  return hash_of(hash_of(0, static_cast<std::uint64_t>(purpose)), static_cast<std::uint64_t>(seed));
}

// In [0, 1).
SHARDBOOST_HD double unit_interval(std::uint64_t hash) {
  return static_cast<double>(static_cast<std::int64_t>(hash >> 11)) * 0x1p-53;
}

// Where `index` lands in the shuffle of [0, count) that `key` names: a Feistel network, repeated until it
// falls inside the range.
SHARDBOOST_HD std::uint64_t shuffled(std::uint64_t index, std::uint64_t count, std::uint64_t key) {
  constexpr int kRounds = 6;
  int low_bits = 2;
  int high_bits = 2;
  while ((std::uint64_t{1} << (low_bits + high_bits)) < count)
    ++(low_bits > high_bits ? high_bits : low_bits);
  const std::uint64_t low_mask = (std::uint64_t{1} << low_bits) - 1;
  const std::uint64_t high_mask = (std::uint64_t{1} << high_bits) - 1;
  do {
    std::uint64_t low = index & low_mask;
    std::uint64_t high = index >> low_bits;
    for (int round = 0; round < kRounds; round += 2) {
      low = (low + hash_of(key, high * kRounds + round)) & low_mask;
      high = (high + hash_of(key, low * kRounds + round + 1)) & high_mask;
    }
    index = high << low_bits | low;
  } while (index >= count);
  return index;
}

}  // namespace shardboost
