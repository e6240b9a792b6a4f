#include "core/metric/held_out.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "core/metric/metric_traits.hpp"
#include "core/util/exact_sum.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

// The sum over queries of their held-out rows' mean weight.
template <class IsHeldOut>
ExactSum weigh_queries(const LabeledRows& rows, std::span<const RowRange> queries, IsHeldOut is_held_out) {
  const auto weigh = [&](ExactSum& sum, std::size_t query) {
    double weight = 0;
    double count = 0;
    for (std::size_t row = queries[query].begin; row < queries[query].end; ++row) {
      if (!is_held_out(row)) continue;
      weight += rows.weight(row);
      ++count;
    }
    if (count > 0) sum.add(weight / count);
  };
  ExactSum total;
  for (const ExactSum& part : tally_rows(queries.size(), total, weigh)) total += part;
  return total;
}

// Collective. The weighted sum of term(row) over the held-out rows.
template <class IsHeldOut, class Term>
double sum_held_out(Communicator& ranks, const LabeledRows& rows, IsHeldOut is_held_out, Term term) {
  ExactSum total;
  for (const ExactSum& part : tally_rows(rows.size(), total, [&](ExactSum&sum, std::size_t row) {
         if (is_held_out(row)) sum.add(rows.weight(row) * term(row));
       })) {
    total += part;
  }
  sum_over_ranks(ranks, &total, 1);
  return total.value();
}

}  // namespace

HeldOutNeeds::HeldOutNeeds(const Params& params) {
  for (const Metric metric : metrics_of(params)) {
    classes = classes || is_auc(metric);
    spreads = spreads || spec_of(metric).pooling == Pooling::explained;
    survival = survival || is_by_time(metric);
  }
}

HeldOut summarize_held_out(const Dataset& data, const Fold* fold, const HeldOutNeeds& needs) {
  struct Tally {
    ExactSum weight;
    std::vector<std::int64_t> by_class;  // [column][class]: rows, then integer weights
  };
  const LabeledRows& rows = fold != nullptr ? data.training() : data.validation();
  const double scale = (fold != nullptr ? data.training_weights() : data.validation_weights()).scale;
  const auto is_held_out = [&](std::size_t row) { return fold == nullptr || (*fold)[row] == Role::held_out; };
  const std::size_t columns = data.schema().label_columns();
  const std::size_t classes = needs.classes ? std::max<std::size_t>(data.schema().classes.size(), 2) : 0;
  const std::size_t cells = columns * classes;
  Tally all{{}, std::vector<std::int64_t>(2 * cells)};
  for (const Tally& part : tally_rows(rows.size(), all, [&](Tally&tally, std::size_t row) {
         if (!is_held_out(row)) return;
         tally.weight.add(rows.weight(row));
         for (std::size_t column = 0; classes != 0 && column < columns; ++column) {
           const std::size_t cell = column * classes + static_cast<std::size_t>(rows.labels.at(row, column));
           ++tally.by_class[cell];
           tally.by_class[cells + cell] += integer_weight(rows.weight(row), scale);
         }
       })) {
    all.weight += part.weight;
    std::ranges::transform(all.by_class, part.by_class, all.by_class.begin(), std::plus());
  }

  Communicator& ranks = data.ranks();
  const auto queries = fold != nullptr ? data.training_queries() : data.validation_queries();
  std::array weights{all.weight, weigh_queries(rows, queries, is_held_out)};
  sum_over_ranks(ranks, weights.data(), weights.size());
  HeldOut held_out{weights[0].value(), weights[1].value(), scale};
  for (std::size_t column = 0; needs.spreads && column < columns; ++column) {
    const auto label = [&](std::size_t row) { return rows.labels.at(row, column); };
    const double mean = sum_held_out(ranks, rows, is_held_out, label) / held_out.weight;
    held_out.spreads.push_back(sum_held_out(ranks, rows, is_held_out, [&](std::size_t row) {
      return (label(row) - mean) * (label(row) - mean);
    }));
  }
  if (needs.survival) held_out.survival.emplace(ranks, rows, fold, Role::held_out);
  held_out.first_row = fold != nullptr ? 0 : data.training().size();
  if (classes == 0) return held_out;
  const std::vector<std::int64_t> earlier = sum_over_earlier_ranks(ranks, all.by_class);
  std::vector<std::int64_t> totals = all.by_class;
  ranks.allreduce(totals, Reduction::sum);
  held_out.classes.resize(columns);
  for (std::size_t i = 0; i < cells; ++i) {
    held_out.classes[i / classes].push_back(
        {totals[cells + i], totals[i], earlier[i], static_cast<RowIndex>(all.by_class[i])});
  }
  return held_out;
}

}  // namespace shardboost
