#pragma once

#include <cstdint>

#include "core/tree/expansion_queue.hpp"
#include "core/tree/wave.hpp"

namespace shardboost {

// Decides, step by step, which nodes of one tree are expanded and how their children are searched. It uses
// only values that are the same on every rank.
template <class Team>
class Frontier {
 public:
  SHARDBOOST_HD Frontier(const Team& team, const Wave& wave, const TreeTask& task)
      : team_(team), wave_(wave), task_(task), tree_(task_.scratch), state_(*tree_.state) {}

  // The first step: a histogram of the root.
  SHARDBOOST_HD void plant(const Sums& root_sums) const {
    team_.for_each(wave_.limits.slots, [&](std::uint32_t slot) { tree_.free_slots[slot] = slot; });
    team_.once([&] {
      state_.next_open = state_.queued = state_.entrants = 0;
      state_.free_slots = wave_.limits.slots;
      Node root;
      root.sums = root_sums;
      Load step{.new_nodes = 1, .nodes = 1, .diverged_trees = state_.step.diverged_trees};
      if (can_split(task_, root_sums.rows, 0)) {
        step.builds = 1;
        step.cost = wave_.table.total_rows + wave_.limits.build_overhead;
        tree_.builds[0] = {};
        if (state_.free_slots > 0) root.slot = --state_.free_slots;
      }
      tree_.nodes[0] = root;
      if (task_.bounded) bound_root(task_);
      tree_.routes[0] = {};
      tree_.segments[0] = {0, wave_.table.training_rows};
      state_.step = step;
    });
  }

  // Takes in the splits that the last step proposed, and lays out the next.
  SHARDBOOST_HD void advance() const {
    const Load last = state_.step;
    if (last.new_nodes == 0) return;
    team_.for_each(last.new_nodes, [&](std::uint32_t i) { settle(last.nodes - last.new_nodes + i); });
    if (best_first()) enqueue_entrants();
    expand_open_nodes(last);
  }

 private:
  enum class Search : std::uint8_t { none, from_rows, build, subtract };

  // How the children of a node will be searched. "Small" and "large" compare their row counts.
  struct Expansion {
    bool left_is_small = false;
    Sums small;
    Sums large;
    Search small_search = Search::none;
    Search large_search = Search::none;
    bool small_wants_slot = false;
    bool large_wants_slot = false;
  };

  [[nodiscard]] SHARDBOOST_HD bool best_first() const { return task_.max_splits != 0; }

  SHARDBOOST_HD void release_slot(Node& node) const {
    if (node.slot != kNoSlot) tree_.free_slots[Team::increment(state_.free_slots)] = node.slot;
    node.slot = kNoSlot;
  }

  SHARDBOOST_HD void settle(NodeIndex index) const {
    Node& node = tree_.nodes[index];
    Split best;
    if (can_split(task_, node.sums.rows, node.depth)) {
      const std::uint32_t search = wave_.best_search(tree_, index);
      best = wave_.proposal(tree_, index, search);
      if (best.condition.kind == SplitKind::levels) {
        const std::uint16_t* levels = wave_.proposed_levels(tree_, index, search);
        for (std::uint32_t i = 0; i < best.condition.bin; ++i) wave_.level_set(tree_, index)[i] = levels[i];
      }
    }
    node.split = best;
    if (!best.exists() || !worth_a_slot(wave_, task_, node.sums.rows, node.depth)) release_slot(node);
    if (!best.exists() || !best_first()) return;
    const Priority own = node.priority(task_.by_depth);
    node.weakest = index == 0 ? own : lesser(own, tree_.nodes[node.parent].weakest);
    tree_.expansion_queue[state_.queued + Team::increment(state_.entrants)] = index;
  }

  // A node that falls out of the expansion queue never returns, since later nodes only push it further down.
  SHARDBOOST_HD void enqueue_entrants() const {
    const std::uint32_t sorted = state_.queued;
    const std::uint32_t entrants = state_.entrants;
    if (entrants == 0) return;
    merge_entrants(team_, tree_, task_.by_depth, sorted, entrants);
    const std::uint32_t kept = lesser(sorted + entrants, task_.max_splits);
    team_.for_each(sorted + entrants - kept, [&](std::uint32_t i) {
      Node& node = tree_.nodes[tree_.expansion_queue[kept + i]];
      node.split.gain = 0;
      release_slot(node);
    });
    team_.once([&] {
      state_.queued = kept;
      state_.entrants = 0;
    });
  }

  SHARDBOOST_HD void expand_open_nodes(const Load& last) const {
    const NodeIndex next_open = state_.next_open;
    const std::uint32_t free_slots = state_.free_slots;
    std::int64_t most_new_nodes = wave_.limits.new_nodes;
    if (best_first()) {
      // The first open node in the expansion queue is never a guess.
      const std::int64_t guesses_left = speculative_expansions(task_.max_splits) - last.nodes / 2;
      most_new_nodes = clamped<std::int64_t>(2 * guesses_left, 2, most_new_nodes);
    }
    // With room for one expansion a step, taking the newest node leaves one histogram waiting at each depth.
    const bool depth_first = wave_.limits.new_nodes == 2;
    const auto candidate = [&](std::uint32_t i) {
      return best_first() ? tree_.expansion_queue[i] : (depth_first ? last.nodes - 1 - i : next_open + i);
    };
    const auto taken = team_.take_prefix(
        best_first() ? state_.queued : last.nodes - next_open,
        [&](std::uint32_t i) { return is_open(candidate(i)) ? load_of(expansion_of(candidate(i))) : Load{}; },
        [&](const Load& load) {
          return load.new_nodes <= most_new_nodes && load.builds <= wave_.limits.builds;
        },
        [&](std::uint32_t i, const Load& before) {
          if (is_open(candidate(i))) expand(candidate(i), last.nodes + before.new_nodes, before, free_slots);
        });
    team_.once([&] {
      if (!best_first() && !depth_first) state_.next_open = next_open + taken.length;
      state_.free_slots = free_slots - lesser(taken.weight.slots, free_slots);
      state_.step = taken.weight;
      state_.step.nodes = last.nodes + taken.weight.new_nodes;
      state_.step.diverged_trees = last.diverged_trees;
    });
  }

