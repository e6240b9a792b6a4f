#include "cuda/resident/plan.hpp"

#include <algorithm>

namespace shardboost::cuda::resident {
namespace {

constexpr RowIndex kDirectRowsPerCell = 2;

TreeMemory take_tree_memory(Arena& arena, const Capacity& capacity, const Scratch& scratch) {
  const std::size_t proposals = std::size_t{scratch.new_nodes} * scratch.slice_count;
  return {.slice_count = arena.take<std::uint32_t>(1, {}),
          .slices = arena.take<ColumnSlice>(scratch.slice_count, {}),
          .gathered = arena.take<std::uint64_t>(scratch.gathered_slices * capacity.rows, {}),
          .priorities = arena.take<Priority>(capacity.best_first_splits, {}),
          .partitions = arena.take<Partition>(scratch.new_nodes / 2, {}),
          .first_tiles = arena.take<std::uint32_t>(scratch.new_nodes / 2, {}),
          .builds = arena.take<NodeBuild>(scratch.new_nodes, {}),
          .first_pieces = arena.take<std::uint32_t>(scratch.new_nodes, {}),
          .proposals = arena.take<Split>(proposals, {}),
          .proposed_levels = arena.take<std::uint16_t>(proposals * capacity.set_room, {}),
          .slots = arena.take<std::int64_t>(scratch.slots * scratch.slot_words, {})};
}

std::uint32_t byte_slices(const Scratch& scratch) {
  return scratch.first_of_kind[static_cast<std::size_t>(ColumnKind::many_levels)];
}

// A node's rows lie far apart, and device memory is read a sector at a time. So in a table that the cache
// does not hold, the slices that fill a sector lie side by side, and their workers fetch it only once.
std::uint32_t stride_of(const Scratch& scratch, const Capacity& capacity) {
  constexpr std::size_t kCachedBytes = 24 << 20;
  constexpr std::uint32_t kSlicesPerSector = 4;
  const std::uint32_t slices = byte_slices(scratch);
  return capacity.rows * slices * kSliceColumns <= kCachedBytes ? 1 : std::min(slices, kSlicesPerSector);
}

}  // namespace

bool can_grow(const Capacity& capacity, std::uint32_t device_workers) {
  std::size_t longest_run = 0;
  for (const LevelColumn& category : capacity.categories)
    longest_run = std::max(longest_run, std::min<std::size_t>(capacity.set_room, (category.bins + 1) / 2));
  return capacity.bin_bytes == 1 && device_workers != 0 && capacity.trees <= kMostTrees &&
         capacity.best_first_splits <= kMostQueued && longest_run <= kLongestRun &&
         make_column_slices(capacity.feature_bins, capacity.categories).size() <= kMostColumnSlices;
}

std::uint32_t useful_workers(const Capacity& capacity, std::uint32_t slices) {
  constexpr std::size_t kMoreThanAnyDeviceHolds = 1 << 16;
  const std::size_t tasks =
      std::max<std::size_t>(capacity.step.new_nodes / 2, capacity.rows / kLeastPieceRows);
  return static_cast<std::uint32_t>(std::min(tasks * slices, kMoreThanAnyDeviceHolds));
}

Layout take_layout(Arena& arena, const Capacity& capacity, std::uint32_t device_workers) {
  const std::vector<ColumnSlice> slices = make_column_slices(capacity.feature_bins, capacity.categories);
  Layout layout;
  Scratch& scratch = layout.scratch;
  scratch.slice_count = slices.size();
  for (std::uint32_t kind = 0; kind < kColumnKinds; ++kind) {
    scratch.first_of_kind[kind] = std::ranges::count_if(
        slices, [&](const ColumnSlice& slice) { return slice.kind < static_cast<ColumnKind>(kind); });
  }
  if (capacity.gathers_columns)
    scratch.gathered_slices = static_cast<std::uint32_t>(byte_slices(scratch) * kGatheredShare);
  scratch.workers =
      std::min<std::size_t>(device_workers, capacity.trees * useful_workers(capacity, scratch.slice_count));
  scratch.new_nodes = capacity.step.new_nodes;
  // Guesses that are dropped take slots too.
  const std::size_t wanted_slots = capacity.step.slots * (capacity.best_first_splits != 0 ? 2 : 1);
  const std::uint32_t most_cells = std::ranges::max(slices, {}, &ColumnSlice::cells).cells();
  scratch.slice_words = most_cells * capacity.planes;
  scratch.direct_rows =
      kDirectRowsPerCell * std::clamp(most_cells, kWorkerThreads, kSliceColumns * kMostSliceBins);
  scratch.slot_words = (std::size_t{slices.back().first_cell} + slices.back().cells()) * capacity.planes;
  const std::size_t affordable =
      2 * capacity.backend_histogram_bytes / capacity.trees / (scratch.slot_words * sizeof(std::int64_t));
  scratch.slots = std::min({wanted_slots, affordable, capacity.rows / scratch.direct_rows});

  const std::size_t accumulators = std::size_t{scratch.workers} * kAccumulatorsPerWorker;
  const std::size_t start = arena.used();
  auto* signals = arena.take<Signals>(capacity.trees, {});
  scratch.sums = arena.take<std::int64_t>((scratch.workers + accumulators) * scratch.slice_words, {});
  scratch.pieces_done = arena.take<std::uint32_t>(accumulators, {});
  scratch.trees_taken = arena.take<std::uint32_t>(1, {});
  if (signals != nullptr) layout.zeroed = {reinterpret_cast<std::byte*>(signals), arena.used() - start};
  scratch.slices = arena.take<ColumnSlice>(slices.size(), {});
  const std::uint32_t stride = stride_of(scratch, capacity);
  scratch.bytes =
      arena.take<std::uint64_t>(capacity.rows * divide_up(byte_slices(scratch), stride) * stride, {});
  scratch.trees = arena.take<TreeMemory>(capacity.trees, {});
  for (std::size_t tree = 0; tree < capacity.trees; ++tree) {
    layout.trees.push_back(take_tree_memory(arena, capacity, scratch));
    if (signals != nullptr) layout.trees.back().signals = signals + tree;
  }
  return layout;
}

std::vector<ColumnSlice> place_slices(const Scratch& scratch, std::span<const std::uint32_t> feature_bins,
                                      const Capacity& capacity) {
  std::vector<ColumnSlice> slices = make_column_slices(feature_bins, capacity.categories);
  const std::uint32_t stride = stride_of(scratch, capacity);
  for (std::uint32_t slice = 0; slice < byte_slices(scratch); ++slice) {
    slices[slice].bytes = scratch.bytes + (slice - slice % stride) * capacity.rows + slice % stride;
    slices[slice].stride = stride;
  }
  return slices;
}

}  // namespace shardboost::cuda::resident
