#include <algorithm>

#include "core/tree/build_share.hpp"
#include "core/tree/level_search.hpp"
#include "cuda/block_team.cuh"
#include "cuda/launch.cuh"

// The bins of all categorical features lie end to end, and a block adds into a window on them in shared
// memory.
namespace shardboost::cuda {
namespace {

constexpr std::uint32_t kLevelThreads = 1024;
constexpr std::uint32_t kLevelRowsInFlight = 4;
using LevelTeam = TeamOf<256>;

extern __shared__ int level_tile[];

class LevelAdder {
 public:
  __device__ LevelAdder(const Wave& wave, const BuildPiece& piece, std::uint32_t window_bins)
      : table_(wave.table),
        piece_(piece),
        planes_(wave.planes),
        first_bin_(piece.group * window_bins),
        bins_(lesser(window_bins, table_.levels.cells - first_bin_)),
        histogram_(wave.part(piece.histogram, wave.table.levels) + std::size_t{first_bin_} * planes_) {}

  __device__ void add() const {
    const auto columns_starting_by = [&](std::uint32_t bin) {
      return count_leading(table_.levels.count,
                           [&](std::uint32_t i) { return table_.levels.columns[i].first_bin <= bin; });
    };
    const std::uint32_t first = columns_starting_by(first_bin_) - 1;
    const std::uint32_t end = columns_starting_by(first_bin_ + bins_ - 1);
    // Emptying the tile only pays if its cells are hit more than once.
    const bool tiled = std::size_t{piece_.end - piece_.first} * (end - first) > bins_;
    for (std::uint32_t column = first; column < end; column += kLevelThreads)
      add_columns(column, lesser(end - column, kLevelThreads), tiled);
    if (!tiled) return;
    __syncthreads();
    for (std::uint32_t word = threadIdx.x; word < bins_ * planes_; word += kLevelThreads) {
      if (level_tile[word] != 0) atomic_add(histogram_[word], level_tile[word]);
      level_tile[word] = 0;
    }
    __syncthreads();
  }

 private:
  // Neighbouring threads take a row's columns, so that few of a warp's lanes can want the same word.
  __device__ void add_columns(std::uint32_t first, std::uint32_t count, bool tiled) const {
    const std::uint32_t stride = kLevelThreads / count;
    if (threadIdx.x >= stride * count) return;
    const std::uint32_t column = first + threadIdx.x % count;
    const std::uint32_t shift = table_.levels.columns[column].first_bin - first_bin_;
    for (RowIndex base = piece_.first + threadIdx.x / count; base < piece_.end;
         base += kLevelRowsInFlight * stride) {
      RowIndex rows[kLevelRowsInFlight];
      QuantizedPair pairs[kLevelRowsInFlight];
      std::uint32_t bins[kLevelRowsInFlight];
#pragma unroll
      for (std::uint32_t k = 0; k < kLevelRowsInFlight; ++k) {
        const RowIndex i = lesser(base + k * stride, piece_.end - 1);
        rows[k] = piece_.rows != nullptr ? piece_.rows[i] : i;
        pairs[k] = piece_.pairs[i];
      }
#pragma unroll
      for (std::uint32_t k = 0; k < kLevelRowsInFlight; ++k)
        bins[k] = shift + table_.levels.bin(rows[k], column);
#pragma unroll
      for (std::uint32_t k = 0; k < kLevelRowsInFlight; ++k) {
        if (base + k * stride >= piece_.end || !pairs[k].in_bag() || bins[k] >= bins_) continue;
        const std::uint32_t cell = bins[k] * planes_;
        if (tiled && pairs[k].narrow()) {
          add_to_tile(cell, pairs[k]);
        } else {
          add_row_to_cell(histogram_ + cell, planes_, pairs[k], 1);
        }
      }
    }
  }

  __device__ void add_to_tile(std::uint32_t cell, QuantizedPair pair) const {
    add_with_carry(cell + kGradientPlane, static_cast<int>(pair.gradient));
    atomicAdd(level_tile + cell + kRowsPlane, 1);
    if (planes_ > kHessianPlane) add_with_carry(cell + kHessianPlane, static_cast<int>(pair.hessian));
  }

  // What a word loses by wrapping around goes straight to the histogram.
  __device__ void add_with_carry(std::uint32_t word, int amount) const {
    const std::int64_t exact = std::int64_t{atomicAdd(level_tile + word, amount)} + amount;
    if (exact != static_cast<int>(exact)) atomic_add(histogram_[word], exact - static_cast<int>(exact));
  }

  const BinnedTable& table_;
  const BuildPiece& piece_;
  std::uint32_t planes_;
  std::uint32_t first_bin_;  // of the window
  std::uint32_t bins_;
  std::int64_t* histogram_;  // the window's part
};

__global__ void __launch_bounds__(kLevelThreads, 1) add_levels(const Wave wave, std::uint32_t window_bins) {
  for (std::uint32_t word = threadIdx.x; word < window_bins * wave.planes; word += kLevelThreads)
    level_tile[word] = 0;
  __syncthreads();
  follow_earlier_kernels();
  for_each_piece(wave, blockIdx.x, gridDim.x,
                 [&](const BuildPiece& piece) { LevelAdder(wave, piece, window_bins).add(); },
                 {.windows = divide_up(wave.table.levels.cells, window_bins)});
}

__global__ void subtract_levels(const Wave wave) {
  follow_earlier_kernels();
  const LevelHistograms item(wave, blockIdx.x);
  for (std::size_t word = blockIdx.y * blockDim.x + threadIdx.x; word < item.words;
       word += gridDim.y * blockDim.x)
    item.keep_and_subtract(word);
}

// One block takes the built node, and another its sibling.
__global__ void __launch_bounds__(LevelTeam::kSize, 3) propose_levels(const Wave wave) {
  __shared__ LevelScratch scratch;
  follow_earlier_kernels();
  const LevelHistograms item(wave, blockIdx.x / 2);
  const bool of_sibling = blockIdx.x % 2 == 1;
  const LevelTeam team;
  LevelSearch(team, wave, item, of_sibling, scratch).propose();
  if (!of_sibling) team.for_each(item.words, [&](std::uint32_t word) { item.built[word] = 0; });
}

}  // namespace

void CudaBackend::build_levels(const Wave& wave, const Load& load) {
  const std::size_t bin_bytes = wave.planes * sizeof(int);
  const auto windows = divide_up<std::uint32_t>(wave.table.levels.cells, shared_bytes_per_block_ / bin_bytes);
  const std::uint32_t window_bins = divide_up(wave.table.levels.cells, windows);
  const auto blocks =
      std::min<std::int64_t>(processors_, divide_up(load.cost * windows, wave.limits.build_overhead));
  launch_early<add_levels>(stream_,
                           {static_cast<std::uint32_t>(blocks), kLevelThreads, window_bins * bin_bytes}, wave,
                           window_bins);
}

void CudaBackend::search_levels(const Wave& wave, const Load& load) {
  constexpr std::uint32_t kMostBlocksPerItem = 16;
  const std::uint32_t items = load.builds * wave.table.levels.count;
  const std::uint32_t blocks = clamped(8 * processors_ / items, 1U, kMostBlocksPerItem);
  launch_early<subtract_levels>(stream_, {{items, blocks}}, wave);
  launch_early<propose_levels>(stream_, {2 * items, LevelTeam::kSize}, wave);
}

}  // namespace shardboost::cuda
