#include <type_traits>

#include "core/tree/node_search.hpp"
#include "cuda/launch.cuh"

// A warp searches a small node's group of features. Each lane sorts the rows by its own feature, and tries
// the splits between them in turn.
namespace shardboost::cuda {
namespace {

constexpr std::uint32_t kRunRows = kWarpSize;
constexpr std::uint32_t kRuns = CudaBackend::kSmallRows / kRunRows;
constexpr std::uint32_t kRowsInFlight = 8;
constexpr std::uint32_t kMostResidentBlocks = 16;  // on sm_75
// A key is a row's bin, and below it the row's place in the node.
constexpr std::uint32_t kPlaceBits = 8;
constexpr std::uint32_t kPlaceMask = (1U << kPlaceBits) - 1;
static_assert(kRuns * (kRunRows + 1) <= kPlaceMask && kRuns * kPlaceBits <= 32);

__device__ __forceinline__ void put_in_order(std::uint32_t& low, std::uint32_t& high) {
  const std::uint32_t least = lesser(low, high);
  high = greater(low, high);
  low = least;
}

// A bitonic network, which stops once the first `count` keys are sorted. None of the rest may be lower.
template <std::uint32_t kCount>
__device__ __forceinline__ void sort_keys(std::uint32_t (&keys)[kCount], std::uint32_t count) {
#pragma unroll
  for (std::uint32_t sorted = 1; sorted < kCount; sorted *= 2) {
    if (sorted >= count) return;
#pragma unroll
    for (std::uint32_t distance = kCount / 2; distance > 0; distance /= 2) {
#pragma unroll
      for (std::uint32_t i = 0; i < kCount; ++i) {
        const std::uint32_t other = i ^ (distance == sorted ? 2 * sorted - 1 : distance);
        if (distance <= sorted && i < other) put_in_order(keys[i], keys[other]);
      }
    }
  }
}

// A lane's keys, from the lowest up. Runs are sorted in registers, and merged as they are read.
template <class Bin>
class SortedKeys {
 public:
  // The whole warp must call it.
  __device__ SortedKeys(const DenseTable& table, const SmallNodeSearch& item, std::uint32_t feature) {
    const Bin* bins = static_cast<const Bin*>(table.bins) + table.cell(0, feature);
#pragma unroll 1
    for (std::uint32_t run = 0; run * kRunRows < item.count; ++run) store_run(bins, item, run);
#pragma unroll
    for (std::uint32_t run = 0; run < kRuns; ++run) {
      heads_[run] = run * kRunRows < item.count ? stored(start_of(run)) : kEnd;
      cursors_ |= start_of(run) << run * kPlaceBits;
    }
    sort_keys(heads_, kRuns);
  }

  [[nodiscard]] __device__ std::uint32_t front() const { return heads_[0]; }

  __device__ void pop_front() {
    const std::uint32_t shift = (front() & kPlaceMask) / kRunRows * kPlaceBits;
    cursors_ += 1U << shift;
    heads_[0] = stored(cursors_ >> shift & kPlaceMask);
#pragma unroll
    for (std::uint32_t run = 1; run < kRuns; ++run) put_in_order(heads_[run - 1], heads_[run]);
  }

 private:
  using Key = std::conditional_t<sizeof(Bin) == 1, std::uint16_t, std::uint32_t>;
  static constexpr auto kEnd = static_cast<Key>(~0U);  // follows each run

  static __device__ std::uint32_t start_of(std::uint32_t run) { return run * (kRunRows + 1); }

  static __device__ Key& stored(std::uint32_t index) {
    __shared__ Key keys[kRuns * (kRunRows + 1)][kWarpSize];
    return keys[index][threadIdx.x];
  }

