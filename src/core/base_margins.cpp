#include "core/base_margins.hpp"

#include <algorithm>
#include <array>

#include "core/binned_table.hpp"
#include "core/exact_sum.hpp"
#include "core/median.hpp"
#include "core/parallel.hpp"

namespace shardboost {
namespace {

// Calls add(tally, label, weight) for each row that is trained on.
template <class Tally, class Add>
std::vector<Tally> tally_labels(const Dataset& data, const Fold* fold, const Tally& empty, Add add) {
  const LabeledRows& rows = data.training();
  return tally_rows(rows.size(), empty, [&](Tally& tally, std::size_t row) {
    if (fold == nullptr || (*fold)[row] == Role::train) add(tally, rows.labels.at(row), rows.weight(row));
  });
}

template <class Add>
std::vector<double> exact_sums(const Dataset& data, const Fold* fold, std::size_t count, Add add) {
  std::vector<ExactSum> sums(count);
  for (const auto& tally : tally_labels(data, fold, sums, add)) {
    for (std::size_t i = 0; i < count; ++i) sums[i] += tally[i];
  }
  sum_over_ranks(data.ranks(), sums.data(), count);
  std::vector<double> values(count);
  std::ranges::transform(sums, values.begin(), &ExactSum::value);
  return values;
}

double mean_label(const Dataset& data, const Fold* fold) {
  const auto sums = exact_sums(data, fold, 2, [](std::vector<ExactSum>& tally, double label, double weight) {
    tally[0].add(label * weight);
    tally[1].add(weight);
  });
  return sums[1] > 0 ? sums[0] / sums[1] : 0;
}

double median_label(const Dataset& data, const Fold* fold) {
  using DigitWeights = std::array<std::int64_t, MedianSearch::kDigitValues>;
  const double scale = data.training_weights().scale;
  MedianSearch search;
  for (int pass = 0; pass < MedianSearch::kPasses; ++pass) {
    DigitWeights weights{};
    const auto vote = [&](DigitWeights& tally, double label, double weight) {
      if (const int digit = search.digit_of(label, pass); digit >= 0)
        tally[digit] += integer_weight(weight, scale);
    };
    for (const DigitWeights& tally : tally_labels(data, fold, weights, vote)) {
      std::ranges::transform(weights, tally, weights.begin(), std::plus());
    }
    data.ranks().allreduce(weights, Reduction::sum);
    search.narrow(weights.data(), pass);
  }
  const auto bids = tally_labels(
      data, fold, MedianSearch::kNoSuccessor,
      [&](std::int64_t& bid, double label, double) { bid = std::max(bid, search.successor_bid(label)); });
  return search.median(reduce_over_ranks(data.ranks(), std::ranges::max(bids), Reduction::max));
}

std::vector<double> log_class_shares(const Dataset& data, const Fold* fold) {
  constexpr double kLeastShare = 1e-6;  // for a class that a fold's training rows lack
  std::vector<double> shares = exact_sums(data, fold, data.schema().classes.size(),
                                          [](std::vector<ExactSum>& tally, double label, double weight) {
                                            tally[static_cast<std::size_t>(label)].add(weight);
                                          });
  double total = 0;
  for (const double weight : shares) total += weight;
  for (double& share : shares)
    share = portable_log(share > 0 ? std::max(share / total, 1e-300) : kLeastShare);
  return shares;
}

}  // namespace

std::uint32_t outputs_of(Objective objective, const Schema& schema) {
  return objective == Objective::multiclass ? std::max<std::size_t>(schema.classes.size(), 1) : 1;
}

std::vector<double> base_margins(const Dataset& data, const Fold* fold, Objective objective) {
  if (objective == Objective::l2) return {mean_label(data, fold)};
  if (objective == Objective::l1) return {median_label(data, fold)};
  std::vector<double> logs = log_class_shares(data, fold);
  if (objective == Objective::binary) return {logs[1] - logs[0]};
  return logs;
}

}  // namespace shardboost
