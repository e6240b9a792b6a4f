#pragma once

#include "cuda/resident/partition.cuh"

namespace shardboost::cuda::resident {

// What the leader keeps from step to step.
struct LeaderState {
  std::uint32_t nodes;
  NodeIndex next_open;   // without a limit on leaves: no earlier node is waiting to be expanded
  std::uint32_t queued;  // with one: the length of the expansion queue
  std::uint32_t slots_taken;
  std::uint32_t most_pieces;  // of a build
  RowIndex piece_rows;        // at most, unless that makes too many
  std::uint32_t caution;      // descendants that each open node is expected to put ahead of the later ones
  std::uint32_t free_nodes;   // new ones that a step has workers for anyway, however unlikely they are
  bool has_spare_workers;
  bool any_waiting;                                 // for a later step
  std::uint16_t parent_places[kWorkerThreads / 2];  // in the queue, by pair of new nodes
};

// What it needs only while it lays out a step, in the place of the tile.
struct QueueScratch {
  Priority queue[kMostQueued];
  NodeIndex old_nodes[kMostQueued];
  NodeIndex nodes[kMostQueued];
  Priority entrants[kWorkerThreads];
  std::uint16_t entry_places[kWorkerThreads];  // in the old queue, before which each entrant goes
};

// The leader's part: it takes in a step's proposals, and chooses the nodes that the next expands. As in
// Frontier, best-first growth expands many at once and drops the wrong guesses.
class Leader {
 public:
  static __device__ LeaderState& state() {
    __shared__ LeaderState own;
    return own;
  }

  __device__ void plant() const {
    threads_.once([&] {
      Node root;
      root.sums = wave_.root_sums[worker_.tree];
      state_.nodes = 1;
      state_.next_open = state_.queued = state_.slots_taken = 0;
      suit_team();
      root.slot = take_slot(root);
      tree_.nodes[0] = root;
      tree_.routes[0] = {};
      tree_.segments[0] = {0, wave_.table.training_rows};
      if (task_.bounded) bound_root(task_);
      worker_.step = {.new_nodes = 1};
      if (!can_split(task_, root.sums.rows, 0)) return;
      worker_.step = worker_.step + load_of_build(wave_.table.training_rows);
      add_build(child_of(root, 0), {}, tree_.segments[0], 0, {});
    });
  }

  __device__ void advance() const {
    do {
      const Step last = worker_.step;
      for (std::uint32_t i = threadIdx.x; best_first() && i < state_.queued; i += kWorkerThreads) {
        queue_.queue[i] = worker_.memory.priorities[i];
        queue_.old_nodes[i] = tree_.expansion_queue[i];
      }
      settle(last);
      if (best_first()) enqueue(last);
      expand_open_nodes();
    } while (!worker_.step.has_builds() && state_.any_waiting);
  }

 private:
  static constexpr NodeIndex kExpanded = 1U << 31;  // marks a node in the queue
  static constexpr std::uint16_t kNoEntry = 0xffff;

  // The children of a node. "Small" and "large" compare their row counts.
  struct Expansion {
    Sums small;
    Sums large;
    bool left_is_small;
    bool builds_small;
    bool builds_large;
    bool subtracts;
    bool builds_twice;  // the small child, so that the two searches go side by side
  };

  [[nodiscard]] __device__ bool best_first() const { return task_.max_splits != 0; }

  __device__ void suit_team() const {
    constexpr std::uint32_t kMostCaution = 8;
    constexpr std::uint32_t kFreeTasksPerWorker = 6;
    constexpr std::uint32_t kMostFreeNodes = 16;
    state_.most_pieces = greater(worker_.team_size / worker_.slice_count, 1U);
    state_.piece_rows = greater(
        divide_up(wave_.table.training_rows, kMostPiecesPerWorker * state_.most_pieces), kLeastPieceRows);
    state_.has_spare_workers = state_.most_pieces * kLeastPieceRows >= wave_.table.training_rows;
    // A wrong guess costs a large team little, and another step as much as it costs a small one.
    state_.caution = greater(kMostCaution / state_.most_pieces, 1U);
    state_.free_nodes =
        clamped(kFreeTasksPerWorker * worker_.team_size / worker_.slice_count, 2U, kMostFreeNodes);
  }

