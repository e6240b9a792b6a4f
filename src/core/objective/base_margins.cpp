#include "core/objective/base_margins.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/data/binned_table.hpp"
#include "core/objective/objective.hpp"
#include "core/tree/constraints.hpp"
#include "core/tree/median.hpp"
#include "core/util/exact_sum.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

// Calls add(tally, label, offset, weight) for each row that is trained on.
template <class Tally, class Add>
std::vector<Tally> tally_labels(const Dataset& data, const Fold* fold, const Tally& empty, Add add) {
  const LabeledRows& rows = data.training();
  return tally_rows(rows.size(), empty, [&](Tally& tally, std::size_t row) {
    if (fold != nullptr && (*fold)[row] != Role::train) return;
    add(tally, rows.labels.at(row), rows.offsets.rows != 0 ? rows.offsets.at(row) : 0, rows.weight(row));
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

double mean_residual(const Dataset& data, const Fold* fold) {
  const auto sums = exact_sums(data, fold, 2, [](auto& tally, double label, double offset, double weight) {
    tally[0].add((label - offset) * weight);
    tally[1].add(weight);
  });
  return sums[1] > 0 ? sums[0] / sums[1] : 0;
}

// Under Tweedie's loss of this power.
double log_mean(const Dataset& data, const Fold* fold, double power) {
  constexpr double kLeastMean = 1e-12;  // for labels that are all 0
  const auto sums = exact_sums(data, fold, 2, [=](auto& tally, double label, double offset, double weight) {
    tally[0].add(label * weight * (offset != 0 ? portable_exp((1 - power) * offset) : 1));
    tally[1].add(weight * (offset != 0 ? portable_exp((2 - power) * offset) : 1));
  });
  return portable_log(sums[0] > 0 && sums[1] > 0 ? std::clamp(sums[0] / sums[1], 1e-300, 1e300) : kLeastMean);
}

double quantile_of_residuals(const Dataset& data, const Fold* fold, double share) {
  using DigitWeights = std::array<std::int64_t, MedianSearch::kDigitValues>;
  const double scale = data.training_weights().scale;
  MedianSearch search;
  for (int pass = 0; pass < MedianSearch::kPasses; ++pass) {
    DigitWeights weights{};
    const auto vote = [&](DigitWeights& tally, double label, double offset, double weight) {
      if (const int digit = search.digit_of(label - offset, pass); digit >= 0)
        tally[digit] += integer_weight(weight, scale);
    };
    for (const DigitWeights& tally : tally_labels(data, fold, weights, vote)) {
      std::ranges::transform(weights, tally, weights.begin(), std::plus());
    }
    data.ranks().allreduce(weights, Reduction::sum);
    search.narrow(weights.data(), pass, share);
  }
  const auto bids = tally_labels(data, fold, MedianSearch::kNoSuccessor,
                                 [&](std::int64_t& bid, double label, double offset, double) {
                                   bid = std::max(bid, search.successor_bid(label - offset));
                                 });
  return search.median(reduce_over_ranks(data.ranks(), std::ranges::max(bids), Reduction::max));
}

Baseline class_baseline(const Dataset& data, const Fold* fold, const Params& params) {
  constexpr double kLeastShare = 1e-6;  // for a class that a fold's training rows lack
  std::vector<double> shares = exact_sums(data, fold, data.schema().classes.size(),
                                          [](auto& tally, double label, double, double weight) {
                                            tally[static_cast<std::size_t>(label)].add(weight);
                                          });
  std::vector<double> weights = stated_class_weights(params, data.schema());
  const double mean = std::accumulate(shares.begin(), shares.end(), 0.0) / static_cast<double>(shares.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (params.balance_classes && shares[i] > 0) weights[i] *= mean / shares[i];
    shares[i] *= weights[i];
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares)
    share = portable_log(share > 0 ? std::max(share / total, 1e-300) : kLeastShare);
  if (is_binary(params.objective)) shares = {shares[1] - shares[0]};
  // No formula gives the best constant beside offsets, and they usually carry it already.
  if (data.offset_columns() != 0) std::ranges::fill(shares, 0);
  return {shares, weights};
}

}  // namespace

std::uint32_t outputs_of(Objective objective, const Schema& schema) {
  const std::size_t classes = std::max<std::size_t>(schema.classes.size(), 1);
  return is_softmax(objective) || (is_custom(objective) && classes > 2) ? classes : 1;
}

Baseline find_baseline(const Dataset& data, const Fold* fold, const Params& params) {
  const ObjectiveSpec& spec = spec_of(params.objective);
  const double at = spec.start_at != 0 ? spec.start_at : loss_of(params).shape;
  switch (spec.start) {
    case Start::mean:
      return {{mean_residual(data, fold)}};
    case Start::quantile:
      return {{quantile_of_residuals(data, fold, at)}};
    case Start::log_mean:
      return {{log_mean(data, fold, at)}};
    case Start::class_shares:
      return class_baseline(data, fold, params);
    default:
      return {std::vector<double>(outputs_of(params.objective, data.schema()))};
  }
}

}  // namespace shardboost
