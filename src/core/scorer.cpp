#include "core/scorer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/parallel.hpp"

namespace shardboost {
namespace {

// Each rank lays its positives into a chunk of zeros, so that the ranks' sum is their concatenation.
void pass_positives_by(Backend& backend, const HeldOut& held_out, const AucScratch& auc, Positive* chunk,
                       std::int64_t chunk_rows, ExactSum* wins) {
  const std::int64_t own_first = held_out.earlier_positives;
  for (std::int64_t first = 0; first < held_out.positives; first += chunk_rows) {
    const std::int64_t count = std::min(chunk_rows, held_out.positives - first);
    const std::int64_t from = std::max(first, own_first);
    const std::int64_t to = std::min(first + count, own_first + held_out.own_positives);
    clear(backend, chunk, count);
    if (from < to)
      backend.copy(chunk + (from - first), auc.positives + (from - own_first),
                   (to - from) * sizeof(Positive));
    sum_over_ranks(backend, chunk, count);
    backend.sum_wins(auc, chunk, count, wins);
  }
}

void count_wins(Backend& backend, const BinnedTable& table, const Capacity& capacity,
                const ScoringMemory& memory, const ScoreOrder& order, ExactSum* wins) {
  AucScratch auc = memory.auc;
  auc.negatives = order.held_out->own_negatives;
  backend.fill(auc.counts, 1, 0);
  backend.sort_negatives(table, order.task, auc);
  if (memory.passing_positives == nullptr)
    return backend.sum_wins(auc, auc.positives, order.held_out->own_positives, wins);
  pass_positives_by(backend, *order.held_out, auc, memory.passing_positives,
                    static_cast<std::int64_t>(capacity.auc_chunk), wins);
}

double metric_value(Metric metric, double sum, const HeldOut& held_out) {
  const double whole = metric == Metric::auc ? 2 * static_cast<double>(held_out.positive_weight) *
                                                   static_cast<double>(held_out.negative_weight)
                                             : held_out.weight;
  if (whole == 0) return std::numeric_limits<double>::quiet_NaN();
  return metric == Metric::rmse ? std::sqrt(sum / whole) : sum / whole;
}

}  // namespace

HeldOut summarize_held_out(const Dataset& data, const Fold* fold) {
  struct Tally {
    ExactSum weight;
    std::array<std::int64_t, 2> rows{};  // negative, positive
    std::array<std::int64_t, 2> integer_weights{};
  };
  const LabeledRows& rows = fold != nullptr ? data.training() : data.validation();
  const double scale = (fold != nullptr ? data.training_weights() : data.validation_weights()).scale;
  Tally all;
  for (const Tally& part : tally_rows(rows.size(), Tally{}, [&](Tally&tally, std::size_t row) {
         if (fold != nullptr && (*fold)[row] != Role::held_out) return;
         const std::size_t side = rows.labels.at(row) != 0 ? 1 : 0;
         tally.weight.add(rows.weight(row));
         ++tally.rows[side];
         tally.integer_weights[side] += integer_weight(rows.weight(row), scale);
       })) {
    all.weight += part.weight;
    for (const std::size_t side : {0, 1}) {
      all.rows[side] += part.rows[side];
      all.integer_weights[side] += part.integer_weights[side];
    }
  }
  Communicator& ranks = data.ranks();
  sum_over_ranks(ranks, &all.weight, 1);
  ranks.allreduce(all.integer_weights, Reduction::sum);
  return {.weight = all.weight.value(),
          .weight_scale = scale,
          .positive_weight = all.integer_weights[1],
          .negative_weight = all.integer_weights[0],
          .positives = reduce_over_ranks(ranks, all.rows[1], Reduction::sum),
          .earlier_positives = sum_over_earlier_ranks(ranks, all.rows)[1],
          .own_positives = static_cast<RowIndex>(all.rows[1]),
          .own_negatives = static_cast<RowIndex>(all.rows[0])};
}

std::vector<double> score(Backend& backend, Communicator& ranks, const BinnedTable& table,
                          const Capacity& capacity, const ScoringMemory& memory,
                          std::span<const ScoreOrder> orders) {
  std::vector<ScoreTask> tasks;
  for (const ScoreOrder& order : orders) tasks.push_back(order.task);
  clear(backend, memory.sums, orders.size());
  if (std::ranges::any_of(tasks, [](const ScoreTask& task) { return task.metric != Metric::auc; })) {
    upload<ScoreTask>(backend, memory.tasks, tasks);
    backend.sum_losses(table, memory.tasks, tasks.size(), memory.sums);
  }
  for (std::size_t i = 0; i < orders.size(); ++i) {
    if (tasks[i].metric == Metric::auc)
      count_wins(backend, table, capacity, memory, orders[i], memory.sums + i);
  }

  std::vector<ExactSum> sums(orders.size());
  backend.download(sums.data(), memory.sums, sums.size() * sizeof(ExactSum));
  sum_over_ranks(ranks, sums.data(), sums.size());
  std::vector<double> values;
  for (std::size_t i = 0; i < orders.size(); ++i) {
    values.push_back(metric_value(tasks[i].metric, sums[i].value(), *orders[i].held_out));
  }
  return values;
}

}  // namespace shardboost
