#pragma once

#include <cstdint>

#include "core/util/random.hpp"

namespace shardboost {

// A tree's share of the features, each depth's share of those, and each node's share of the depth's.
struct FeatureSample {
  std::uint64_t key = 0;
  const std::uint32_t* places = nullptr;  // each feature's number among those allowed; null if all are
  std::uint32_t all = 0;
  std::uint32_t allowed = 0;  // a feature whose place is not below this is masked
  std::uint32_t by_tree = 0;
  std::uint32_t by_depth = 0;
  std::uint32_t by_node = 0;

  [[nodiscard]] SHARDBOOST_HD bool has(std::uint32_t feature, std::uint32_t depth, std::uint64_t path) const {
    std::uint64_t place = 0;
    return place_in_tree(feature, place) && keeps(place, by_tree, by_depth, hash_of(key, depth)) &&
           keeps(place, by_depth, by_node, mix(key ^ mix(~path)));
  }

  [[nodiscard]] SHARDBOOST_HD bool tree_has(std::uint32_t feature) const {
    std::uint64_t place = 0;
    return place_in_tree(feature, place);
  }

 private:
  SHARDBOOST_HD bool place_in_tree(std::uint32_t feature, std::uint64_t& place) const {
    if (feature >= all) return false;
    place = places != nullptr ? places[feature] : feature;
    return place < allowed && keeps(place, allowed, by_tree, key);
  }

  static SHARDBOOST_HD bool keeps(std::uint64_t& place, std::uint32_t from, std::uint32_t kept,
                                  std::uint64_t shuffle) {
    if (kept < from) place = shuffled(place, from, shuffle);
    return place < kept;
  }
};

}  // namespace shardboost
