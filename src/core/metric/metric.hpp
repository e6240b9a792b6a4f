#pragma once

#include <cstddef>
#include <cstdint>

#include "core/data/binned_table.hpp"
#include "core/metric/metric_traits.hpp"
#include "core/util/exact_sum.hpp"

// The metrics that are sums of a term for each row or each query.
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
  std::uint32_t positive_class = 1;  // for an area or a ratio; among several quantiles, the one to score
  double* normalizers = nullptr;     // by row, room for the softmax's, which an area of several outputs fills
  bool averages_ties = true;         // else tied rows of a query rank in the table's order
  std::uint8_t term = 0;             // of a ratio
  bool has_bounds = false;           // as in Loss
  AftDistribution distribution = AftDistribution::normal;
  std::uint32_t label_column = 0;

  [[nodiscard]] SHARDBOOST_HD double label(const BinnedTable& table, RowIndex row,
                                           std::size_t later = 0) const {
    return table.labels[(label_column + later) * table.rows + row];
  }
};

// No earlier row is held out.
SHARDBOOST_HD RowIndex first_scored_row(const BinnedTable& table, const ScoreTask& task) {
  return task.roles == nullptr ? table.training_rows : 0;
}

SHARDBOOST_HD double row_loss(const ScoreTask& task, const Margins& margins, double label, double upper = 0) {
  const RowScore row{margins,
                     label,
                     task.shape,
                     task.objective,
                     task.positive_class,
                     task.term,
                     task.has_bounds ? SurvivalTime{label, upper} : SurvivalTime::of_signed(label),
                     task.distribution};
  return metrics::List::visit(task.metric.kind, [&](auto metric) {
    if constexpr (requires { metric.loss(row); }) {
      return metric.loss(row);
    } else {
      return 0.0;
    }
  });
}

// `Sum` is like ExactSum.
template <class Sum>
SHARDBOOST_HD void add_loss(const BinnedTable& table, const ScoreTask& task, RowIndex row, Sum& sum) {
  if (!is_mean_of_rows(task.metric) || table.role(task.roles, row) != Role::held_out) return;
  sum.add(row_loss(task, {task.margins + row, table.rows, task.outputs}, task.label(table, row),
                   task.has_bounds ? task.label(table, row, 1) : 0) *
          table.weight(row));
}

// A ranked query's score, as the mean over all orders of its tied rows. Without a relevant row it is 1.
template <class Descriptor>
SHARDBOOST_HD double query_score(const RankedQuery& query, std::uint32_t places, bool averages_ties) {
  if (query.label_counts[0] == query.rows) return 1;
  double sum = 0;
  for (TiedRows tied; tied.first < places;
       tied = {tied.end, tied.end, tied.relevant_before + tied.relevant}) {
    do {
      tied.gain += query.gains[tied.end];
      tied.relevant += query.gains[tied.end] > 0 ? 1 : 0;
    } while (++tied.end < query.rows && averages_ties &&
             query.order[tied.end].key == query.order[tied.first].key);
    for (std::uint32_t place = tied.first; place < lesser(tied.end, places); ++place)
      sum += Descriptor::at_place(query, tied, place);
  }
  return sum / Descriptor::best(query, places);
}

// One member of the team calls add() with the score of the query's held-out rows, times their mean weight.
template <class Team, class Add>
SHARDBOOST_HD void score_query(const Team& team, const BinnedTable& table, const ScoreTask& task,
                               RowRange range, RankedQuery query, Add add) {
  query.rank(team, table, range, task.roles, Role::held_out, task.margins);
  if (query.rows == 0) return;
  double* weights = query.spare(0);
  team.for_each(query.rows,
                [&](std::uint32_t place) { weights[place] = table.weight(query.order[place].row); });
  team.once([&] {
    double weight = 0;
    for (std::uint32_t place = 0; place < query.rows; ++place) weight += weights[place];
    const std::uint32_t places = task.metric.at != 0 ? lesser(task.metric.at, query.rows) : query.rows;
    const double score = metrics::List::visit(task.metric.kind, [&](auto metric) {
      if constexpr (requires { metric.best(query, places); }) {
        return query_score<decltype(metric)>(query, places, task.averages_ties);
      } else {
        return 0.0;
      }
    });
    add(weight / query.rows * score);
  });
}

}  // namespace shardboost
