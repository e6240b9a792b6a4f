#pragma once

#include "cuda/resident/worker.cuh"

// The column slices of a tree that samples columns. It takes the table's slices that hold any of its columns,
// unless gathering those into slices of its own leaves so many fewer that there is room for them.
namespace shardboost::cuda::resident {

SHARDBOOST_HD bool samples_columns(const TreeTask& task) { return task.features.by_tree < task.features.all; }

struct ColumnCounts {
  std::array<std::uint32_t, kColumnKinds> of_kind{};
  std::uint32_t slices = 0;  // that hold any

  __device__ ColumnCounts operator+(const ColumnCounts& other) const {
    return {{of_kind[0] + other.of_kind[0], of_kind[1] + other.of_kind[1], of_kind[2] + other.of_kind[2]},
            slices + other.slices};
  }
};

// By all of a worker's threads.
__device__ __forceinline__ void choose_slices(const BinnedTable& table, const Scratch& scratch,
                                              const FeatureSample& sample, const TreeMemory& memory) {
  __shared__ std::uint8_t sampled[kMostColumnSlices];  // a bit for each column
  const std::uint32_t columns = scratch.slice_count * kSliceColumns;
  for (std::uint32_t i = threadIdx.x; i - lane_index() < columns; i += kWorkerThreads) {
    const bool has =
        i < columns && sample.tree_has(scratch.slices[i / kSliceColumns].features[i % kSliceColumns]);
    const unsigned bits = __ballot_sync(kWholeWarp, has) >> lane_index();
    if (i < columns && i % kSliceColumns == 0) sampled[i / kSliceColumns] = bits;
  }

  const WorkerThreads threads;
  const auto for_each_slice = [&](auto take) {
    const auto count = [&](std::uint32_t slice) {
      const std::uint32_t own = __popc(sampled[slice]);
      const std::uint32_t kind = (slice >= scratch.first_of_kind[1]) + (slice >= scratch.first_of_kind[2]);
      return ColumnCounts{{kind == 0 ? own : 0, kind == 1 ? own : 0, kind == 2 ? own : 0}, own != 0};
    };
    return threads
        .take_prefix(
            scratch.slice_count, count, [](const ColumnCounts&) { return true; }, take)
        .weight;
  };
  const ColumnCounts all = for_each_slice([](std::uint32_t, const ColumnCounts&) {});
  const std::uint32_t number_slices = divide_up(all.of_kind[0], kSliceColumns);
  const std::uint32_t byte_slices = number_slices + divide_up(all.of_kind[1], kSliceColumns);
  const bool gathers =
      byte_slices * scratch.first_of_kind[2] <= scratch.gathered_slices * (all.slices - all.of_kind[2]);

  if (!gathers) {
    for_each_slice([&](std::uint32_t slice, const ColumnCounts& before) {
      if (sampled[slice] == 0) return;
      ColumnSlice& own = memory.slices[before.slices] = scratch.slices[slice];
      for (std::uint32_t column = 0; column < kSliceColumns; ++column) {
        if ((sampled[slice] >> column & 1) == 0) own.features[column] = kNoFeature;
      }
    });
    return threads.once([&] { *memory.slice_count = all.slices; });
  }

  threads.for_each(byte_slices * kSliceColumns, [&](std::uint32_t i) {
    memory.slices[i / kSliceColumns].features[i % kSliceColumns] = kNoFeature;
  });
  for_each_slice([&](std::uint32_t slice, const ColumnCounts& before) {
    const ColumnSlice& source = scratch.slices[slice];
    if (source.kind == ColumnKind::many_levels) {
      if (sampled[slice] != 0) memory.slices[byte_slices + before.of_kind[2]] = source;
      return;
    }
    const bool numbers = source.kind == ColumnKind::numbers;
    std::uint32_t place = numbers ? before.of_kind[0] : before.of_kind[1];
    for (unsigned rest = sampled[slice]; rest != 0; rest &= rest - 1, ++place) {
      const std::uint32_t index = (numbers ? 0 : number_slices) + place / kSliceColumns;
      ColumnSlice& own = memory.slices[index];
      const std::uint32_t feature = own.features[place % kSliceColumns] = source.features[__ffs(rest) - 1];
      if (place % kSliceColumns != 0) continue;
      own.bytes = memory.gathered + std::size_t{index} * table.rows;
      own.bins = table.feature_bins[feature];
      own.first_cell =
          scratch.slices[(numbers ? 0 : scratch.first_of_kind[1]) + place / kSliceColumns].first_cell;
      own.kind = source.kind;
      own.stride = 1;
    }
  });
  threads.once([&] { *memory.slice_count = byte_slices + all.of_kind[2]; });
}

}  // namespace shardboost::cuda::resident
