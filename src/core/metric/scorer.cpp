#include "core/metric/scorer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <tuple>

#include "core/boosting/trial.hpp"
#include "core/boosting/trial_check.hpp"
#include "core/data/query_ranges.hpp"
#include "core/memory/plan.hpp"
#include "core/objective/base_margins.hpp"
#include "core/params/table.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

constexpr double kNoScore = std::numeric_limits<double>::quiet_NaN();

// Measures one class's area.
class AucScorer {
 public:
  AucScorer(Backend& backend, const BinnedTable& table, const Capacity& capacity, const ScoringMemory& memory,
            const ScoreOrder& order, int worker)
      : backend_(backend),
        table_(table),
        memory_(memory),
        order_(order),
        positives_(order.classes()[order.task.positive_class]),
        chunk_rows_(static_cast<std::int64_t>(capacity.auc_chunk)),
        auc_(memory.aucs[worker]) {}

  void add_to(ExactSum* sum) {
    sort_class(false);
    if (order_.task.metric != Metric::aucpr) {
      return pass_positives_by([&](const Positive* chunk, RowIndex count, const OwnPart&) {
        backend_.sum_wins(auc_, chunk, count, sum);
      });
    }
    weigh_above(auc_.false_alarms);
    sort_class(true);
    weigh_above(auc_.hits);
    backend_.sum_precisions(auc_, positives_.own_rows, sum);
  }

 private:
  // This rank's positives in a chunk.
  struct OwnPart {
    std::int64_t in_chunk;
    std::int64_t among_own;
    std::int64_t count;
  };

  void sort_class(bool positive) {
    RowIndex rows = 0;
    for (const HeldOutClass& each : order_.classes()) rows += each.own_rows;
    auc_.sorted_rows = positive ? positives_.own_rows : rows - positives_.own_rows;
    auc_.sorts_positives = positive;
    backend_.fill(auc_.counts, 1, 0);
    backend_.sort_class(table_, order_.task, auc_);
  }

  // Each rank lays its positives into a chunk of zeros, so that the ranks' sum is their concatenation.
  template <class Work>
  void pass_positives_by(Work work) {
    if (chunk_rows_ == 0) return work(auc_.positives, positives_.own_rows, OwnPart{});
    Positive* chunk = memory_.passing_positives;
    for (std::int64_t first = 0; first < positives_.rows; first += chunk_rows_) {
      const std::int64_t count = std::min(chunk_rows_, positives_.rows - first);
      const std::int64_t from = std::max(first, positives_.earlier_rows);
      const std::int64_t to = std::min(first + count, positives_.earlier_rows + positives_.own_rows);
      const OwnPart own{from - first, from - positives_.earlier_rows, to - from};
      clear(backend_, chunk, count);
      if (own.count > 0)
        backend_.copy(chunk + own.in_chunk, auc_.positives + own.among_own, own.count * sizeof(Positive));
      sum_over_ranks(backend_, chunk, count);
      work(chunk, static_cast<RowIndex>(count), own);
    }
  }

  void weigh_above(std::int64_t* by_positive) {
    pass_positives_by([&](const Positive* chunk, RowIndex count, const OwnPart& own) {
      if (chunk_rows_ == 0) return backend_.weigh_above(auc_, chunk, count, by_positive);
      std::int64_t* weights = memory_.passing_weights;
      backend_.weigh_above(auc_, chunk, count, weights);
      sum_over_ranks(backend_, weights, count);
      if (own.count > 0)
        backend_.copy(by_positive + own.among_own, weights + own.in_chunk, own.count * kWordBytes);
    });
  }

  Backend& backend_;
  const BinnedTable& table_;
  const ScoringMemory& memory_;
  const ScoreOrder& order_;
  const HeldOutClass& positives_;
  std::int64_t chunk_rows_;  // 0 on a lone rank
  AucScratch auc_;
};

