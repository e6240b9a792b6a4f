#pragma once

#include <cstdint>

#include "core/objective/query.hpp"
#include "core/tree/tree_rules.hpp"

// LambdaRank's derivatives, in three passes over the training rows. Each row adds up its own pairs in a fixed
// order, so no sum depends on scheduling. Until growth starts the tree's row arrays are free, and hold each
// row's place, each place's row, and each row's total force and discount.
namespace shardboost {

SHARDBOOST_HD void place_in_query(const BinnedTable& table, const TreeTask& task, RowIndex row) {
  const Query query(table, task.roles, task.margins, row);
  const std::uint32_t place = query.place();
  task.scratch.positions[row] = place;
  task.scratch.listed_rows[query.first_row() + place] = row;
  task.scratch.pairs[row].hessian = static_cast<float>(place_discount(place));
}

SHARDBOOST_HD void add_up_pairs(const BinnedTable& table, const TreeTask& task, RowIndex row) {
  constexpr double kLeastGap = 0.01;
  const TreeScratch& tree = task.scratch;
  const Query query(table, task.roles, task.margins, row);
  const RowIndex* by_place = tree.listed_rows + query.first_row();
  const std::uint32_t rows = query.count([](RowIndex) { return true; });
  const bool all_tied = task.margins[by_place[0]] == task.margins[by_place[rows - 1]];
  const std::uint32_t partners = tree.positions[row] < task.top_places ? rows : task.top_places;
  Derivatives sum;
  double total_force = 0;
  for (std::uint32_t place = 0; place < partners; ++place) {
    const RowIndex other = by_place[place];
    const double gain_gap = relevance_gain(table.labels[row]) - relevance_gain(table.labels[other]);
    if (gain_gap == 0) continue;
    const double sign = gain_gap > 0 ? 1 : -1;
    const double lead = sign * (task.margins[row] - task.margins[other]);  // of the more relevant row
    const double discount_gap = double{tree.pairs[row].hessian} - double{tree.pairs[other].hessian};
    const double stake = magnitude(gain_gap * discount_gap) / (all_tied ? 1 : kLeastGap + magnitude(lead));
    const double doubt = sigmoid(-lead);
    sum.gradient -= sign * stake * doubt;
    sum.hessian += stake * doubt * (1 - doubt);
    total_force += stake * doubt;
  }
  task.stored[row] = sum;
  tree.pairs[row].gradient = static_cast<float>(total_force);
}

// The query's top row does this for all. The logarithm keeps a query with many pairs from outweighing the
// rest.
SHARDBOOST_HD void normalize_query(const BinnedTable& table, const TreeTask& task, RowIndex row) {
  if (task.scratch.positions[row] != 0) return;
  const Query query(table, task.roles, task.margins, row);
  double force = 0;
  query.for_each_row([&](RowIndex each) { force += task.scratch.pairs[each].gradient; });
  const double factor = force > 0 ? binary_log(1 + force / query.ideal_gain(task.top_places)) / force : 0;
  query.for_each_row([&](RowIndex each) {
    const double weight = factor * table.weight(each);
    task.stored[each] = {task.stored[each].gradient * weight, task.stored[each].hessian * weight};
  });
}

}  // namespace shardboost