  // Gives each new node the best of its slices' proposals. The fewer nodes there are, the more lanes share
  // one.
  __device__ void settle(const Step& last) const {
    const std::uint32_t slices = worker_.slice_count;
    std::uint32_t lanes = 1;
    while (lanes < kWarpSize && 2 * lanes * last.new_nodes <= kWorkerThreads) lanes *= 2;
    const std::uint32_t lane = threadIdx.x % lanes;
    for (std::uint32_t first = 0; first < last.new_nodes; first += kWorkerThreads / lanes) {
      const std::uint32_t own = first + threadIdx.x / lanes;
      const std::uint32_t i = lesser(own, last.new_nodes - 1);
      Node& node = tree_.nodes[last.first_new + i];
      const Split* proposals = worker_.memory.proposals + std::size_t{i} * slices;
      const std::uint32_t depth = node.depth;
      const bool searched = can_split(task_, node.sums.rows, depth);
      const std::uint64_t path = node.path;

      // A tie goes to a number before a category, and then to the lower feature.
      double most = 0;
      std::uint64_t winner = 0;  // its kind, its feature and its slice
      const auto keep_better = [&](double gain, std::uint64_t key) {
        winner = gain > most || (gain == most && key < winner) ? key : winner;
        most = greater(most, gain);
      };
#pragma unroll 4
      for (std::uint32_t slice = lane; slice < slices; slice += lanes) {
        const SplitCondition condition = proposals[slice].condition;
        const std::uint64_t category = condition.kind == SplitKind::levels ? 1 : 0;
        keep_better(proposals[slice].gain, category << 48 | std::uint64_t{condition.feature} << 16 | slice);
      }
      for (std::uint32_t distance = 1; distance < lanes; distance *= 2)
        keep_better(__shfl_xor_sync(kWholeWarp, most, distance),
                    __shfl_xor_sync(kWholeWarp, winner, distance));

      if (own >= last.new_nodes) continue;
      const bool exists = searched && most > 0;
      if (lane == 0 && best_first())
        queue_.entrants[i] = {exists ? Priority::of_split(most, depth, task_.by_depth) : 0, path};
      if (!exists) continue;
      const auto slice = static_cast<std::uint16_t>(winner);
      const Split best = proposals[slice];
      if (lane == 0) node.split = best;
      if (best.condition.kind != SplitKind::levels) continue;
      const std::uint16_t* from =
          worker_.memory.proposed_levels + (std::size_t{i} * slices + slice) * wave_.set_room;
      std::uint16_t* to = wave_.level_set(tree_, last.first_new + i);
#pragma unroll 8
      for (std::uint32_t k = lane; k < best.condition.bin; k += lanes) to[k] = from[k];
    }
    __syncthreads();
  }

  // The queue is the order in which a serial trainer would split the known nodes. It would take a new one
  // before the first that follows its parent and is weaker, and new ones that meet there by their own
  // priorities.
  __device__ void enqueue(const Step& last) const {
    const std::uint32_t queued = state_.queued;
    for (std::uint32_t i = warp_index(); i < last.new_nodes; i += kWorkerWarps) {
      const Priority own = queue_.entrants[i];
      std::uint32_t place = queued;
      for (std::uint32_t first = queued == 0 ? 0 : state_.parent_places[i / 2] + 1; first < queued;
           first += kWarpSize) {
        const std::uint32_t other = first + lane_index();
        const unsigned weaker = __ballot_sync(kWholeWarp, other < queued && queue_.queue[other] < own);
        if (weaker == 0) continue;
        place = first + __ffs(weaker) - 1;
        break;
      }
      if (lane_index() == 0) queue_.entry_places[i] = own.gain > 0 ? place : kNoEntry;
    }
    __syncthreads();

    const auto put = [&](std::uint32_t place, const Priority& priority, NodeIndex node) {
      if (place < task_.max_splits) {
        worker_.memory.priorities[place] = priority;
        tree_.expansion_queue[place] = queue_.nodes[place] = node;
      } else {  // it never returns, since later nodes only push it further down
        tree_.nodes[node & ~kExpanded].split.gain = 0;
        tree_.routes[node & ~kExpanded].left = 0;
      }
    };
    // From the other end, so that other warps than the entrants' take most of them.
    for (std::uint32_t old = kWorkerThreads - 1 - threadIdx.x; old < queued; old += kWorkerThreads) {
      std::uint32_t place = old;
#pragma unroll 4
      for (std::uint32_t i = 0; i < last.new_nodes; ++i) place += queue_.entry_places[i] <= old ? 1 : 0;
      put(place, queue_.queue[old], queue_.old_nodes[old]);
    }
    const std::uint32_t entry = threadIdx.x < last.new_nodes ? queue_.entry_places[threadIdx.x] : kNoEntry;
    if (entry != kNoEntry) {
      const Priority own = queue_.entrants[threadIdx.x];
      std::uint32_t place = entry;
#pragma unroll 4
      for (std::uint32_t i = 0; i < last.new_nodes; ++i) {
        const std::uint32_t other = queue_.entry_places[i];
        place += (other < entry) | ((other == entry) & (own < queue_.entrants[i])) ? 1 : 0;
      }
      put(place, own, last.first_new + threadIdx.x);
    }
    const std::uint32_t entered = __syncthreads_count(entry != kNoEntry);
    if (threadIdx.x == 0) state_.queued = lesser(queued + entered, task_.max_splits);
    __syncthreads();
  }

