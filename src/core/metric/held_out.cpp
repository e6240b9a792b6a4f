#include "core/metric/held_out.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "core/util/exact_sum.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

// The sum over queries of their held-out rows' mean weight.
template <class IsHeldOut>
ExactSum weigh_queries(const LabeledRows& rows, IsHeldOut is_held_out) {
  ExactSum total;
  for_each_query(rows, [&](std::size_t begin, std::size_t end) {
    double weight = 0;
    double count = 0;
    for (std::size_t row = begin; row < end; ++row) {
      if (!is_held_out(row)) continue;
      weight += rows.weight(row);
      ++count;
    }
    if (count > 0) total.add(weight / count);
  });
  return total;
}

}  // namespace

HeldOut summarize_held_out(const Dataset& data, const Fold* fold) {
  struct Tally {
    ExactSum weight;
    std::vector<std::int64_t> by_class;  // rows, then integer weights
  };
  const LabeledRows& rows = fold != nullptr ? data.training() : data.validation();
  const double scale = (fold != nullptr ? data.training_weights() : data.validation_weights()).scale;
  const auto is_held_out = [&](std::size_t row) { return fold == nullptr || (*fold)[row] == Role::held_out; };
  const std::size_t classes = data.schema().classes.size();
  Tally all{{}, std::vector<std::int64_t>(2 * classes)};
  for (const Tally& part : tally_rows(rows.size(), all, [&](Tally&tally, std::size_t row) {
         if (!is_held_out(row)) return;
         tally.weight.add(rows.weight(row));
         if (classes == 0) return;
         const auto label = static_cast<std::size_t>(rows.labels.at(row));
         ++tally.by_class[label];
         tally.by_class[classes + label] += integer_weight(rows.weight(row), scale);
       })) {
    all.weight += part.weight;
    std::ranges::transform(all.by_class, part.by_class, all.by_class.begin(), std::plus());
  }

  Communicator& ranks = data.ranks();
  std::array weights{all.weight, weigh_queries(rows, is_held_out)};
  sum_over_ranks(ranks, weights.data(), weights.size());
  HeldOut held_out{weights[0].value(), weights[1].value(), scale};
  if (classes == 0) return held_out;
  const std::vector<std::int64_t> earlier = sum_over_earlier_ranks(ranks, all.by_class);
  std::vector<std::int64_t> totals = all.by_class;
  ranks.allreduce(totals, Reduction::sum);
  for (std::size_t i = 0; i < classes; ++i) {
    held_out.classes.push_back(
        {totals[classes + i], totals[i], earlier[i], static_cast<RowIndex>(all.by_class[i])});
  }
  return held_out;
}

}  // namespace shardboost
