#include <array>
#include <boost/sort/pdqsort/pdqsort.hpp>

#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {
namespace {

struct ScoredRow {
  std::uint64_t key;
  std::int64_t weight;
};

}  // namespace

std::size_t CpuBackend::sort_scratch_bytes(RowIndex rows) const { return rows * sizeof(ScoredRow); }

void CpuBackend::sum_losses(const BinnedTable& table, const ScoreTask* tasks, std::uint32_t count,
                            ExactSum* sums) {
  for_ranges_of_each(count, table.rows, [&](std::uint32_t i, RowIndex begin, RowIndex end) {
    // They are listed first, since a branch on a shuffled fold's roles cannot be predicted.
    const BinnedTable own_table = table;
    const ScoreTask task = tasks[i];
    std::array<RowIndex, kRowsPerChunk> held_out;
    std::size_t rows = 0;
    for (RowIndex row = std::max(begin, first_scored_row(own_table, task)); row < end; ++row) {
      held_out[rows] = row;
      rows += own_table.role(task.roles, row) == Role::held_out ? 1 : 0;
    }
    ExactSum sum;
    for (const RowIndex row : std::span(held_out).first(rows)) add_loss(own_table, task, row, sum);
    const std::lock_guard lock(mutex_for(sums + i));
    sums[i] += sum;
  });
}

void CpuBackend::sort_class(const BinnedTable& table, const ScoreTask& task, const AucScratch& auc) {
  for (RowIndex row = first_scored_row(table, task); row < table.rows; ++row) {
    collect_for_auc(table, task, auc, row, [](std::uint32_t& counter) { return counter++; });
  }
  auto* rows = reinterpret_cast<ScoredRow*>(auc.sort_scratch);
  for (RowIndex i = 0; i < auc.sorted_rows; ++i) rows[i] = {auc.unsorted_keys[i], auc.unsorted_weights[i]};
  boost::sort::pdqsort_branchless(rows, rows + auc.sorted_rows,
                                  [](const ScoredRow& a, const ScoredRow& b) { return a.key < b.key; });
  std::int64_t total = 0;
  for (RowIndex i = 0; i < auc.sorted_rows; ++i) {
    auc.sorted_keys[i] = rows[i].key;
    auc.sorted_weights[i] = total += rows[i].weight;
  }
}

void CpuBackend::sum_wins(const AucScratch& auc, const Positive* positives, RowIndex count, ExactSum* wins) {
  for_ranges(count, [&](std::size_t begin, std::size_t end) {
    ExactSum sum;
    for (std::size_t i = begin; i < end; ++i) add_wins(auc, positives[i], sum);
    const std::lock_guard lock(mutex_for(wins));
    *wins += sum;
  });
}

void CpuBackend::weigh_above(const AucScratch& auc, const Positive* positives, RowIndex count,
                             std::int64_t* weights) {
  for_ranges(count, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) weights[i] = weight_above(auc, positives[i]);
  });
}

void CpuBackend::sum_precisions(const AucScratch& auc, RowIndex count, ExactSum* sum) {
  for (RowIndex i = 0; i < count; ++i) add_precision(auc, i, *sum);
}

}  // namespace shardboost::cpu