  __device__ void expand_open_nodes() const {
    const std::uint32_t nodes = state_.nodes;
    const NodeIndex next_open = state_.next_open;
    std::int64_t most_new_nodes = scratch_.new_nodes;
    if (best_first()) {
      // The first open node in the queue is never a guess.
      const std::int64_t guesses_left = speculative_expansions(task_.max_splits) - nodes / 2;
      most_new_nodes =
          clamped<std::int64_t>(2 * guesses_left, 2, lesser<std::int64_t>(most_new_nodes, kWorkerThreads));
    }
    const auto candidate = [&](std::uint32_t i) { return best_first() ? queue_.nodes[i] : next_open + i; };
    const auto is_open = [&](NodeIndex node) {
      return best_first() ? node < kExpanded : tree_.nodes[node].split.exists();
    };
    const std::uint32_t candidates = best_first() ? state_.queued : nodes - next_open;
    const auto taken = threads_.take_prefix(
        candidates,
        [&](std::uint32_t i) {
          return is_open(candidate(i)) ? load_of_expansion(candidate(i)) : Step{.candidates = 1};
        },
        [&](const Step& load) {
          const bool likely = !best_first() || load.new_nodes <= state_.free_nodes ||
                              load.candidates + state_.caution * (load.new_nodes / 2 - 1) <= task_.max_splits;
          return likely && load.new_nodes <= most_new_nodes;
        },
        [&](std::uint32_t i, const Step& before) {
          if (!is_open(candidate(i))) return;
          expand(candidate(i), nodes + before.new_nodes, before);
          if (!best_first()) return;
          tree_.expansion_queue[i] = candidate(i) | kExpanded;
          state_.parent_places[before.new_nodes / 2] = i;
        });
    threads_.once([&] {
      worker_.step = taken.weight;
      worker_.step.first_new = nodes;
      state_.nodes = nodes + taken.weight.new_nodes;
      state_.next_open = next_open + taken.length;
      state_.any_waiting = taken.length < candidates;
    });
  }

  [[nodiscard]] __device__ Expansion expansion_of(const Node& node) const {
    Expansion plan;
    plan.left_is_small = 2 * node.split.left.rows <= node.sums.rows;
    plan.small = plan.left_is_small ? node.split.left : node.sums - node.split.left;
    plan.large = node.sums - plan.small;
    const bool searches_large = can_split(task_, plan.large.rows, node.depth + 1);
    plan.subtracts = searches_large && node.slot != kNoSlot;
    plan.builds_small = plan.subtracts || can_split(task_, plan.small.rows, node.depth + 1);
    plan.builds_large = searches_large && !plan.subtracts;
    plan.builds_twice = plan.subtracts && state_.has_spare_workers && plan.small.rows < kLeastSharedRows &&
                        can_split(task_, plan.small.rows, node.depth + 1);
    return plan;
  }

  [[nodiscard]] __device__ Step load_of_build(std::int64_t rows) const {
    const auto count = static_cast<RowIndex>(rows);
    if (count <= kShortBuildRows) return {.short_builds = 1};
    const std::uint32_t pieces =
        count < kLeastSharedRows ? 1 : lesser(divide_up(count, state_.piece_rows), state_.most_pieces);
    return {.long_builds = 1, .pieces = pieces, .accumulators = pieces > 1 ? 1U : 0U};
  }

  [[nodiscard]] __device__ Step load_of_expansion(NodeIndex index) const {
    const Expansion plan = expansion_of(tree_.nodes[index]);
    const RowIndex rows = tree_.segments[index].size;
    Step load{.new_nodes = 2, .candidates = 1};
    if (!plan.builds_small && !plan.builds_large) return load;
    load.partitions = 1;
    load.tiles = divide_up(rows, kTileRows);
    if (plan.builds_small) load = load + load_of_build(plan.small.rows);
    if (plan.builds_twice) load = load + load_of_build(plan.small.rows);
    return plan.builds_large ? load + load_of_build(plan.large.rows) : load;
  }