  [[nodiscard]] SHARDBOOST_HD bool is_open(NodeIndex node) const {
    return tree_.nodes[node].split.exists() && tree_.routes[node].left == 0;
  }

  [[nodiscard]] SHARDBOOST_HD Search direct_search(std::int64_t rows, std::uint32_t depth) const {
    if (!can_split(task_, rows, depth)) return Search::none;
    return needs_histogram(wave_, task_, rows, depth) ? Search::build : Search::from_rows;
  }

  [[nodiscard]] SHARDBOOST_HD Expansion expansion_of(NodeIndex index) const {
    const Node& node = tree_.nodes[index];
    const std::uint32_t depth = node.depth + 1;
    Expansion plan;
    plan.left_is_small = 2 * node.split.left.rows <= node.sums.rows;
    plan.small = plan.left_is_small ? node.split.left : node.sums - node.split.left;
    plan.large = node.sums - plan.small;
    plan.small_search = direct_search(plan.small.rows, depth);
    plan.large_search = direct_search(plan.large.rows, depth);
    if (plan.large_search == Search::build && node.slot != kNoSlot) {
      plan.small_search = Search::build;
      plan.large_search = Search::subtract;
    }
    plan.small_wants_slot = worth_a_slot(wave_, task_, plan.small.rows, depth);
    plan.large_wants_slot = node.slot == kNoSlot && worth_a_slot(wave_, task_, plan.large.rows, depth);
    return plan;
  }

  [[nodiscard]] SHARDBOOST_HD Load load_of(Search search, const Sums& sums, bool wants_slot) const {
    const bool build = search == Search::build;
    return {.new_nodes = 1,
            .builds = build ? 1U : 0U,
            .small_nodes = search == Search::from_rows ? 1U : 0U,
            .slots = wants_slot ? 1U : 0U,
            .cost = build ? sums.rows + wave_.limits.build_overhead : 0};
  }

  [[nodiscard]] SHARDBOOST_HD Load load_of(const Expansion& plan) const {
    return load_of(plan.small_search, plan.small, plan.small_wants_slot) +
           load_of(plan.large_search, plan.large, plan.large_wants_slot);
  }

  // A node that lists no rows has not counted them either: its children can have all that its sibling left.
  [[nodiscard]] SHARDBOOST_HD Segment settled_segment(NodeIndex node, NodeIndex parent) const {
    Segment& segment = tree_.segments[node];
    if (node != 0 && !tree_.routes[parent].lists(node)) {
      const NodeIndex sibling = node % 2 == 1 ? node + 1 : node - 1;
      segment.size = tree_.segments[parent].size - tree_.segments[sibling].size;
    }
    return segment;
  }

  SHARDBOOST_HD void expand(NodeIndex index, NodeIndex left, Load before, std::uint32_t free_slots) const {
    const Expansion plan = expansion_of(index);
    const Node parent = tree_.nodes[index];
    const Segment segment = settled_segment(index, parent.parent);
    const NodeIndex small = plan.left_is_small ? left : left + 1;
    const NodeIndex large = plan.left_is_small ? left + 1 : left;
    Route route{parent.split.condition, left, 0};

    const auto add_child = [&](NodeIndex child, const Sums& sums, Search search, bool wants_slot,
                               std::uint32_t slot) {
      if (wants_slot && before.slots < free_slots) slot = tree_.free_slots[free_slots - 1 - before.slots];
      tree_.nodes[child] = {sums, {}, hash_of(parent.path, child - left), {}, index, parent.depth + 1, slot};
      tree_.routes[child] = {};
      tree_.segments[child] = {segment.begin(index) + (child == left ? 0 : segment.size), 0};
      if (search == Search::build) {
        tree_.builds[before.builds] = {child, plan.large_search == Search::subtract ? large : 0, before.cost};
      }
      if (search == Search::from_rows) tree_.small_nodes[before.small_nodes] = child;
      if (search == Search::build || search == Search::from_rows) route.listing |= 1U << (child - left);
      before = before + load_of(search, sums, wants_slot);
    };
    add_child(small, plan.small, plan.small_search, plan.small_wants_slot, kNoSlot);
    add_child(large, plan.large, plan.large_search, plan.large_wants_slot, parent.slot);
    tree_.nodes[index].slot = kNoSlot;
    tree_.routes[index] = route;
    if (task_.bounded) bound_children(task_, index, left);
  }

  const Team& team_;
  const Wave& wave_;
  const TreeTask& task_;
  const TreeScratch& tree_;
  TreeState& state_;
};

// After every tree has laid out its step: numbers the wave's work, and returns how much there is.
template <class Team>
SHARDBOOST_HD Load total_load(const Team& team, const Wave& wave) {
  const auto all = team.take_prefix(
      wave.trees, [&](std::uint32_t tree) { return wave.tasks[tree].scratch.state->step; },
      [](const Load&) { return true; },
      [&](std::uint32_t tree, const Load& before) { wave.loads_before[tree] = before; });
  team.once([&] { wave.loads_before[wave.trees] = all.weight; });
  return all.weight;
}

}  // namespace shardboost
