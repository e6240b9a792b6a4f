#pragma once

#include <cstdint>
#include <vector>

#include "cpu/tree/node_histograms.hpp"

namespace shardboost::cpu {

// Decides the order in which one tree's nodes are expanded, and which keep their histograms. With a limit on
// leaves that is best first, and else depth first, which keeps rows and histograms in the cache. A thread on
// its own expands one node at a time. With help it takes a batch, in which all but the best are guesses that
// may be dropped.
class TreeGrower {
 public:
  // Sets the wave's nodes, as close_node() and set_output() leave them, and their number. Updates the
  // margins.
  void grow(const GrowingTree& tree);

 private:
  [[nodiscard]] bool best_first() const { return tree_->task.max_splits != 0; }
  [[nodiscard]] Node& node_at(NodeIndex index) const { return tree_->task.scratch.nodes[index]; }
  [[nodiscard]] NodeIndex left_of(NodeIndex index) const { return tree_->task.scratch.routes[index].left; }

  void plant();
  void enqueue(NodeIndex index);
  NodeIndex dequeue();
  void keep_split(NodeIndex index);
  void choose_batch();
  void expand_batch();
  void add_children(NodeIndex index);
  void plan_builds(NodeIndex index);
  [[nodiscard]] bool deserves_slot(const Node& node) const;
  void take_slot(Node& node);
  void release_slot(Node& node);
  void drop_guesses();

  const GrowingTree* tree_ = nullptr;
  NodeHistograms histograms_;
  std::uint32_t nodes_ = 0;
  std::uint32_t queued_ = 0;  // in the expansion queue, which is a heap or a stack
  std::uint32_t splits_left_ = 0;
  std::uint32_t touched_slots_ = 0;
  std::vector<std::uint32_t> free_slots_;  // of those
  std::vector<NodeIndex> dequeued_;
  std::vector<NodeIndex> batch_;
  std::vector<NodeBuild> builds_;
};

}  // namespace shardboost::cpu