  // Whether a child of the node might be built.
  [[nodiscard]] __device__ bool has_searched_children(const Node& node) const {
    return can_split(task_, node.sums.rows - task_.limits.min_rows, node.depth + 1);
  }

  [[nodiscard]] __device__ bool wants_slot(const Node& node) const {
    return node.sums.rows > scratch_.direct_rows && has_searched_children(node);
  }

  [[nodiscard]] __device__ std::uint32_t take_slot(const Node& node) const {
    if (!wants_slot(node)) return kNoSlot;
    const std::uint32_t slot = atomicAdd(&state_.slots_taken, 1U);
    return slot < scratch_.slots ? slot : kNoSlot;
  }

  [[nodiscard]] __device__ Child child_of(const Node& node, NodeIndex index) const {
    return {node.sums,
            node.path,
            index,
            node.slot,
            can_split(task_, node.sums.rows, node.depth),
            node.slot != kNoSlot && wants_slot(node)};
  }

  // Returns the load with it.
  __device__ Step add_build(const Child& own, const Child& sibling, Segment rows, std::uint32_t depth,
                            const Step& before) const {
    const Step load = load_of_build(rows.size);
    const bool is_long = load.long_builds != 0;
    worker_.memory.builds[is_long ? before.long_builds : scratch_.new_nodes - 1 - before.short_builds] = {
        own,
        sibling,
        rows.anchor,
        rows.anchor + rows.size,
        depth,
        before.pieces,
        is_long ? load.pieces : 1,
        before.accumulators};
    if (is_long) worker_.memory.first_pieces[before.long_builds] = before.pieces;
    return before + load;
  }

  __device__ void expand(NodeIndex index, NodeIndex left, Step before) const {
    const Node parent = tree_.nodes[index];
    const Segment segment = tree_.segments[index];
    const Expansion plan = expansion_of(parent);
    const auto left_rows = static_cast<RowIndex>(parent.split.left.rows);
    const std::uint32_t depth = parent.depth + 1;
    Partition partition{std::uint64_t{segment.anchor + left_rows} << 32 | segment.anchor,
                        parent.split.condition,
                        segment.anchor,
                        segment.anchor + segment.size,
                        index,
                        parent.depth,
                        before.tiles};
    if (plan.builds_small || plan.builds_large) worker_.memory.first_tiles[before.partitions] = before.tiles;

    Child sibling;
#pragma unroll
    for (const bool is_small : {false, true}) {
      const bool is_left = is_small == plan.left_is_small;
      const NodeIndex child = is_left ? left : left + 1;
      const bool built = is_small ? plan.builds_small : plan.builds_large;
      Node node{is_small ? plan.small : plan.large, {}, hash_of(parent.path, child - left), {}, index, depth};
      const Segment rows{segment.anchor + (is_left ? 0 : left_rows), static_cast<RowIndex>(node.sums.rows)};
      if (built) {
        node.slot = take_slot(node);
        if (is_small && plan.builds_twice) {
          before = add_build({}, sibling, rows, depth, before);
          sibling = {};
        }
        before = add_build(child_of(node, child), sibling, rows, depth, before);
      } else if (!is_small && plan.subtracts) {
        node.slot = parent.slot;
        sibling = child_of(node, child);
        if (!sibling.keeps) node.slot = kNoSlot;
      }
      (is_left ? partition.lists_left : partition.lists_right) = built || has_searched_children(node);
      tree_.nodes[child] = node;
      tree_.routes[child] = {};
      tree_.segments[child] = rows;
    }
    if (plan.builds_small || plan.builds_large) worker_.memory.partitions[before.partitions] = partition;
    tree_.routes[index] = {parent.split.condition, left};
    if (task_.bounded) bound_children(task_, index, left);
  }

  WorkerThreads threads_;
  Worker& worker_ = this_worker();
  const Wave& wave_ = worker_.wave;
  const Scratch& scratch_ = worker_.scratch;
  const TreeTask& task_ = worker_.task;
  const TreeScratch& tree_ = task_.scratch;
  LeaderState& state_ = state();
  QueueScratch& queue_ = *in_place_of_tile<QueueScratch>();
};

}  // namespace shardboost::cuda::resident
