#include "core/tree/leaves.hpp"
#include "cuda/block_team.cuh"
#include "cuda/launch.cuh"

namespace shardboost::cuda {
namespace {

constexpr std::uint32_t kSelectThreads = 512;

__device__ void raise_bid(std::int64_t& word, std::int64_t bid) {
  if (bid > word) atomicMax(reinterpret_cast<long long*>(&word), bid);
}

__global__ void vote(const Wave wave, int pass) {
  follow_earlier_kernels();
  const TreeTask task = wave.tasks[blockIdx.y];
  if (!has_median_leaves(task.loss.objective)) return;
  const Leaves leaves(wave, blockIdx.y);
  grid_stride(wave.table.training_rows, [&](RowIndex row) {
    vote_for_median(
        wave, task, leaves, row, pass,
        [](std::int64_t& word, std::int64_t amount) { atomic_add(word, amount); },
        [](std::int64_t& word, std::int64_t bid) { raise_bid(word, bid); });
  });
}

__global__ void narrow(const Wave wave, int pass) {
  for_each_node(wave, [&](std::uint32_t node) { narrow_median(wave, node, pass); });
}

// A tree's rows, leaf by leaf. Growth has no more need of the arrays that hold them.
struct Voters {
  double* residuals;
  std::int64_t* weights;

  __device__ explicit Voters(const TreeScratch& tree)
      : residuals(reinterpret_cast<double*>(tree.listed_pairs)),
        weights(reinterpret_cast<std::int64_t*>(tree.pairs)) {}