// A metric is the mean of these. Each target and quantile is scored alone, and each class for an area or a
// ratio. A ratio's two terms follow one another.
std::vector<ScoreOrder> parts_of(const ScoreOrder& whole, RowIndex rows) {
  const Metric metric = whole.task.metric;
  const bool by_output = whole.by_target || !whole.quantiles.empty() || is_auc(metric) || is_ratio(metric);
  std::vector<ScoreOrder> parts;
  for (std::uint32_t output = 0; output < (by_output ? whole.task.outputs : 1); ++output) {
    ScoreTask& task = parts.emplace_back(whole).task;
    if (whole.by_target) task.label_column = output;
    if (!whole.quantiles.empty()) task.shape = whole.quantiles[output];
    if (whole.by_target || (!whole.quantiles.empty() && task.objective != Objective::quantile)) {
      task.margins += std::size_t{output} * rows;
      task.outputs = 1;
    }
    if (task.outputs > 1) task.positive_class = output;
    if (is_ratio(metric)) parts.emplace_back(ScoreOrder(parts.back())).task.term = 1;
  }
  return parts;
}

// `sums` start with the part's own.
double metric_value(const ScoreOrder& part, const ExactSum* sums) {
  const Metric metric = part.task.metric;
  const HeldOut& held_out = *part.held_out;
  const Pooling pooling = spec_of(metric).pooling;
  double whole = pooling == Pooling::queries ? held_out.query_weight : held_out.weight;
  if (pooling == Pooling::explained) whole = held_out.spreads[part.task.label_column];
  if (pooling == Pooling::ratio) whole = sums[1].value();
  if (pooling == Pooling::area) {
    const std::int64_t positive = part.classes()[part.task.positive_class].weight;
    std::int64_t negative = -positive;
    for (const HeldOutClass& each : part.classes()) negative += each.weight;
    whole = static_cast<double>(positive) * (metric == Metric::aucpr ? 1 : 2 * static_cast<double>(negative));
  }
  if (whole == 0) return kNoScore;
  const double share = sums->value() / whole;
  if (metric == Metric::gini) return 2 * share - 1;
  if (pooling == Pooling::explained) return 1 - share;
  return pooling == Pooling::root_of_mean ? std::sqrt(share) : share;
}

// Collective.
double value_by_time(Backend& backend, const BinnedTable& table, const ScoreOrder& order) {
  const HeldOut& held_out = *order.held_out;
  std::vector<double> margins(table.rows - held_out.first_row);
  backend.download(margins.data(), order.task.margins + held_out.first_row, margins.size() * sizeof(double));
  if (order.task.metric == Metric::cox) return held_out.survival->cox_loss(margins);
  return held_out.survival->concordance(margins, order.task.objective == Objective::cox);
}

}  // namespace

Objective scored_as(Objective objective, const Schema& schema) {
  if (!is_custom(objective)) return objective;
  if (schema.classes.empty()) return Objective::l2;
  return schema.classes.size() > 2 ? Objective::multiclass : Objective::binary;
}

ScoreOrder order_score(Metric metric, const Params& params, const Schema& schema, const HeldOut& held_out) {
  return {{.metric = metric,
           .objective = scored_as(predicted_as(params), schema),
           .outputs = outputs_of(params, schema),
           .shape = real_param(params, spec_of(metric).parameter),
           .weight_scale = held_out.weight_scale,
           .averages_ties = params.rules_version >= 2,
           .has_bounds = is_survival(params.objective) && !schema.targets.empty(),
           .distribution = params.aft_distribution},
          &held_out,
          has_output_per_target(params.objective, schema),
          has_output_per_quantile(params) ? params.quantiles : std::span<const double>()};
}

