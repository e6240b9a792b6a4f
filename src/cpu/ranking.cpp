#include <boost/sort/pdqsort/pdqsort.hpp>

#include "core/objective/lambdarank.hpp"
#include "core/tree/team.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/vectorized.hpp"

namespace shardboost::cpu {
namespace {

// One thread for a query, whose pairs go through its vectors.
struct QueryTeam : SerialTeam {
  [[gnu::noinline]] static void sort(RankedRow* rows, std::uint32_t count) {
    boost::sort::pdqsort_branchless(rows, rows + count);
  }

  template <class Width, class Work>
  static void for_each_cell(std::uint32_t lines, Width width_of, Work work) {
    for (std::uint32_t line = 0; line < lines; ++line) {
      const std::size_t width = width_of(line);
#pragma omp simd
      for (std::size_t column = 0; column < width; ++column) work(line, column);
    }
  }
};

// Calls work(range, room for it) for each query whose first row is among `rows`.
template <class Work>
void for_queries_with_room(const BinnedTable& table, RowRange rows, Work work) {
  std::vector<RankedRow> memory;
  for_queries_from(table, rows, [&](RowRange range) {
    const RowIndex size = range.end - range.begin;
    memory.resize(std::max(memory.size(), RankedQuery::bytes(size) / sizeof(RankedRow)));
    work(range, RankedQuery(memory.data(), size));
  });
}

}  // namespace

void CpuBackend::store_ranking_derivatives(const Wave& wave, const QueryScratch& /*scratch*/) {
  for_ranges_of_each(
      wave.trees, wave.table.training_rows, [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
        const TreeTask& task = wave.tasks[tree];
        if (!is_ranking(task.loss.objective)) return;
        for_queries_with_room(wave.table, {begin, end}, [&](RowRange range, const RankedQuery& query) {
          vectorized([&] { store_lambdarank(QueryTeam{}, wave.table, task, range, query); });
        });
      });
}

void CpuBackend::sum_query_scores(const BinnedTable& table, const ScoreTask* tasks, std::uint32_t count,
                                  const QueryScratch& /*scratch*/, ExactSum* sums) {
  for_ranges_of_each(count, table.rows, [&](std::uint32_t i, RowIndex begin, RowIndex end) {
    if (!needs_queries(tasks[i].metric)) return;
    ExactSum sum;
    for_queries_with_room(table, {std::max(begin, first_scored_row(table, tasks[i])), end},
                          [&](RowRange range, const RankedQuery& query) {
                            score_query(QueryTeam{}, table, tasks[i], range, query,
                                        [&](double term) { sum.add(term); });
                          });
    const std::lock_guard lock(mutex_for(sums + i));
    sums[i] += sum;
  });
}

}  // namespace shardboost::cpu
