#include "cpu/tree/tree_grower.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace shardboost::cpu {
namespace {

auto by_priority(const TreeTask& task) {
  return [nodes = task.scratch.nodes, by_depth = task.by_depth](NodeIndex a, NodeIndex b) {
    return nodes[a].priority(by_depth) < nodes[b].priority(by_depth);
  };
}

}  // namespace

void TreeGrower::grow(const GrowingTree& tree) {
  tree_ = &tree;
  histograms_.start(tree, start_tree(tree));
  plant();
  while (queued_ > 0 && splits_left_ > 0) {
    if (best_first() && left_of(tree.task.scratch.expansion_queue[0]) != 0) {
      keep_split(dequeue());
      continue;
    }
    choose_batch();
    expand_batch();
    for (const NodeIndex node : dequeued_) best_first() ? enqueue(node) : keep_split(node);
  }
  drop_guesses();
  tree.wave.loads_before[1] = {.nodes = nodes_,
                               .diverged_trees = tree.task.scratch.state->step.diverged_trees};
  finish_tree(tree);
}

void TreeGrower::plant() {
  const TreeTask& task = tree_->task;
  nodes_ = 1;
  queued_ = touched_slots_ = 0;
  splits_left_ = best_first() ? task.max_splits : std::numeric_limits<std::uint32_t>::max();
  free_slots_.clear();
  Node& root = node_at(0) = {};
  root.sums = *tree_->wave.root_sums;
  task.scratch.routes[0] = {};
  if (task.bounded) bound_root(task);
  if (!can_split(task, root.sums.rows, 0)) return;
  take_slot(root);
  builds_.assign(1, {});
  histograms_.search(*tree_, builds_);
  enqueue(0);
}

void TreeGrower::enqueue(NodeIndex index) {
  if (!node_at(index).split.exists()) return;
  const TreeScratch& scratch = tree_->task.scratch;
  scratch.expansion_queue[queued_++] = index;
  if (best_first())
    std::push_heap(scratch.expansion_queue, scratch.expansion_queue + queued_, by_priority(tree_->task));
}

NodeIndex TreeGrower::dequeue() {
  const TreeScratch& scratch = tree_->task.scratch;
  if (best_first())
    std::pop_heap(scratch.expansion_queue, scratch.expansion_queue + queued_, by_priority(tree_->task));
  return scratch.expansion_queue[--queued_];
}

void TreeGrower::keep_split(NodeIndex index) {
  --splits_left_;
  const SplitCondition condition = node_at(index).split.condition;
  if (condition.kind == SplitKind::levels)
    std::ranges::sort(std::span(tree_->wave.level_set(tree_->task.scratch, index), condition.bin));
  // With the smaller child on top, few nodes wait in the stack.
  const NodeIndex left = left_of(index);
  const bool left_is_small = node_at(left).sums.rows < node_at(left + 1).sums.rows;
  enqueue(left_is_small ? left + 1 : left);
  enqueue(left_is_small ? left : left + 1);
}

void TreeGrower::choose_batch() {
  // Nanoseconds for each thread that make the pauses between a batch's loops matter little. A guess may be
  // wasted, so it is only worth making if threads would be idle.
  const double enough = best_first() ? 40'000 : 150'000;
  constexpr std::size_t kMostNodesPerThread = 16;
  const std::size_t threads = tree_->threads.share();
  const std::size_t most = threads == 1 ? 1
                                        : std::min<std::size_t>(threads * kMostNodesPerThread,
                                                                divide_up<std::size_t>(splits_left_, 2));
  dequeued_.clear();
  batch_.clear();
  for (double cost = 0;
       queued_ > 0 && dequeued_.size() < most && cost < enough * static_cast<double>(threads);) {
    const NodeIndex index = dequeued_.emplace_back(dequeue());
    if (left_of(index) != 0) continue;
    batch_.push_back(index);
    const Node& node = node_at(index);
    cost += static_cast<double>(node.sums.rows) +
            histograms_.cost(std::min(node.split.left.rows, node.sums.rows - node.split.left.rows),
                             node.sums.rows);
  }
}

void TreeGrower::expand_batch() {
  const NodeIndex first_new = nodes_;
  builds_.clear();
  for (const NodeIndex index : batch_) {
    add_children(index);
    if (splits_left_ > 1) plan_builds(index);
  }
  partition_rows(*tree_, batch_);
  histograms_.search(*tree_, builds_);
  for (const NodeIndex index : batch_) release_slot(node_at(index));
  for (NodeIndex index = first_new; index < nodes_; ++index) {
    if (!node_at(index).split.exists()) release_slot(node_at(index));
  }
}

void TreeGrower::add_children(NodeIndex index) {
  const TreeTask& task = tree_->task;
  const Node& parent = node_at(index);
  const NodeIndex left = std::exchange(nodes_, nodes_ + 2);
  for (const NodeIndex side : {0, 1}) {
    node_at(left + side) = {side == 0 ? parent.split.left : parent.sums - parent.split.left,
                            {},
                            hash_of(parent.path, side),
                            {},
                            index,
                            parent.depth + 1};
    task.scratch.routes[left + side] = {};
  }
  task.scratch.routes[index].left = left;
  if (task.bounded) bound_children(task, index, left);
}

void TreeGrower::plan_builds(NodeIndex index) {
  Node& parent = node_at(index);
  NodeIndex small = left_of(index);
  NodeIndex large = small + 1;
  if (node_at(small).sums.rows > node_at(large).sums.rows) std::swap(small, large);
  const auto splittable = [&](NodeIndex child) {
    return can_split(tree_->task, node_at(child).sums.rows, parent.depth + 1);
  };
  if (!splittable(large)) return;
  if (parent.slot != kNoSlot) {
    builds_.push_back({small, large, parent.slot});
    if (deserves_slot(node_at(large))) node_at(large).slot = std::exchange(parent.slot, kNoSlot);
  } else {
    builds_.push_back({large});
    take_slot(node_at(large));
    if (splittable(small)) builds_.push_back({small});
  }
  take_slot(node_at(small));
}

// Half of the slots are reserved for nodes so large that there cannot be more of them.
bool TreeGrower::deserves_slot(const Node& node) const {
  const TreeTask& task = tree_->task;
  const std::int64_t slots = histograms_.slots();
  return can_split(task, node.sums.rows - task.limits.min_rows, node.depth + 1) &&
         (2 * (touched_slots_ - std::ssize(free_slots_)) <= slots ||
          node.sums.rows * slots >= 2 * node_at(0).sums.rows);
}

void TreeGrower::take_slot(Node& node) {
  if (!deserves_slot(node)) return;
  if (!free_slots_.empty()) {
    node.slot = free_slots_.back();
    free_slots_.pop_back();
  } else if (touched_slots_ < histograms_.slots()) {
    node.slot = touched_slots_++;
  }
}

void TreeGrower::release_slot(Node& node) {
  if (node.slot != kNoSlot) free_slots_.push_back(std::exchange(node.slot, kNoSlot));
}

void TreeGrower::drop_guesses() {
  for (const NodeIndex index : std::span(tree_->task.scratch.expansion_queue, queued_)) {
    node_at(index).split.gain = 0;
    if (const NodeIndex left = left_of(index); left != 0)
      node_at(left).split.gain = node_at(left + 1).split.gain = 0;
  }
}

}  // namespace shardboost::cpu
