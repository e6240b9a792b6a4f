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
  // If it is not 0, features have weights; see feature_weights.hpp. `places` then has the tree's own features
  // first, and is followed by the running total of their chances in the next draw, in which this is
  // certainty.
  std::uint32_t certain = 0;

  [[nodiscard]] SHARDBOOST_HD bool has(std::uint32_t feature, std::uint32_t depth, std::uint64_t path) const {
    std::uint64_t place = 0;
    if (!place_in_tree(feature, place)) return false;
    const std::uint64_t depth_key = hash_of(key, depth);
    const std::uint64_t node_key = mix(key ^ mix(~path));
    if (certain != 0 && by_depth == by_tree) return keeps_by_weight(place, node_key);
    return (certain != 0 ? keeps_by_weight(place, depth_key) : keeps(place, by_tree, by_depth, depth_key)) &&
           keeps(place, by_depth, by_node, node_key);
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

  // Systematic sampling: the chances lie end to end, and evenly spaced marks from a random start choose among
  // them.
  SHARDBOOST_HD bool keeps_by_weight(std::uint64_t& place, std::uint64_t draw) const {
    const std::uint32_t* totals = places + all + place;
    const std::uint32_t start = static_cast<std::uint32_t>(draw) % certain;
    place = (totals[0] + start) / certain;
    return (totals[1] + start) / certain > place;
  }

  static SHARDBOOST_HD bool keeps(std::uint64_t& place, std::uint32_t from, std::uint32_t kept,
                                  std::uint64_t shuffle) {
    if (kept < from) place = shuffled(place, from, shuffle);
    return place < kept;
  }
};

}  // namespace shardboost
