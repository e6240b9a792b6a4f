#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/tree/wave.hpp"
#include "core/util/parallel.hpp"
#include "cpu/tree/cell_format.hpp"

// On a lone rank each tree is grown from start to end by one thread, which idle threads help.
namespace shardboost::cpu {

// A node's two parts of the row list, each ascending: the rows that it trains on, and those that only need
// margins.
using NodeRows = std::array<RowRange, 2>;
inline constexpr std::size_t kInBag = 0;

// The part of the arena that a tree has while it grows.
struct TreeMemory {
  Derivatives* derivatives = nullptr;  // by row
  WideFormat::Term* terms = nullptr;   // likewise, in the tree's format
  RowIndex* list = nullptr;
  RowIndex* spare_list = nullptr;
  NodeRows* node_rows = nullptr;
  std::byte* histograms = nullptr;
  std::size_t histogram_bytes = 0;
  std::byte* sparse_tiles = nullptr;  // see SparseLists
  std::size_t sparse_tile_count = 0;
};

// A node whose histogram is added up from its rows.
struct NodeBuild {
  NodeIndex node = 0;
  NodeIndex sibling = 0;  // if not 0, its histogram is their parent's less this one
  std::uint32_t parent_slot = kNoSlot;
};

// The rows of a node that a pass has yet to reach.
struct LeafCursor {
  NodeIndex node = 0;
  RowRange rest;
};

// What one thread keeps in its cache. It grows to the size of one slice of features, and is then reused.
struct WorkerScratch {
  std::vector<std::int64_t> tile;       // zero between uses
  std::vector<std::uint8_t> goes_left;  // by level; likewise
  std::vector<std::uint8_t> marks;      // by row; likewise
  std::vector<std::int64_t> cells;      // of two lists that are not kept
  std::vector<std::uint16_t> bins;      // of those, and of a third that is to be visited
  std::vector<std::int64_t> scores;
  std::vector<std::uint32_t> keys;
  std::vector<LeafCursor> cursors;
};

template <class T>
T* at_least(std::vector<T>& items, std::size_t count) {
  if (items.size() < count) items.resize(count);
  return items.data();
}

struct GrowingTree {
  const Wave& wave;  // of this tree alone
  const TreeTask& task;
  const TreeMemory& memory;
  const TaskThreads& threads;
  std::span<WorkerScratch> workers;

  [[nodiscard]] std::span<const RowIndex> rows(RowRange range) const {
    return {memory.list + range.begin, memory.list + range.end};
  }
  [[nodiscard]] std::span<const RowIndex> bag_of(NodeIndex node) const {
    return rows(memory.node_rows[node][kInBag]);
  }
};

// Chooses the scales, quantizes the derivatives, lists the root's rows, and sets its sums in the wave.
CellFormat start_tree(const GrowingTree& tree);

// Divides the rows of `nodes` between their children.
void partition_rows(const GrowingTree& tree, std::span<const NodeIndex> nodes);

// Gives the leaves their values, and adds those to the margins.
void finish_tree(const GrowingTree& tree);

}  // namespace shardboost::cpu
