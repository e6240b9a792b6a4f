#include <algorithm>

#include "core/objective/lambdarank.hpp"
#include "cuda/launch.cuh"

// A warp takes each short query, in shared memory. A block takes each longer one, in its own part of the
// planned scratch. Both run the same code, whose results do not depend on the size of the team.
namespace shardboost::cuda {
namespace {

constexpr RowIndex kShortQueryRows = 128;
constexpr std::uint32_t kShortQueriesPerBlock = 4;
constexpr std::uint32_t kWarpsPerLongQuery = 8;

// A warp, or else a whole block; see SerialTeam and query.hpp.
template <std::uint32_t kWarps>
struct QueryTeam {
  static constexpr std::uint32_t kSize = kWarps * kWarpSize;

  template <class Work>
  __device__ __forceinline__ void once(Work work) const {
    for_each(1, [&](std::uint32_t) { work(); });
  }

  template <class Work>
  __device__ __forceinline__ void for_each(std::uint32_t count, Work work) const {
    synchronize();
#pragma unroll 1
    for (std::uint32_t i = threadIdx.x % kSize; i < count; i += kSize) work(i);
    synchronize();
  }

  template <class Width, class Work>
  __device__ __forceinline__ void for_each_cell(std::uint32_t lines, Width width_of, Work work) const {
    synchronize();
#pragma unroll 1
    for (std::uint32_t line = threadIdx.x % kSize / kWarpSize; line < lines; line += kWarps) {
      const std::uint32_t width = width_of(line);
#pragma unroll 1
      for (std::uint32_t column = threadIdx.x % kWarpSize; column < width; column += kWarpSize)
        work(line, column);
    }
    synchronize();
  }

  __device__ __forceinline__ void sort(RankedRow* rows, std::uint32_t count) const {
    sort_by_network(*this, rows, count);
  }

  static __device__ std::uint32_t increment(std::uint32_t& counter) { return atomicAdd(&counter, 1); }

  static __device__ __forceinline__ void synchronize() {
    if constexpr (kWarps == 1) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }
};

// What is done to the queries in the first `rows` rows, for each of `count` tasks.
template <class Task>
struct QueryPass {
  BinnedTable table;
  const Task* tasks;
  std::uint32_t count;
  RowIndex rows;
  ExactSum* sums = nullptr;

  // Of kShortQueryRows rows each. A query belongs to the one that holds its first row.
  [[nodiscard]] __host__ __device__ RowIndex chunks() const { return divide_up(rows, kShortQueryRows); }
  [[nodiscard]] __device__ RowRange chunk(RowIndex index) const {
    return {index * kShortQueryRows, lesser((index + 1) * kShortQueryRows, rows)};
  }
};

template <class Team>
__device__ __forceinline__ void take_query(const Team& team, const QueryPass<TreeTask>& pass,
                                           std::uint32_t task, RowRange range, const RankedQuery& query) {
  if (is_ranking(pass.tasks[task].loss.objective))
    store_lambdarank(team, pass.table, pass.tasks[task], range, query);
}

template <class Team>
__device__ __forceinline__ void take_query(const Team& team, const QueryPass<ScoreTask>& pass,
                                           std::uint32_t task, RowRange range, const RankedQuery& query) {
  if (!needs_queries(pass.tasks[task].metric) || range.begin < first_scored_row(pass.table, pass.tasks[task]))
    return;
  score_query(team, pass.table, pass.tasks[task], range, query, [&](double term) {
    ExactSum own;
    own.add(term);
    for (int i = 0; i < ExactSum::kWords; ++i) {
      if (own.words[i] != 0) atomic_add(pass.sums[task].words[i], own.words[i]);
    }
  });
}

template <class Task>
__global__ void __launch_bounds__(kShortQueriesPerBlock* kWarpSize) take_short_queries(QueryPass<Task> pass) {
  __shared__ RankedRow memory[kShortQueriesPerBlock][RankedQuery::bytes(kShortQueryRows) / sizeof(RankedRow)];
  const std::uint32_t warp = threadIdx.x / kWarpSize;
  const RowIndex chunk = blockIdx.x * kShortQueriesPerBlock + warp;
  if (chunk >= pass.chunks()) return;
  for_queries_from(pass.table, pass.chunk(chunk), [&](RowRange range) {
    if (range.end - range.begin > kShortQueryRows) return;
    take_query(QueryTeam<1>{}, pass, blockIdx.y, range, RankedQuery(memory[warp], kShortQueryRows));
  });
}

// Each block has an equal run of all the tasks' chunks. A long query holds the last row of the chunk that it
// starts in.
template <class Task>
__global__ void __launch_bounds__(kWarpsPerLongQuery* kWarpSize)
    take_long_queries(QueryPass<Task> pass, QueryScratch scratch) {
  const RankedQuery query(scratch.data + blockIdx.x * RankedQuery::bytes(scratch.longest), scratch.longest);
  const std::size_t items = std::size_t{pass.count} * pass.chunks();
  for (std::size_t item = items * blockIdx.x / gridDim.x; item < items * (blockIdx.x + 1) / gridDim.x;
       ++item) {
    const RowRange chunk = pass.chunk(item % pass.chunks());
    const RowRange range = pass.table.queries[chunk.end - 1];
    if (range.begin >= chunk.begin && range.end - range.begin > kShortQueryRows)
      take_query(QueryTeam<kWarpsPerLongQuery>{}, pass, item / pass.chunks(), range, query);
  }
}

template <class Task>
void take_queries(const Stream& stream, const QueryPass<Task>& pass, const QueryScratch& scratch) {
  const dim3 blocks(divide_up(pass.chunks(), kShortQueriesPerBlock), pass.count);
  launch<take_short_queries<Task>>(stream, {blocks, kShortQueriesPerBlock * kWarpSize}, pass);
  const auto long_teams = static_cast<std::uint32_t>(scratch.bytes / RankedQuery::bytes(scratch.longest));
  launch<take_long_queries<Task>>(stream, {long_teams, kWarpsPerLongQuery * kWarpSize}, pass, scratch);
}

}  // namespace

std::size_t CudaBackend::query_scratch_bytes(RowIndex longest, std::size_t rows) const {
  constexpr std::size_t kMostBytes = std::size_t{128} << 20;
  if (longest <= kShortQueryRows) return 0;
  const std::size_t each = RankedQuery::bytes(longest);
  return each * std::max<std::size_t>(
                    std::min({rows / longest, kMostBytes / each, std::size_t{4} * processors_}), 1);
}

void CudaBackend::store_ranking_derivatives(const Wave& wave, const QueryScratch& scratch) {
  take_queries<TreeTask>(stream_, {wave.table, wave.tasks, wave.trees, wave.table.training_rows}, scratch);
}

void CudaBackend::sum_query_scores(const BinnedTable& table, const ScoreTask* tasks, std::uint32_t count,
                                   const QueryScratch& scratch, ExactSum* sums) {
  take_queries<ScoreTask>(stream_, {table, tasks, count, table.rows, sums}, scratch);
}

}  // namespace shardboost::cuda
