#pragma once

#include "core/tree/routing.hpp"
#include "cuda/resident/worker.cuh"

// Moves the rows of a step's expanded nodes to their children's lists. Each warp takes a tile of rows at a
// time and keeps their order, so that neighbours in a list stay neighbours in the table.
namespace shardboost::cuda::resident {

inline constexpr std::uint32_t kTileRowsPerLane = 8;
inline constexpr RowIndex kTileRows = kTileRowsPerLane * kWarpSize;

// As LevelTable::routing_bin(), with the rows' searches of the set in step.
__device__ __forceinline__ void bins_for_levels(std::uint32_t (&levels)[kTileRowsPerLane],
                                                const std::uint16_t* set, std::uint32_t listed) {
  std::uint32_t places[kTileRowsPerLane] = {};
  for (std::uint32_t count = listed; count > 1; count -= count / 2) {
#pragma unroll
    for (std::uint32_t k = 0; k < kTileRowsPerLane; ++k)
      places[k] += set[places[k] + count / 2] <= levels[k] ? count / 2 : 0;
  }
#pragma unroll
  for (std::uint32_t k = 0; k < kTileRowsPerLane; ++k) {
    if (levels[k] != kMissingBin) levels[k] = listed != 0 && set[places[k]] == levels[k] ? 1 : kLastBin;
  }
}

__device__ __forceinline__ void partition_tile(const Wave& wave, const Worker& worker, std::uint32_t tile) {
  const Step& step = worker.step;
  const std::uint32_t index =
      step.tiles == step.partitions ? tile : warp_locate(worker.memory.first_tiles, step.partitions, tile);
  Partition& shared = in_device_memory(worker.memory.partitions)[index];
  const SplitCondition condition = shared.condition;
  const RowIndex end = shared.end;
  const RowIndex first = shared.begin + (tile - shared.first_tile) * kTileRows + lane_index();
  const RowList from(worker.task.scratch, shared.depth);
  const RowList to(worker.task.scratch, shared.depth + 1);
  const bool lists_left = shared.lists_left;
  const bool lists_right = shared.lists_right;
  const bool alone = end - shared.begin <= kTileRows;
  unsigned long long cursors = alone ? shared.cursors : 0;

  // Each loop's loads are independent, so that a lane has all of its rows in flight at once.
  RowIndex rows[kTileRowsPerLane];
  QuantizedPair pairs[kTileRowsPerLane];
  std::uint32_t bins[kTileRowsPerLane];
#pragma unroll
  for (std::uint32_t k = 0; k < kTileRowsPerLane; ++k) {
    const RowIndex place = first + k * kWarpSize;
    rows[k] = place < end ? from.row(place) : 0;
    pairs[k] = place < end ? from.pair(place) : QuantizedPair{0, -1};
  }
  if (condition.kind == SplitKind::threshold) {
    const ByteColumn column = ByteColumn::of(wave.table, condition.feature, false);
#pragma unroll
    for (std::uint32_t k = 0; k < kTileRowsPerLane; ++k) bins[k] = column[rows[k]];
  } else {
    const std::uint32_t column = wave.table.levels.column_of[condition.feature];
#pragma unroll
    for (std::uint32_t k = 0; k < kTileRowsPerLane; ++k)
      bins[k] = __ldg(&wave.table.levels.bin(rows[k], column));
    bins_for_levels(bins, wave.level_set(worker.task.scratch, shared.node), condition.bin);
  }

  unsigned goes_left = 0;  // a bit for each of this lane's rows
  unsigned goes_right = 0;
  std::uint32_t lefts = 0;
  std::uint32_t rights = 0;
#pragma unroll
  for (std::uint32_t k = 0; k < kTileRowsPerLane; ++k) {
    const bool left = pairs[k].in_bag() && condition.goes_left(bins[k]);
    const bool right = pairs[k].in_bag() && !left;
    goes_left |= (left ? 1U : 0U) << k;
    goes_right |= (right ? 1U : 0U) << k;
    lefts += __popc(__ballot_sync(kWholeWarp, left));
    rights += __popc(__ballot_sync(kWholeWarp, right));
  }
  if (!alone) {
    if (lane_index() == 0) {
      cursors = atomicAdd(reinterpret_cast<unsigned long long*>(&shared.cursors),
                          static_cast<unsigned long long>(rights) << 32 | lefts);
    }
    cursors = __shfl_sync(kWholeWarp, cursors, 0);
  }

  auto next_left = static_cast<RowIndex>(cursors);
  auto next_right = static_cast<RowIndex>(cursors >> 32);
#pragma unroll
  for (std::uint32_t k = 0; k < kTileRowsPerLane; ++k) {
    const bool left = (goes_left >> k & 1) != 0;
    const bool right = (goes_right >> k & 1) != 0;
    const unsigned left_lanes = __ballot_sync(kWholeWarp, left);
    const unsigned right_lanes = __ballot_sync(kWholeWarp, right);
    const RowIndex place =
        (left ? next_left : next_right) + __popc((left ? left_lanes : right_lanes) & lower_lanes());
    if ((left && lists_left) || (right && lists_right)) {
      __stcg(to.rows + place, rows[k]);
      __stcg(reinterpret_cast<float2*>(to.pairs + place), bits_as<float2>(pairs[k]));
    }
    next_left += __popc(left_lanes);
    next_right += __popc(right_lanes);
  }
}

__device__ __forceinline__ void partition_rows(const Worker& worker) {
  for (std::uint32_t tile = worker.rank() + warp_index() * worker.team_size; tile < worker.step.tiles;
       tile += kWorkerWarps * worker.team_size) {
    partition_tile(worker.wave, worker, tile);
  }
}

}  // namespace shardboost::cuda::resident
