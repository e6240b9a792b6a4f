#pragma once

#include <cstddef>
#include <cstdint>

#include "core/metric/metric.hpp"

// The areas under the ROC and the precision-recall curve, of one class against the rest. Each rank sorts its
// own negatives, and all ranks' positives pass by them in chunks.
namespace shardboost {

// A held-out row of the positive class.
struct Positive {
  std::uint64_t key = 0;
  std::int64_t weight = 0;
};

struct AucScratch {
  Positive* positives = nullptr;
  std::uint64_t* sorted_keys = nullptr;    // sorted
  std::int64_t* sorted_weights = nullptr;  // running totals
  std::uint64_t* unsorted_keys = nullptr;
  std::int64_t* unsorted_weights = nullptr;
  // By positive, the weight of all ranks' negatives, and of their positives, that score at least as much.
  std::int64_t* false_alarms = nullptr;
  std::int64_t* hits = nullptr;
  std::uint32_t* counts = nullptr;  // of rows to sort and of positives, while they are collected
  std::byte* sort_scratch = nullptr;
  std::size_t sort_scratch_bytes = 0;
  RowIndex sorted_rows = 0;
  bool sorts_positives = false;  // else they are the negatives, and the positives are collected too

  [[nodiscard]] SHARDBOOST_HD std::int64_t weight_of_first(RowIndex count) const {
    return count == 0 ? 0 : sorted_weights[count - 1];
  }
  [[nodiscard]] SHARDBOOST_HD RowIndex sorted_below(std::uint64_t key) const {
    return count_leading(sorted_rows, [&](RowIndex i) { return sorted_keys[i] < key; });
  }
};

// Files a held-out row under its class. `increment` returns a counter's old value.
template <class Increment>
SHARDBOOST_HD void collect_for_auc(const BinnedTable& table, const ScoreTask& task, const AucScratch& auc,
                                   RowIndex row, Increment increment) {
  if (table.role(task.roles, row) != Role::held_out) return;
  const Margins margins{task.margins + row, table.rows, task.outputs};
  const std::uint64_t key =
      sort_key(task.outputs == 1 ? margins[0] : margins[task.positive_class] - task.normalizers[row]);
  const std::int64_t weight = integer_weight(table.weight(row), task.weight_scale);
  const bool positive = task.label(table, row) == task.positive_class;
  if (positive == auc.sorts_positives) {
    const RowIndex place = increment(auc.counts[0]);
    auc.unsorted_keys[place] = key;
    auc.unsorted_weights[place] = weight;
  } else if (positive) {
    auc.positives[increment(auc.counts[1])] = {key, weight};
  }
}

// Adds twice the weight of the pairs that `positive` wins against this rank's sorted rows; a tie is half a
// win.
SHARDBOOST_HD void add_wins(const AucScratch& auc, const Positive& positive, ExactSum& wins) {
  const RowIndex below = auc.sorted_below(positive.key);
  const bool tied = below < auc.sorted_rows && auc.sorted_keys[below] == positive.key;
  const RowIndex not_above = tied ? auc.sorted_below(positive.key + 1) : below;
  wins.add_product(positive.weight, auc.weight_of_first(below) + auc.weight_of_first(not_above));
}

// Of this rank's sorted rows that score at least as much as `positive`.
SHARDBOOST_HD std::int64_t weight_above(const AucScratch& auc, const Positive& positive) {
  return auc.weight_of_first(auc.sorted_rows) - auc.weight_of_first(auc.sorted_below(positive.key));
}

SHARDBOOST_HD void add_precision(const AucScratch& auc, RowIndex positive, ExactSum& sum) {
  const std::int64_t hits = auc.hits[positive];
  sum.add(static_cast<double>(auc.positives[positive].weight) *
          (static_cast<double>(hits) / static_cast<double>(hits + auc.false_alarms[positive])));
}

}  // namespace shardboost
