#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/columns/column_slice.hpp"
#include "core/memory/workspace.hpp"

// The resident kernel grows a wave's trees in one launch. Its thread blocks are called workers, and each tree
// has a team of them, of which the first is the leader. This is what they keep in device memory.
namespace shardboost::cuda::resident {

inline constexpr std::uint32_t kWorkerThreads = 256;
// More would each have too few registers.
inline constexpr std::uint32_t kWorkersPerProcessor = 2;
inline constexpr std::uint32_t kMostTrees = 512;
// Limits that shared memory sets.
inline constexpr std::uint32_t kMostQueued = 1024;
inline constexpr std::uint32_t kLongestRun = 128;
inline constexpr std::uint32_t kMostColumnSlices = 1024;
// Each piece of a build ends by adding its whole tile to device memory, which is not worth it for fewer rows.
inline constexpr RowIndex kLeastPieceRows = 2048;
inline constexpr RowIndex kLeastSharedRows = 2 * kLeastPieceRows;
// Builds of no more rows than this come last in a step, and fill the gaps that the long ones leave.
inline constexpr RowIndex kShortBuildRows = 512;
// A team's accumulators suffice if a worker's share of the root would make no more pieces than this.
inline constexpr std::uint32_t kMostPiecesPerWorker = 4;
inline constexpr std::uint32_t kAccumulatorsPerWorker = kMostPiecesPerWorker;

// The rows of a node that is being expanded, on their way to its children's parts of the other list.
struct alignas(16) Partition {
  std::uint64_t cursors = 0;  // the next places on the left, and above them on the right
  SplitCondition condition;
  RowIndex begin = 0;
  RowIndex end = 0;
  NodeIndex node = 0;
  std::uint32_t depth = 0;
  std::uint32_t first_tile = 0;
  bool lists_left = false;
  bool lists_right = false;
};

// A new node, as the workers that search it see it.
struct Child {
  Sums sums;
  std::uint64_t path = 0;
  NodeIndex index = 0;
  std::uint32_t slot = kNoSlot;  // where its histogram goes, if anywhere
  bool searched = false;
  bool keeps = false;  // whether its children will want it there
};

// A histogram to add up from rows. Each piece of the rows, for each column slice, is one worker's task.
struct alignas(16) NodeBuild {
  Child own;
  Child sibling;  // if it is searched, its slot holds the parent's histogram, less which it is its own
  RowIndex begin = 0;
  RowIndex end = 0;
  std::uint32_t depth = 0;
  std::uint32_t first_piece = 0;
  std::uint32_t pieces = 0;
  std::uint32_t accumulator = 0;  // where several pieces meet
};

// What the leader has laid out. Without builds, the tree is finished.
struct Step {
  std::uint32_t new_nodes = 0;
  std::uint32_t partitions = 0;
  std::uint32_t tiles = 0;  // of the partitions' rows
  std::uint32_t long_builds = 0;
  std::uint32_t short_builds = 0;
  std::uint32_t pieces = 0;  // of the long builds
  std::uint32_t accumulators = 0;
  std::uint32_t candidates = 0;  // nodes that were looked at
  NodeIndex first_new = 0;

  [[nodiscard]] SHARDBOOST_HD bool has_builds() const { return long_builds + short_builds != 0; }

  SHARDBOOST_HD Step operator+(const Step& other) const {
    return {new_nodes + other.new_nodes,       partitions + other.partitions,     tiles + other.tiles,
            long_builds + other.long_builds,   short_builds + other.short_builds, pieces + other.pieces,
            accumulators + other.accumulators, candidates + other.candidates,     first_new};
  }
};

// Each word that workers poll or count in has a cache line to itself.
struct Signals {
  alignas(128) std::uint64_t published = 0;  // the launch and the step that the leader has laid out last
  alignas(16) Step step;
  alignas(128) std::uint32_t arrivals = 0;
  alignas(128) std::uint32_t tasks_taken = 0;
};

// One tree's part of the scratch.
struct TreeMemory {
  Signals* signals = nullptr;
  std::uint32_t* slice_count = nullptr;  // these three serve a tree that samples columns
  ColumnSlice* slices = nullptr;
  std::uint64_t* gathered = nullptr;  // [slice][row]
  Priority* priorities = nullptr;     // of the expansion queue
  Partition* partitions = nullptr;
  std::uint32_t* first_tiles = nullptr;      // by partition
  NodeBuild* builds = nullptr;               // the long ones from the start, and the short ones from the end
  std::uint32_t* first_pieces = nullptr;     // by long build
  Split* proposals = nullptr;                // [new node][slice]
  std::uint16_t* proposed_levels = nullptr;  // likewise
  std::int64_t* slots = nullptr;             // [slot][slice][plane][cell]
};

// Who grows which tree in a launch. Each of the first trees has a team; the workers share out the rest as
// they come free, and grow them alone.
struct Teams {
  std::array<std::uint16_t, kMostTrees> trees{};  // the costliest first
  std::array<std::uint16_t, kMostTrees> ends{};   // of each team's workers
  std::uint32_t count = 0;
};

struct Scratch {
  ColumnSlice* slices = nullptr;  // of the whole table
  std::uint64_t* bytes = nullptr;
  TreeMemory* trees = nullptr;
  // Histograms of one slice, which are zero between tasks: a spare for each worker, then the accumulators.
  std::int64_t* sums = nullptr;
  std::uint32_t* pieces_done = nullptr;  // by accumulator
  std::uint32_t* trees_taken = nullptr;  // of those without a team
  std::uint32_t slice_count = 0;
  std::array<std::uint32_t, kColumnKinds> first_of_kind{};
  std::uint32_t gathered_slices = 0;  // that a tree has room for
  std::uint32_t workers = 0;
  std::uint32_t new_nodes = 0;  // in a step of one tree
  std::uint32_t slots = 0;
  // Adding up both children of a node with no more rows than this is quicker than keeping its histogram.
  RowIndex direct_rows = 0;
  std::size_t slice_words = 0;  // in the largest slice's histogram
  std::size_t slot_words = 0;
};

}  // namespace shardboost::cuda::resident
