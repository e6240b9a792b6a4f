#pragma once

#include <cstddef>
#include <cstdint>

#include "core/binned_table.hpp"
#include "core/exact_sum.hpp"
#include "core/objective.hpp"

namespace shardboost {

// One metric of one job, over the rows that it holds out.
struct ScoreTask {
  Metric metric = Metric::rmse;
  Objective objective = Objective::l2;
  std::uint32_t outputs = 1;
  double weight_scale = 1;
  const Role* roles = nullptr;
  const double* margins = nullptr;  // [output][row]
};

// No earlier row is held out.
SHARDBOOST_HD RowIndex first_scored_row(const BinnedTable& table, const ScoreTask& task) {
  return task.roles == nullptr ? table.training_rows : 0;
}

// A row's share of a metric that is a weighted mean: every one but AUC.
SHARDBOOST_HD double weighted_loss(const BinnedTable& table, const ScoreTask& task, RowIndex row) {
  const Margins margins{task.margins + row, table.rows, task.outputs};
  const double label = table.labels[row];
  double loss = 0;
  if (task.metric == Metric::error) {
    loss = predicted_class(margins) == label ? 0 : 1;
  } else if (task.metric != Metric::logloss) {
    const double error = predicted_value(task.objective, margins[0]) - label;
    loss = task.metric == Metric::mae ? magnitude(error) : error * error;
  } else if (task.objective == Objective::multiclass) {
    loss = log_sum_exp(margins) - margins[static_cast<std::uint32_t>(label)];
  } else {
    const double against = label == 0 ? margins[0] : -margins[0];
    loss = greater(against, 0.0) + portable_log(1 + portable_exp(-magnitude(against)));
  }
  return loss * table.weight(row);
}

SHARDBOOST_HD void add_loss(const BinnedTable& table, const ScoreTask& task, RowIndex row, ExactSum& sum) {
  if (task.metric == Metric::auc || table.role(task.roles, row) != Role::held_out) return;
  sum.add(weighted_loss(table, task, row));
}

// A held-out row of the positive class.
struct Positive {
  std::uint64_t key = 0;
  std::int64_t weight = 0;
};

// AUC's working memory. Each rank sorts its own negatives, and all ranks' positives pass by them in chunks.
struct AucScratch {
  Positive* positives = nullptr;
  std::uint64_t* negative_keys = nullptr;    // sorted
  std::int64_t* negative_weights = nullptr;  // running totals
  std::uint64_t* unsorted_keys = nullptr;
  std::int64_t* unsorted_weights = nullptr;
  std::uint32_t* counts = nullptr;  // of negatives and of positives, while they are collected
  std::byte* sort_scratch = nullptr;
  std::size_t sort_scratch_bytes = 0;
  RowIndex negatives = 0;
};

// Files a held-out row under its class. `increment` returns a counter's old value.
template <class Increment>
SHARDBOOST_HD void collect_for_auc(const BinnedTable& table, const ScoreTask& task, const AucScratch& auc,
                                   RowIndex row, Increment increment) {
  if (table.role(task.roles, row) != Role::held_out) return;
  const std::uint64_t key = sort_key(task.margins[row]);
  const std::int64_t weight = integer_weight(table.weight(row), task.weight_scale);
  if (table.labels[row] != 0) {
    auc.positives[increment(auc.counts[1])] = {key, weight};
  } else {
    const RowIndex place = increment(auc.counts[0]);
    auc.unsorted_keys[place] = key;
    auc.unsorted_weights[place] = weight;
  }
}

// Adds twice the weight of the pairs that `positive` wins against this rank's negatives; a tie is half a win.
SHARDBOOST_HD void add_wins(const AucScratch& auc, const Positive& positive, ExactSum& wins) {
  const auto weight_of_first = [&](RowIndex count) {
    return count == 0 ? 0 : auc.negative_weights[count - 1];
  };
  const auto below =
      count_leading(auc.negatives, [&](RowIndex i) { return auc.negative_keys[i] < positive.key; });
  const bool tied = below < auc.negatives && auc.negative_keys[below] == positive.key;
  const RowIndex not_above =
      tied ? count_leading(auc.negatives, [&](RowIndex i) { return auc.negative_keys[i] <= positive.key; })
           : below;
  wins.add_product(positive.weight, weight_of_first(below) + weight_of_first(not_above));
}

}  // namespace shardboost