  static __device__ void store_run(const Bin* bins, const SmallNodeSearch& item, std::uint32_t run) {
    const std::uint32_t first = run * kRunRows;
    const std::uint32_t count = lesser(item.count - first, kRunRows);
    const RowIndex own_row = item.rows[first + lesser(threadIdx.x, count - 1)];
    // Most runs are short, so this loop goes by their length, and only the next by the registers'.
#pragma unroll 1
    for (std::uint32_t batch = 0; batch < count; batch += kRowsInFlight) {
      std::uint32_t own[kRowsInFlight];
#pragma unroll
      for (std::uint32_t i = 0; i < kRowsInFlight; ++i)
        own[i] = __ldg(bins + std::size_t{__shfl_sync(kWholeWarp, own_row, batch + i)} * kGroupWidth);
#pragma unroll
      for (std::uint32_t i = 0; i < kRowsInFlight; ++i)
        stored(start_of(run) + batch + i) = static_cast<Key>(own[i] << kPlaceBits | (first + batch + i));
    }
    std::uint32_t keys[kRunRows];
#pragma unroll
    for (std::uint32_t i = 0; i < kRunRows; ++i) keys[i] = i < count ? stored(start_of(run) + i) : kEnd;
    sort_keys(keys, count);
#pragma unroll
    for (std::uint32_t i = 0; i < kRunRows; ++i) stored(start_of(run) + i) = static_cast<Key>(keys[i]);
    stored(start_of(run) + kRunRows) = kEnd;
  }

  std::uint32_t heads_[kRuns];  // the runs' lowest keys that are left, in order
  std::uint32_t cursors_ = 0;   // where each run's is stored
};

// Spares the lanes the division for splits that another lane has beaten. The whole warp must call it.
__device__ void share_bar(SplitSearch& search) {
  search.raise_bar(bits_as<float>(warp_max(bits_as<std::uint32_t>(__double2float_rd(search.best().gain)))));
}

template <class Bin, bool kBounded>
__global__ void __launch_bounds__(kWarpSize, kMostResidentBlocks) search_rows(const Wave wave) {
  constexpr RowIndex kRowsBetweenBars = 4;
  __shared__ longlong2 pairs[CudaBackend::kSmallRows];
  follow_earlier_kernels();
  const SmallNodeSearch item(wave, blockIdx.x);
  const TreeTask& task = *item.task;
  const std::uint32_t feature = item.group * kGroupWidth + threadIdx.x;
  for (RowIndex i = threadIdx.x; i < item.count; i += kWarpSize) {
    const Sums sums = sums_of(item.pairs[i]);
    pairs[i] = {sums.gradient, sums.hessian};
  }
  SortedKeys<Bin> keys(wave.table.dense, item, feature);
  __syncwarp();

  SplitSearch search(task.scratch.state->limits, item.own.node->sums,
                     kBounded ? item.own.guard(task) : Guard{});
  const bool may_use = item.own.may_use(task, feature);
  const bool draws = kBounded && may_use && task.extra_trees;
  const std::uint32_t drawn = draws ? task.drawn_bin(feature, item.own.node->path) : 0;
  Sums below;
  Sums missing;
  for (RowIndex i = 1; i <= item.count; ++i) {
    if (i % kRowsBetweenBars == 2) share_bar(search);
    const std::uint32_t bin = keys.front() >> kPlaceBits;
    const longlong2 pair = pairs[keys.front() & kPlaceMask];
    keys.pop_front();
    below += {pair.x, pair.y, 1};
    if (bin == kMissingBin) {
      missing = missing + below;
      below = {};
    }
    const std::uint32_t next_bin = i < item.count ? keys.front() >> kPlaceBits : kNoBin;
    const std::uint32_t threshold = draws ? drawn : bin;
    if (may_use && threshold != kMissingBin && bin <= threshold && threshold < next_bin)
      search.consider(feature, task.threshold_bin(threshold, next_bin), below, missing);
  }
  if (threadIdx.x == best_lane(search.best().gain, 0))
    wave.proposal(task.scratch, item.own.index, item.group) = search.best();
}

template <class Bin>
void launch_for_bins(const Stream& stream, const Shape& shape, const Wave& wave) {
  if (wave.bounded) return launch_early<search_rows<Bin, true>>(stream, shape, wave);
  launch_early<search_rows<Bin, false>>(stream, shape, wave);
}

}  // namespace

void CudaBackend::search_small_nodes(const Wave& wave, const Load& load) {
  const Shape shape{load.small_nodes * wave.table.dense.groups(), kWarpSize};
  if (wave.table.dense.two_byte) return launch_for_bins<std::uint16_t>(stream_, shape, wave);
  launch_for_bins<std::uint8_t>(stream_, shape, wave);
}

}  // namespace shardboost::cuda
