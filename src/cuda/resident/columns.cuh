#pragma once

#include "cuda/resident/worker.cuh"

// The column blocks of a tree that samples columns. It takes the table's blocks that hold any of its columns,
// unless gathering those into blocks of its own leaves so many fewer that there is room for them.
namespace shardboost::cuda::resident {

SHARDBOOST_HD bool samples_columns(const TreeTask& task) { return task.features.by_tree < task.features.all; }

struct ColumnCounts {
  std::array<std::uint32_t, kColumnKinds> of_kind{};
  std::uint32_t blocks = 0;  // that hold any

  __device__ ColumnCounts operator+(const ColumnCounts& other) const {
    return {{of_kind[0] + other.of_kind[0], of_kind[1] + other.of_kind[1], of_kind[2] + other.of_kind[2]},
            blocks + other.blocks};
  }
};

// By all of a worker's threads.
__device__ __forceinline__ void choose_blocks(const BinnedTable& table, const Scratch& scratch,
                                              const FeatureSample& sample, const TreeMemory& memory) {
  __shared__ std::uint8_t sampled[kMostColumnBlocks];  // a bit for each column
  const std::uint32_t columns = scratch.block_count * kBlockColumns;
  for (std::uint32_t i = threadIdx.x; i - lane_index() < columns; i += kWorkerThreads) {
    const bool has =
        i < columns && sample.tree_has(scratch.blocks[i / kBlockColumns].features[i % kBlockColumns]);
    const unsigned bits = __ballot_sync(kWholeWarp, has) >> lane_index();
    if (i < columns && i % kBlockColumns == 0) sampled[i / kBlockColumns] = bits;
  }

  const WorkerThreads threads;
  const auto for_each_block = [&](auto take) {
    const auto count = [&](std::uint32_t block) {
      const std::uint32_t own = __popc(sampled[block]);
      const std::uint32_t kind = (block >= scratch.first_of_kind[1]) + (block >= scratch.first_of_kind[2]);
      return ColumnCounts{{kind == 0 ? own : 0, kind == 1 ? own : 0, kind == 2 ? own : 0}, own != 0};
    };
    return threads
        .take_prefix(
            scratch.block_count, count, [](const ColumnCounts&) { return true; }, take)
        .weight;
  };
  const ColumnCounts all = for_each_block([](std::uint32_t, const ColumnCounts&) {});
  const std::uint32_t number_blocks = divide_up(all.of_kind[0], kBlockColumns);
  const std::uint32_t byte_blocks = number_blocks + divide_up(all.of_kind[1], kBlockColumns);
  const bool gathers =
      byte_blocks * scratch.first_of_kind[2] <= scratch.gathered_blocks * (all.blocks - all.of_kind[2]);

  if (!gathers) {
    for_each_block([&](std::uint32_t block, const ColumnCounts& before) {
      if (sampled[block] == 0) return;
      ColumnBlock& own = memory.blocks[before.blocks] = scratch.blocks[block];
      for (std::uint32_t column = 0; column < kBlockColumns; ++column) {
        if ((sampled[block] >> column & 1) == 0) own.features[column] = kNoFeature;
      }
    });
    return threads.once([&] { *memory.block_count = all.blocks; });
  }

  threads.for_each(byte_blocks * kBlockColumns, [&](std::uint32_t i) {
    memory.blocks[i / kBlockColumns].features[i % kBlockColumns] = kNoFeature;
  });
  for_each_block([&](std::uint32_t block, const ColumnCounts& before) {
    const ColumnBlock& source = scratch.blocks[block];
    if (source.kind == ColumnKind::many_levels) {
      if (sampled[block] != 0) memory.blocks[byte_blocks + before.of_kind[2]] = source;
      return;
    }
    const bool numbers = source.kind == ColumnKind::numbers;
    std::uint32_t place = numbers ? before.of_kind[0] : before.of_kind[1];
    for (unsigned rest = sampled[block]; rest != 0; rest &= rest - 1, ++place) {
      const std::uint32_t index = (numbers ? 0 : number_blocks) + place / kBlockColumns;
      ColumnBlock& own = memory.blocks[index];
      const std::uint32_t feature = own.features[place % kBlockColumns] = source.features[__ffs(rest) - 1];
      if (place % kBlockColumns != 0) continue;
      own.bytes = memory.gathered + std::size_t{index} * table.rows;
      own.bins = table.feature_bins[feature];
      own.first_cell =
          scratch.blocks[(numbers ? 0 : scratch.first_of_kind[1]) + place / kBlockColumns].first_cell;
      own.kind = source.kind;
      own.stride = 1;
    }
  });
  threads.once([&] { *memory.block_count = byte_blocks + all.of_kind[2]; });
}

}  // namespace shardboost::cuda::resident
