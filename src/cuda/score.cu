#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "core/memory/arena.hpp"
#include "cuda/launch.cuh"

namespace shardboost::cuda {
namespace {

// Each thread's ExactSum costs something to merge, so it should hold several terms.
constexpr RowIndex kTermsPerThread = 16;

// The whole warp must call it. `own` gives the words from `first` to `end`.
template <class Words>
__device__ void merge_into(ExactSum& total, Words own, int first, int end) {
  for (int i = first; i < end; ++i) {
    if (__any_sync(kWholeWarp, own(i) != 0) == 0) continue;
    const std::int64_t word = warp_sum(own(i));
    if (lane_index() == 0) atomic_add(total.words[i], word);
  }
}

__device__ void merge_into(ExactSum& total, const ExactSum& own) {
  merge_into(
      total, [&](int i) { return own.words[i]; }, 0, ExactSum::kWords);
}

// A thread's ExactSum, of which only the few words that its terms reach are ever cleared or read. All of it
// would be more traffic than the rows are.
class ThreadSum {
 public:
  __device__ void add(double term) {
    const auto [first, end] = ExactSum::words_of(term);
    if (term == 0) return;
    if (end_ == 0) first_ = end_ = first;
    while (first_ > first) sum_.Alias().words[--first_] = 0;
    while (end_ < end) sum_.Alias().words[end_++] = 0;
    sum_.Alias().add(term);
  }

  // The whole warp must call it.
  __device__ void add_to(ExactSum& total) {
    const auto word = [&](int i) { return i >= first_ && i < end_ ? sum_.Alias().words[i] : 0; };
    merge_into(total, word, -warp_max(-first_), warp_max(end_));
  }

 private:
  cub::Uninitialized<ExactSum> sum_;
  int first_ = ExactSum::kWords;
  int end_ = 0;
};

// Bounded, so that the longest formulas spill and do not halve the occupancy of all.
__global__ void __launch_bounds__(kThreads, 4)
    add_losses(BinnedTable table, const ScoreTask* tasks, ExactSum* sums) {
  follow_earlier_kernels();
  const ScoreTask task = tasks[blockIdx.y];
  const RowIndex first = first_scored_row(table, task);
  ThreadSum own;
  grid_stride(table.rows - first, [&](RowIndex i) { add_loss(table, task, first + i, own); });
  own.add_to(sums[blockIdx.y]);
}

__global__ void collect_rows(BinnedTable table, ScoreTask task, AucScratch auc) {
  const RowIndex first = first_scored_row(table, task);
  grid_stride(table.rows - first, [&](RowIndex i) {
    collect_for_auc(table, task, auc, first + i,
                    [](std::uint32_t& counter) { return atomicAdd(&counter, 1); });
  });
}

__global__ void count_wins(AucScratch auc, const Positive* positives, RowIndex count, ExactSum* wins) {
  ExactSum own;
  grid_stride(count, [&](RowIndex i) { add_wins(auc, positives[i], own); });
  merge_into(*wins, own);
}

__global__ void find_weights_above(AucScratch auc, const Positive* positives, RowIndex count,
                                   std::int64_t* weights) {
  grid_stride(count, [&](RowIndex i) { weights[i] = weight_above(auc, positives[i]); });
}

__global__ void add_precisions(AucScratch auc, RowIndex count, ExactSum* sum) {
  ExactSum own;
  grid_stride(count, [&](RowIndex i) { add_precision(auc, i, own); });
  merge_into(*sum, own);
}

// With null scratch, CUB only says how much it needs. Returns that.
std::size_t sort_and_accumulate(const AucScratch& auc, cudaStream_t stream) {
  const int count = static_cast<int>(auc.sorted_rows);
  std::size_t sort_bytes = auc.sort_scratch_bytes;
  std::size_t scan_bytes = auc.sort_scratch_bytes;
  check(cub::DeviceRadixSort::SortPairs(auc.sort_scratch, sort_bytes, auc.unsorted_keys, auc.sorted_keys,
                                        auc.unsorted_weights, auc.sorted_weights, count, 0, 64, stream),
        "sorting for AUC");
  check(cub::DeviceScan::InclusiveSum(auc.sort_scratch, scan_bytes, auc.sorted_weights, auc.sorted_weights,
                                      count, stream),
        "summing for AUC");
  return std::max(sort_bytes, scan_bytes);
}

}  // namespace

std::size_t CudaBackend::sort_scratch_bytes(RowIndex rows) const {
  return sort_and_accumulate({.sorted_rows = rows}, stream_.handle());
}

// CUB has kernels for short and for long arrays, and running them is the only way to have them loaded.
void CudaBackend::load_sort_kernels() {
  const auto sort = [&](RowIndex rows, std::byte* memory) {
    Arena arena({memory, Stream::kStagingBytes});
    const std::size_t scratch_bytes = sort_scratch_bytes(rows);
    const AucScratch auc{.sorted_keys = arena.take<std::uint64_t>(rows, "keys"),
                         .sorted_weights = arena.take<std::int64_t>(rows, "weights"),
                         .unsorted_keys = arena.take<std::uint64_t>(rows, "keys"),
                         .unsorted_weights = arena.take<std::int64_t>(rows, "weights"),
                         .sort_scratch = arena.take<std::byte>(scratch_bytes, "scratch"),
                         .sort_scratch_bytes = scratch_bytes,
                         .sorted_rows = rows};
    fill(memory, arena.used() / sizeof(std::uint64_t), 0);
    sort_and_accumulate(auc, stream_.handle());
  };
  for (const RowIndex rows : {RowIndex{2}, RowIndex{1} << 16})
    stream_.feed(
        0, [](std::byte*) {}, [&](std::byte* memory) { sort(rows, memory); });
  wait();
}

void CudaBackend::sum_losses(const BinnedTable& table, const ScoreTask* tasks, std::uint32_t count,
                             ExactSum* sums) {
  constexpr std::uint32_t kMostLists = 65535;
  for (std::uint32_t first = 0; first < count; first += kMostLists) {
    dim3 grid = grid_for(divide_up(table.rows, kTermsPerThread), std::min(count - first, kMostLists));
    grid.x = std::min(grid.x, 2 * processors_);
    launch_early<add_losses>(stream_, {grid}, table, tasks + first, sums + first);
  }
}

void CudaBackend::sort_class(const BinnedTable& table, const ScoreTask& task, const AucScratch& auc) {
  launch<collect_rows>(stream_, {grid_for(table.rows - first_scored_row(table, task))}, table, task, auc);
  if (auc.sorted_rows > 0) sort_and_accumulate(auc, stream_.handle());
}

void CudaBackend::sum_wins(const AucScratch& auc, const Positive* positives, RowIndex count, ExactSum* wins) {
  constexpr RowIndex kSearchesPerThread = 4;
  launch<count_wins>(stream_, {grid_for(divide_up(count, kSearchesPerThread))}, auc, positives, count, wins);
}

void CudaBackend::weigh_above(const AucScratch& auc, const Positive* positives, RowIndex count,
                              std::int64_t* weights) {
  launch<find_weights_above>(stream_, {grid_for(count)}, auc, positives, count, weights);
}

void CudaBackend::sum_precisions(const AucScratch& auc, RowIndex count, ExactSum* sum) {
  launch<add_precisions>(stream_, {grid_for(divide_up(count, kTermsPerThread))}, auc, count, sum);
}

}  // namespace shardboost::cuda
