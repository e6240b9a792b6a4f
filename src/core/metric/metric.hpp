#pragma once

#include <cstddef>
#include <cstdint>

#include "core/data/binned_table.hpp"
#include "core/metric/metric_traits.hpp"
#include "core/objective/query.hpp"
#include "core/util/exact_sum.hpp"

// The metrics that are sums of a term for each row.
namespace shardboost {

// One metric of one job, over the rows that it holds out.
struct ScoreTask {
  Metric metric = Metric::rmse;
  Objective objective = Objective::l2;
  std::uint32_t outputs = 1;
  double shape = 0;  // see RowScore
  double weight_scale = 1;
  const Role* roles = nullptr;
  const double* margins = nullptr;   // [output][row]
  std::uint32_t positive_class = 1;  // for an area
};

// No earlier row is held out.
SHARDBOOST_HD RowIndex first_scored_row(const BinnedTable& table, const ScoreTask& task) {
  return task.roles == nullptr ? table.training_rows : 0;
}

SHARDBOOST_HD double row_loss(const ScoreTask& task, const Margins& margins, double label) {
  const RowScore row{margins, label, task.shape, task.objective};
  return metrics::List::visit(task.metric.kind, [&](auto metric) {
    if constexpr (requires { metric.loss(row); }) {
      return metric.loss(row);
    } else {
      return 0.0;
    }
  });
}

// A row's share of its query's NDCG or average precision, times the mean weight of the query's rows. A query
// with no relevant row scores 1.
SHARDBOOST_HD double share_of_query(const BinnedTable& table, const ScoreTask& task, RowIndex row) {
  const Query query(table, task.roles, task.margins, row);
  const std::uint32_t places = task.metric.at != 0 ? task.metric.at : ~0U;
  const std::uint32_t place = query.place();
  if (place >= places) return 0;
  const auto is_relevant = [&](RowIndex other) { return table.labels[other] > 0; };
  double weight = 0;
  query.for_each_row([&](RowIndex other) { weight += table.weight(other); });
  weight /= query.count([](RowIndex) { return true; });
  const std::uint32_t relevant = query.count(is_relevant);
  if (!is_relevant(row)) return relevant == 0 && place == 0 ? weight : 0;
  if (task.metric.kind == Metric::ndcg)
    return weight * (relevance_gain(table.labels[row]) * place_discount(place) / query.ideal_gain(places));
  const std::uint32_t hits =
      1 + query.count([&](RowIndex other) { return is_relevant(other) && query.is_ahead(other); });
  return weight * (hits / (place + 1.0) / lesser(relevant, places));
}

SHARDBOOST_HD void add_loss(const BinnedTable& table, const ScoreTask& task, RowIndex row, ExactSum& sum) {
  if (is_auc(task.metric) || table.role(task.roles, row) != Role::held_out) return;
  sum.add(needs_queries(task.metric)
              ? share_of_query(table, task, row)
              : row_loss(task, {task.margins + row, table.rows, task.outputs}, table.labels[row]) *
                    table.weight(row));
}

}  // namespace shardboost