std::vector<double> score(Backend& backend, Communicator& ranks, const BinnedTable& table,
                          const Capacity& capacity, const ScoringMemory& memory,
                          std::span<const ScoreOrder> orders) {
  std::vector<ScoreOrder> parts;
  std::vector<ScoreTask> tasks;
  std::vector<std::size_t> ends;  // of each order's parts
  for (const ScoreOrder& order : orders) {
    for (const ScoreOrder& part : parts_of(order, table.rows)) tasks.push_back(parts.emplace_back(part).task);
    ends.push_back(parts.size());
  }
  clear(backend, memory.sums, parts.size());
  if (!std::ranges::all_of(tasks, is_auc, &ScoreTask::metric))
    upload<ScoreTask>(backend, memory.tasks, tasks);
  if (std::ranges::any_of(tasks, is_mean_of_rows, &ScoreTask::metric))
    backend.sum_losses(table, memory.tasks, tasks.size(), memory.sums);
  if (std::ranges::any_of(tasks, needs_queries, &ScoreTask::metric))
    backend.sum_query_scores(table, memory.tasks, tasks.size(), memory.queries, memory.sums);
  for (const ScoreTask& task : tasks) {
    if (is_auc(task.metric) && task.outputs > 1 && task.positive_class == 0)
      backend.normalize(task.normalizers, task.margins, table.rows, task.outputs);
  }
  parallel_for(parts.size(), static_cast<int>(memory.aucs.size()), [&](std::size_t i, int worker) {
    if (is_auc(tasks[i].metric))
      AucScorer(backend, table, capacity, memory, parts[i], worker).add_to(memory.sums + i);
  });

  std::vector<ExactSum> sums(parts.size());
  backend.download(sums.data(), memory.sums, sums.size() * sizeof(ExactSum));
  sum_over_ranks(ranks, sums.data(), sums.size());
  std::vector<double> values;
  for (std::size_t next = 0; const std::size_t end : ends) {
    const Metric metric = tasks[next].metric;
    std::vector<double> by_part;
    for (; next < end; next += is_ratio(metric) ? 2 : 1)
      by_part.push_back(is_by_time(metric) ? value_by_time(backend, table, parts[next])
                                           : metric_value(parts[next], &sums[next]));
    values.push_back(summarize(metric, by_part).mean);
  }
  return values;
}

std::vector<double> score_margins(Backend& backend, const Dataset& data, const Params& params,
                                  std::span<const double> margins) {
  check_metrics(params, data);
  const LabeledRows& rows = data.training();
  const Fold fold(rows.size(), Role::held_out);
  Demand demand;
  demand.include(params);
  Capacity capacity;
  capacity.jobs = 1;
  capacity.outputs = outputs_of(params, data.schema());
  size_scoring(capacity, backend, data, demand,
               reduce_over_ranks(data.ranks(), std::ssize(fold), Reduction::max));

  const auto carve = [&](Arena& arena) {
    constexpr std::string_view kPurpose = "metrics";
    return std::tuple{take_scoring_memory(arena, capacity),
                      arena.take<double>(margins.size(), kPurpose),
                      arena.take<double>(capacity.outputs > 1 ? rows.size() : 0, kPurpose),
                      arena.take<double>(rows.size() * data.schema().label_columns(), kPurpose),
                      arena.take<double>(rows.weights.rows, kPurpose),
                      arena.take<RowRange>(rows.queries.rows, kPurpose),
                      arena.take<Role>(rows.size(), kPurpose)};
  };
  Arena plan;
  carve(plan);
  const DeviceMemory block = backend.allocate(plan.used());
  Arena arena({block.get(), plan.used()});
  const auto [memory, own_margins, normalizers, labels, weights, queries, roles] = carve(arena);
  upload<double>(backend, own_margins, margins);
  upload_columns(backend, labels, rows.size(), rows.labels);
  backend.upload_column(weights, rows.weights);
  upload_query_of_each_row(backend, queries, 0, data.training_queries());
  upload<Role>(backend, roles, fold);

  BinnedTable table{.labels = labels, .weights = weights, .queries = queries};
  table.rows = table.training_rows = rows.size();
  const HeldOut held_out = summarize_held_out(data, &fold, HeldOutNeeds(params));
  std::vector<ScoreOrder> orders;
  for (const Metric metric : metrics_of(params)) {
    ScoreTask& task = orders.emplace_back(order_score(metric, params, data.schema(), held_out)).task;
    task.roles = roles;
    task.margins = own_margins;
    task.normalizers = normalizers;
  }
  return score(backend, data.ranks(), table, capacity, memory, orders);
}

}  // namespace shardboost
