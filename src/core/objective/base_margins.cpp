#include "core/objective/base_margins.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/data/binned_table.hpp"
#include "core/objective/objective.hpp"
#include "core/tree/constraints.hpp"
#include "core/tree/median.hpp"
#include "core/util/exact_sum.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

// The rows that one output is fitted to.
struct FittedRows {
  const Dataset& data;
  const Fold* fold;
  std::size_t label_column = 0;
  std::size_t output = 0;
  double (*transformed)(double label, double upper) = nullptr;
};

// Calls add(tally, label, offset, weight) for each row.
template <class Tally, class Add>
std::vector<Tally> tally_labels(const FittedRows& fitted, const Tally& empty, Add add) {
  const LabeledRows& rows = fitted.data.training();
  return tally_rows(rows.size(), empty, [&](Tally& tally, std::size_t row) {
    if (fitted.fold != nullptr && (*fitted.fold)[row] != Role::train) return;
    double label = rows.labels.at(row, fitted.label_column);
    if (fitted.transformed != nullptr)
      label = fitted.transformed(label, rows.labels.at(row, rows.labels.columns - 1));
    add(tally, label, rows.offsets.rows != 0 ? rows.offsets.at(row, fitted.output) : 0, rows.weight(row));
  });
}

template <class Add>
std::vector<double> exact_sums(const FittedRows& rows, std::size_t count, Add add) {
  std::vector<ExactSum> sums(count);
  for (const auto& tally : tally_labels(rows, sums, add)) {
    for (std::size_t i = 0; i < count; ++i) sums[i] += tally[i];
  }
  sum_over_ranks(rows.data.ranks(), sums.data(), count);
  std::vector<double> values(count);
  std::ranges::transform(sums, values.begin(), &ExactSum::value);
  return values;
}

double mean_residual(const FittedRows& rows) {
  // An exact sum is slow, and that of the weights is often known.
  const bool counts_all = rows.fold == nullptr && rows.data.training_weights().all_one;
  auto sums = exact_sums(rows, 2, [=](auto& tally, double label, double offset, double weight) {
    tally[0].add((label - offset) * weight);
    if (!counts_all) tally[1].add(weight);
  });
  if (counts_all) sums[1] = rows.data.training_weights().total;
  return sums[1] > 0 ? sums[0] / sums[1] : 0;
}

// Under Tweedie's loss of this power.
double log_mean(const FittedRows& rows, double power) {
  constexpr double kLeastMean = 1e-12;  // for labels that are all 0
  const auto sums = exact_sums(rows, 2, [=](auto& tally, double label, double offset, double weight) {
    tally[0].add(label * weight * (offset != 0 ? portable_exp((1 - power) * offset) : 1));
    tally[1].add(weight * (offset != 0 ? portable_exp((2 - power) * offset) : 1));
  });
  return portable_log(sums[0] > 0 && sums[1] > 0 ? std::clamp(sums[0] / sums[1], 1e-300, 1e300) : kLeastMean);
}

// Of one pass of a MedianSearch.
struct Votes {
  std::array<std::int64_t, MedianSearch::kDigitValues> weights{};
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;

  void add(const Votes& other) {
    std::ranges::transform(weights, other.weights, weights.begin(), std::plus());
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
  }
};

// Collective.
Votes count_votes(const FittedRows& rows, Objective objective, const MedianSearch& search, int pass) {
  const double scale = rows.data.training_weights().scale;
  const auto vote = [=](Votes& votes, double label, double offset, double weight) {
    const double residual = label - offset;
    const int digit = search.digit_of(residual, pass);
    if (digit < 0) return;
    votes.weights[digit] += integer_weight(weight * residual_weight(objective, label), scale);
    votes.lowest = std::min(votes.lowest, residual);
    votes.highest = std::max(votes.highest, residual);
  };
  Votes own;
  for (const Votes& tally : tally_labels(rows, own, vote)) own.add(tally);
  Votes all;
  for (const Votes& each : concatenate_over_ranks<Votes>(rows.data.ranks(), {&own, 1})) all.add(each);
  return all;
}

double quantile_of_residuals(const FittedRows& rows, Objective objective, double share) {
  const Dataset& data = rows.data;
  MedianSearch search;
  for (int pass = 0; pass < MedianSearch::kPasses; ++pass) {
    Votes votes = count_votes(rows, objective, search, pass);
    if (pass > 0 && votes.lowest == votes.highest) {
      search.settle(votes.lowest, std::ranges::max(votes.weights));
      break;
    }
    search.narrow(votes.weights.data(), pass, share);
  }
  const auto bids = tally_labels(rows, MedianSearch::kNoSuccessor,
                                 [&](std::int64_t& bid, double label, double offset, double) {
                                   bid = std::max(bid, search.successor_bid(label - offset));
                                 });
  return search.median(reduce_over_ranks(data.ranks(), std::ranges::max(bids), Reduction::max));
}

Baseline class_baseline(const FittedRows& rows, const Params& params) {
  const Dataset& data = rows.data;
  constexpr double kLeastShare = 1e-6;  // for a class that a fold's training rows lack
  std::vector<double> shares =
      exact_sums(rows, data.schema().classes.size(), [](auto& tally, double label, double, double weight) {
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

// Of one output, or of all that share a softmax.
Baseline baseline_of(FittedRows rows, const Params& params) {
  const ObjectiveSpec& spec = spec_of(params.objective);
  const double at = spec.start_at != 0 ? spec.start_at : loss_of(params, rows.output).shape;
  switch (spec.start) {
    case Start::mean:
      return {{mean_residual(rows)}};
    case Start::quantile:
      return {{quantile_of_residuals(rows, params.objective, at)}};
    case Start::log_mean:
      return {{log_mean(rows, at)}};
    case Start::class_shares:
      return class_baseline(rows, params);
    case Start::mean_through_link:
      rows.transformed = spec.averaged;
      return {{rows.data.offset_columns() != 0 ? 0 : spec.margin_of_mean(mean_residual(rows))}};
    default:
      return {{0.0}};
  }
}

}  // namespace

std::vector<std::string> output_names(const Model& model) {
  if (has_output_per_class(model.params.objective, model.schema)) return model.schema.classes;
  if (!has_output_per_quantile(model.params)) return model.schema.targets;
  std::vector<std::string> names;
  names.reserve(model.outputs());
  for (const double quantile : model.params.quantiles) names.push_back(fmt::format("{}", quantile));
  return names;
}

Baseline find_baseline(const Dataset& data, const Fold* fold, const Params& params) {
  Baseline all;
  while (all.margins.size() < outputs_of(params, data.schema())) {
    const std::size_t output = all.margins.size();
    Baseline own =
        baseline_of({data, fold, label_column_of(params.objective, data.schema(), output), output}, params);
    all.margins.insert(all.margins.end(), own.margins.begin(), own.margins.end());
    all.class_weights = std::move(own.class_weights);
  }
  return all;
}

double margin_for(Objective objective, double score) {
  const Link link = spec_of(objective).link;
  if (link != Link::log && link != Link::logit) return score;
  const double ratio = link == Link::logit ? score / (1 - score) : score;
  return score > 0 && std::isnormal(ratio) && ratio > 0 ? portable_log(ratio)
                                                        : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace shardboost
