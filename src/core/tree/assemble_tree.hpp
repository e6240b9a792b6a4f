#pragma once

#include <cstdint>
#include <span>

#include "core/data/cuts.hpp"
#include "core/tree/wave.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

// Numbers the nodes breadth first, since the order of growth depends on the memory plan. `levels` has an
// equal share for each node.
Tree assemble_tree(std::span<const GrownNode> grown, std::span<const std::uint16_t> levels, const Cuts& cuts);

}  // namespace shardboost
