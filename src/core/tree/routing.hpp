#pragma once

#include <cstdint>

#include "core/tree/wave.hpp"

// Rows stay where they are, and each knows the node that it has reached. Only the nodes that are about to be
// searched get a list of theirs.
namespace shardboost {

struct Move {
  NodeIndex node = 0;
  bool listed = false;
};

SHARDBOOST_HD Route route_at(const Route* routes, std::uint32_t position) {
  return position != kNowhere ? load_whole(routes[node_at(position)]) : Route{};
}

// Where a row at `position` goes, given the routing bin of the block that has the route's feature.
SHARDBOOST_HD Move follow_route(const Route& route, std::uint32_t position, std::uint32_t bin) {
  const NodeIndex child = route.left + (route.condition.goes_left(bin) ? 0 : 1);
  const std::uint32_t listing = in_bag(position) ? route.listing : 0;
  return {child, Route{{}, route.left, listing}.lists(child)};
}

SHARDBOOST_HD std::uint32_t position_after(const Move& move, std::uint32_t position) {
  return move.node | (position & kOutOfBag);
}

}  // namespace shardboost
