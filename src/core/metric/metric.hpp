#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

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
  double shape = 0;  // see shape_of()
  double weight_scale = 1;
  const Role* roles = nullptr;
  const double* margins = nullptr;   // [output][row]
  std::uint32_t positive_class = 1;  // for an area
};

// No earlier row is held out.
SHARDBOOST_HD RowIndex first_scored_row(const BinnedTable& table, const ScoreTask& task) {
  return task.roles == nullptr ? table.training_rows : 0;
}

// Tweedie's, of which Poisson's has power 1 and gamma's 2. `margin` is the logarithm of the mean.
SHARDBOOST_HD double deviance(double power, double margin, double label) {
  const double log_label = portable_log(greater(label, std::numeric_limits<double>::min()));
  const double mean = portable_exp(margin);
  if (power == 1) return 2 * (label * (log_label - margin) - label + mean);
  if (power == 2) {
    return label > 0 ? 2 * (margin - log_label + label / mean - 1) : std::numeric_limits<double>::infinity();
  }
  const double own = label > 0 ? portable_exp((2 - power) * log_label) / ((1 - power) * (2 - power)) : 0;
  return 2 * (own + portable_exp((1 - power) * margin) * (mean / (2 - power) - label / (1 - power)));
}

SHARDBOOST_HD double log_loss(const Margins& margins, double label) {
  if (margins.count > 1) return log_sum_exp(margins) - margins[static_cast<std::uint32_t>(label)];
  const double against = label == 0 ? margins[0] : -margins[0];
  return greater(against, 0.0) + portable_log(1 + portable_exp(-magnitude(against)));
}

SHARDBOOST_HD double row_loss(const ScoreTask& task, const Margins& margins, double label) {
  const Metric::Kind kind = task.metric.kind;
  if (kind == Metric::error) return predicted_class(margins) == label ? 0 : 1;
  if (kind == Metric::logloss) return log_loss(margins, label);
  if (kind == Metric::poisson || kind == Metric::gamma || kind == Metric::tweedie) {
    return deviance(kind == Metric::tweedie ? task.shape : (kind == Metric::poisson ? 1 : 2), margins[0],
                    label);
  }
  const double error = predicted_value(task.objective, margins[0]) - label;
  if (kind == Metric::mae) return magnitude(error);
  if (kind == Metric::quantile) return error * (error > 0 ? 1 - task.shape : -task.shape);
  if (kind != Metric::huber) return error * error;
  const double within = lesser(magnitude(error), task.shape);
  return within * (magnitude(error) - within / 2);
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
