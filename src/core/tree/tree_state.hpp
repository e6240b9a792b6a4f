#pragma once

#include <cstdint>

#include "core/objective/objective.hpp"
#include "core/tree/quantize.hpp"
#include "core/tree/split.hpp"

// What a backend holds about one tree while it grows.
namespace shardboost {

// The root is 0, left children are odd, and a right child is its sibling + 1.
using NodeIndex = std::uint32_t;

inline constexpr std::uint32_t kNoSlot = ~0U;

// A row's position is the node that it has reached, with this bit set if the tree does not train on it.
inline constexpr std::uint32_t kOutOfBag = 1U << 31;
inline constexpr std::uint32_t kNowhere = ~0U;  // the position of a row that needs no margin

SHARDBOOST_HD bool in_bag(std::uint32_t position) { return (position & kOutOfBag) == 0; }
SHARDBOOST_HD NodeIndex node_at(std::uint32_t position) { return position & ~kOutOfBag; }

// The order in which best-first growth takes leaves.
struct Priority {
  double gain = 0;
  std::uint64_t path = 0;

  // With `by_depth` a shallower node comes first whatever its gain, so the depth takes the exponent's place.
  static SHARDBOOST_HD double of_split(double gain, std::uint32_t depth, bool by_depth) {
    if (!by_depth) return gain;
    const std::uint64_t exponent = 2 * kExponentBias - lesser<std::uint32_t>(depth, 2 * kExponentBias - 1);
    return bits_as<double>(exponent << kFractionBits | bits_as<std::uint64_t>(gain) >> (63 - kFractionBits));
  }

  SHARDBOOST_HD bool operator<(const Priority& other) const {
    return gain != other.gain ? gain < other.gain : path < other.path;
  }
};

struct alignas(16) Node {
  Sums sums;
  Split split;
  std::uint64_t path = 0;  // a hash of the turns from the root; unlike the index, it is free of scheduling
  Priority weakest;        // the lowest priority from the root to here
  NodeIndex parent = 0;
  std::uint32_t depth = 0;
  std::uint32_t slot = kNoSlot;  // where its histogram is kept

  [[nodiscard]] SHARDBOOST_HD Priority priority(bool by_depth) const {
    return {Priority::of_split(split.gain, depth, by_depth), path};
  }
};

// All that a row needs to know to leave a node.
struct alignas(16) Route {
  SplitCondition condition;
  NodeIndex left = 0;         // 0 until the node is expanded
  std::uint32_t listing = 0;  // bits 0 and 1: the left and the right child want a list of their rows

  [[nodiscard]] SHARDBOOST_HD bool lists(NodeIndex child) const {
    return (listing >> (child - left) & 1) != 0;
  }
};

// A node's part of the row list. Children fill their parent's part from its two ends, so that neither needs
// to know how many of its rows are on this rank.
struct Segment {
  RowIndex anchor = 0;
  RowIndex size = 0;

  static SHARDBOOST_HD bool fills_downward(NodeIndex node) { return node != 0 && node % 2 == 0; }

  [[nodiscard]] SHARDBOOST_HD RowIndex begin(NodeIndex node) const {
    return fills_downward(node) ? anchor - size : anchor;
  }
};

// The first of `count` places for rows that arrive at `node` after `earlier` others.
SHARDBOOST_HD RowIndex place_in_list(NodeIndex node, RowIndex anchor, RowIndex earlier, RowIndex count) {
  return Segment::fills_downward(node) ? anchor - earlier - count : anchor + earlier;
}

// A histogram to add up from rows.
struct Build {
  NodeIndex node = 0;
  NodeIndex sibling = 0;  // if not 0, its histogram is their parent's, which is in its slot, less this one
  std::int64_t cost_before = 0;
};

// An amount of work in one step of growth. It is the same on every rank.
struct Load {
  std::uint32_t new_nodes = 0;
  std::uint32_t builds = 0;
  std::uint32_t small_nodes = 0;  // searched straight from their rows
  std::uint32_t slots = 0;
  std::uint32_t nodes = 0;  // new and old
  std::uint32_t diverged_trees = 0;
  std::int64_t cost = 0;  // of the builds, in rows

  SHARDBOOST_HD Load operator+(const Load& other) const {
    return {new_nodes + other.new_nodes,
            builds + other.builds,
            small_nodes + other.small_nodes,
            slots + other.slots,
            nodes + other.nodes,
            diverged_trees + other.diverged_trees,
            cost + other.cost};
  }
};

struct TreeState {
  Scale gradient_scale;
  Scale hessian_scale;
  Regularization limits;  // in quantized units
  Load step;
  NodeIndex next_open = 0;     // without a limit on leaves: no earlier node is waiting to be expanded
  std::uint32_t queued = 0;    // with one: the length of the expansion queue
  std::uint32_t entrants = 0;  // new nodes that are about to enter it
  std::uint32_t free_slots = 0;

  [[nodiscard]] SHARDBOOST_HD NodeIndex first_new() const { return step.nodes - step.new_nodes; }
  // A Newton step of 1, in quantized units.
  [[nodiscard]] SHARDBOOST_HD double unit_step() const {
    return power_of_two(gradient_scale.split_exponent - hessian_scale.split_exponent);
  }
  // What a gain of 1 in quantized units is worth.
  [[nodiscard]] SHARDBOOST_HD double unit_gain() const {
    return power_of_two(hessian_scale.split_exponent - 2 * gradient_scale.split_exponent);
  }
};

struct TreeScratch {
  TreeState* state = nullptr;
  QuantizedPair* pairs = nullptr;  // by row
  std::uint32_t* positions = nullptr;
  RowIndex* listed_rows = nullptr;
  QuantizedPair* listed_pairs = nullptr;
  Node* nodes = nullptr;  // by node
  Route* routes = nullptr;
  Segment* segments = nullptr;
  NodeIndex* expansion_queue = nullptr;  // the splits that best-first growth would make, in its order
  NodeIndex* queue_spare = nullptr;
  Build* builds = nullptr;  // this step's
  NodeIndex* small_nodes = nullptr;
  Split* proposals = nullptr;  // [new node][search]
  std::uint32_t* free_slots = nullptr;
  std::int64_t* slots = nullptr;
  // Null where they are not needed:
  Derivatives* derivatives = nullptr;        // by row
  LeafBounds* bounds = nullptr;              // by node
  std::uint16_t* level_sets = nullptr;       // by node, the ascending bins that its split lists
  std::uint16_t* proposed_levels = nullptr;  // likewise, [new node][categorical feature]
};

// Expansions that best-first growth may spend on guesses before it goes on one leaf at a time.
SHARDBOOST_HD constexpr std::int64_t speculative_expansions(std::int64_t max_splits) {
  return 4 * max_splits + 32;
}

}  // namespace shardboost
