#include <string_view>
#include <tuple>

#include "core/boosting/trial_check.hpp"
#include "core/memory/plan.hpp"
#include "core/metric/scorer.hpp"
#include "core/objective/base_margins.hpp"

namespace shardboost {

std::vector<double> score_margins(Backend& backend, const Dataset& data, const Params& params,
                                  std::span<const double> margins) {
  check_metrics(params, data);
  const LabeledRows& rows = data.training();
  const Fold fold(rows.size(), Role::held_out);
  Demand demand;
  demand.include(params);
  Capacity capacity;
  capacity.jobs = 1;
  capacity.outputs = outputs_of(params.objective, data.schema());
  size_scoring(capacity, backend, data.ranks(), demand,
               reduce_over_ranks(data.ranks(), std::ssize(fold), Reduction::max));

  const auto carve = [&](Arena& arena) {
    constexpr std::string_view kPurpose = "metrics";
    return std::tuple{take_scoring_memory(arena, capacity),
                      arena.take<double>(margins.size(), kPurpose),
                      arena.take<double>(rows.size(), kPurpose),
                      arena.take<double>(rows.weights.rows, kPurpose),
                      arena.take<RowRange>(rows.queries.rows, kPurpose),
                      arena.take<Role>(rows.size(), kPurpose)};
  };
  Arena plan;
  carve(plan);
  const DeviceMemory block = backend.allocate(plan.used());
  Arena arena({block.get(), plan.used()});
  const auto [memory, own_margins, labels, weights, queries, roles] = carve(arena);
  upload<double>(backend, own_margins, margins);
  backend.upload_column(labels, rows.labels);
  backend.upload_column(weights, rows.weights);
  upload<RowRange>(backend, queries, query_ranges(rows, 0));
  upload<Role>(backend, roles, fold);

  BinnedTable table{.labels = labels, .weights = weights, .queries = queries};
  table.rows = table.training_rows = rows.size();
  const HeldOut held_out = summarize_held_out(data, &fold);
  std::vector<ScoreOrder> orders;
  for (const Metric metric : metrics_of(params)) {
    ScoreTask& task = orders.emplace_back(order_score(metric, params, data.schema(), held_out)).task;
    task.roles = roles;
    task.margins = own_margins;
  }
  return score(backend, data.ranks(), table, capacity, memory, orders);
}

}  // namespace shardboost