  // It starts at 0, and has a cache line to itself.
  static __device__ RowIndex& count_of(const Wave& wave, std::size_t leaf) {
    return reinterpret_cast<RowIndex&>(wave.digit_weights[leaf * MedianSearch::kDigitValues]);
  }
};

// blockIdx.x is the tree.
__global__ void __launch_bounds__(BlockTeam::kSize) lay_out_voters(const Wave wave) {
  follow_earlier_kernels();
  const Leaves leaves(wave, blockIdx.x);
  Segment* segments = wave.tasks[blockIdx.x].scratch.segments;
  BlockTeam().take_prefix(
      leaves.nodes,
      [&](NodeIndex node) {
        const GrownNode& own = leaves.grown[node];
        return static_cast<RowIndex>(own.left == 0 && own.leaf == node ? own.rows : 0);
      },
      [](RowIndex) { return true; },
      [&](NodeIndex node, RowIndex before) { segments[node].anchor = before; });
}

__global__ void list_voters(const Wave wave) {
  follow_earlier_kernels();
  const TreeTask task = wave.tasks[blockIdx.y];
  if (!has_median_leaves(task.loss.objective)) return;
  const Leaves leaves(wave, blockIdx.y);
  const Voters voters(task.scratch);
  grid_stride(wave.table.training_rows, [&](RowIndex row) {
    const std::uint32_t position = task.scratch.positions[row];
    if (!in_bag(position)) return;
    const NodeIndex leaf = leaves.grown[position].leaf;
    const double residual = median_residual(task, row);
    const std::int64_t weight = median_weight(wave.table, task, row);
    const RowIndex place =
        task.scratch.segments[leaf].anchor + atomicAdd(&Voters::count_of(wave, leaves.first_node + leaf), 1);
    voters.residuals[place] = residual;
    voters.weights[place] = weight;
  });
}

// Adds up a pass's votes among a thread's places, which are kSelectThreads apart. Returns the range of those
// that voted, since the others have no vote on later digits either.
__device__ RowRange cast_votes(const Voters& voters, RowRange places, const MedianSearch& search, int pass,
                               std::int64_t* digit_weights) {
  constexpr RowIndex kInFlight = 4;
  RowRange voted{places.end, 0};
  int run_digit = 0;  // a run of one digit is added at once, since ties would queue
  std::int64_t run_weight = 0;
  for (RowIndex first = places.begin; first < places.end; first += kInFlight * kSelectThreads) {
    double residuals[kInFlight];
    std::int64_t weights[kInFlight];
#pragma unroll
    for (RowIndex i = 0; i < kInFlight; ++i) {
      const RowIndex place = lesser(first + i * kSelectThreads, places.end - 1);
      residuals[i] = voters.residuals[place];
      weights[i] = voters.weights[place];
    }
#pragma unroll
    for (RowIndex i = 0; i < kInFlight; ++i) {
      const RowIndex place = first + i * kSelectThreads;
      const int digit = search.digit_of(residuals[i], pass);
      if (place >= places.end || digit < 0) continue;
      voted = {lesser(voted.begin, place), place + 1};
      if (digit != run_digit) shared_add(digit_weights[run_digit], run_weight), run_weight = 0;
      run_digit = digit;
      run_weight += weights[i];
    }
  }
  shared_add(digit_weights[run_digit], run_weight);
  return voted;
}

// Between all the block's threads.
__device__ bool is_one_place(RowRange own) {
  return __syncthreads_count(own.begin < own.end) == 1 && __syncthreads_or(own.begin + 1 == own.end) != 0;
}

// A block makes all the passes of a leaf.
__global__ void __launch_bounds__(kSelectThreads, 2) select_medians(const Wave wave) {
  __shared__ std::int64_t digit_weights[MedianSearch::kDigitValues];
  __shared__ cub::Uninitialized<MedianSearch> shared_search;
  MedianSearch& search = shared_search.Alias();
  const TeamOf<kSelectThreads> team;
  if (threadIdx.x < MedianSearch::kDigitValues) digit_weights[threadIdx.x] = 0;
  follow_earlier_kernels();
  const TreeTask& task = wave.tasks[blockIdx.y];
  const Leaves leaves(wave, blockIdx.y);
  const Voters voters(task.scratch);
  const double share = median_share(task);
  for (NodeIndex node = blockIdx.x; node < leaves.nodes; node += gridDim.x) {
    const Segment segment{task.scratch.segments[node].anchor,
                          Voters::count_of(wave, leaves.first_node + node)};
    if (segment.size == 0) continue;
    team.once([&] { search = {}; });
    const RowRange all{segment.anchor + threadIdx.x, segment.anchor + segment.size};
    RowRange places = all;
    for (int pass = 0; pass < MedianSearch::kPasses; ++pass) {
      if (pass > 0 && is_one_place(places)) {
        if (places.begin < places.end)
          search.settle(voters.residuals[places.begin], voters.weights[places.begin]);
        __syncthreads();
        break;
      }
      places = cast_votes(voters, places, MedianSearch(search), pass, digit_weights);
      team.once([&] { search.narrow(digit_weights, pass, share); });
    }
    if (threadIdx.x == 0) wave.medians[leaves.first_node + node] = search;
    std::int64_t bid = MedianSearch::kNoSuccessor;
    for (RowIndex place = all.begin; search.needed == 0 && place < all.end; place += kSelectThreads)
      bid = greater(bid, search.successor_bid(voters.residuals[place]));
    bid = warp_max(bid);
    if (lane_index() == 0 && bid != MedianSearch::kNoSuccessor)
      raise_bid(wave.successor_bids[leaves.first_node + node], bid);
  }
}

}  // namespace

bool CudaBackend::find_medians(const Wave& wave, std::uint32_t nodes) {
  // With more, one block could take longer over a large leaf than all of them do over all rows.
  constexpr RowIndex kMostRowsPerTree = 1 << 18;
  if (!stream_.is_alone() || growth_ == Growth::stepwise ||
      wave.table.training_rows / wave.trees > kMostRowsPerTree)
    return false;
  launch_early<lay_out_voters>(stream_, {wave.trees, BlockTeam::kSize}, wave);
  launch_early<list_voters>(stream_, {grid_for(wave.table.training_rows, wave.trees)}, wave);
  launch_early<select_medians>(
      stream_,
      {grid_for(divide_up(nodes, 2 * wave.trees) * std::size_t{kThreads}, wave.trees), kSelectThreads}, wave);
  return true;
}

void CudaBackend::vote_for_medians(const Wave& wave, int pass) {
  launch_early<vote>(stream_, {grid_for(wave.table.training_rows, wave.trees)}, wave, pass);
}

void CudaBackend::narrow_medians(const Wave& wave, std::uint32_t nodes, int pass) {
  // A thread's reads are not coalesced, so small blocks spread them over more processors.
  launch_early<narrow>(stream_, {divide_up(nodes, kWarpSize), kWarpSize}, wave, pass);
}

}  // namespace shardboost::cuda
