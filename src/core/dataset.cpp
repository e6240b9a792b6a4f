#include "core/dataset.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

#include "core/math.hpp"
#include "core/parallel.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kMostRowsPerRank = std::numeric_limits<std::int32_t>::max();
constexpr std::size_t kMostFeatures = std::size_t{1} << 20;

void check_shapes(const LabeledRows& rows, const Schema& schema, std::string_view part) {
  if (rows.features.rows != rows.size() || (rows.weights.rows != 0 && rows.weights.rows != rows.size())) {
    throw InputError(fmt::format("the {} data has {} rows, {} labels and {} weights", part,
                                 rows.features.rows, rows.size(), rows.weights.rows));
  }
  if (rows.size() != 0 && rows.features.columns != schema.features.size()) {
    throw InputError(fmt::format("the {} data has {} features where {} are named", part,
                                 rows.features.columns, schema.features.size()));
  }
}

struct WeightTally {
  double largest = 0;
  bool any_zero = false;
  bool any_other = false;  // than 0 and 1
};

WeightTally check_values(const LabeledRows& rows, const Schema& schema, std::int64_t first_row,
                         std::string_view part) {
  const auto classes = static_cast<double>(schema.classes.size());
  const auto refuse = [&](std::size_t row, std::string_view what, double value, std::string_view rule) {
    throw InputError(fmt::format("{} row {}: {} {} is not {}", part, first_row + row, what, value, rule));
  };
  const auto tallies = tally_rows(rows.size(), WeightTally{}, [&](WeightTally& tally, std::size_t row) {
    const double weight = rows.weight(row);
    const double label = rows.labels.at(row);
    if (!(weight >= 0 && weight <= kLargestWeight)) refuse(row, "weight", weight, "between 0 and 1e30");
    tally = {std::max(tally.largest, weight), tally.any_zero || weight == 0,
             tally.any_other || (weight != 0 && weight != 1)};
    if (weight == 0) return;
    if (!(std::abs(label) <= kLargestLabel)) refuse(row, "label", label, "between -1e75 and 1e75");
    if (classes > 0 && (label < 0 || label >= classes || label != static_cast<int>(label))) {
      refuse(row, "label", label, "the index of a class");
    }
  });
  WeightTally all;
  for (const WeightTally& tally : tallies) {
    all = {std::max(all.largest, tally.largest), all.any_zero || tally.any_zero,
           all.any_other || tally.any_other};
  }
  return all;
}

LabeledRows without_weightless_rows(LabeledRows rows, std::vector<std::uint32_t>& kept) {
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    if (rows.weight(row) > 0) kept.push_back(row);
  }
  for (MatrixView* view : {&rows.features, &rows.labels, &rows.weights}) {
    if (view->picked_rows != nullptr) throw std::invalid_argument("weighted rows cannot be picked twice");
    view->picked_rows = kept.data();
    view->rows = kept.size();
  }
  return rows;
}

double weight_scale(double largest_weight, std::int64_t rows) {
  return power_of_two(60 - bits_in(rows) - exponent_of(largest_weight));
}

}  // namespace

Dataset::Dataset(Communicator& ranks, Schema schema, const LabeledRows& training,
                 const LabeledRows& validation)
    : ranks_(&ranks),
      schema_(std::move(schema)),
      given_training_(training),
      training_(training),
      validation_(validation) {
  std::array given{static_cast<std::int64_t>(training.size()), static_cast<std::int64_t>(validation.size())};
  const std::vector<std::int64_t> first_given = sum_over_earlier_ranks(ranks, given);
  ranks.allreduce(given, Reduction::sum);

  WeightTally training_weights;
  WeightTally validation_weights;
  fail_together(ranks, [&] {
    if (given[0] == 0) throw InputError("there are no rows to train on");
    if (schema_.features.empty()) throw InputError("there are no features to train on");
    if (schema_.features.size() > kMostFeatures) {
      throw InputError(
          fmt::format("{} features are more than the limit of {}", schema_.features.size(), kMostFeatures));
    }
    if (training.size() + validation.size() > kMostRowsPerRank) {
      throw InputError(fmt::format("a rank holds at most {} rows; use more ranks", kMostRowsPerRank));
    }
    check_shapes(training, schema_, "training");
    check_shapes(validation, schema_, "validation");
    training_weights = check_values(training, schema_, first_given[0], "training");
    validation_weights = check_values(validation, schema_, first_given[1], "validation");
    if (training_weights.any_zero) training_ = without_weightless_rows(training, kept_training_rows_);
    if (validation_weights.any_zero) validation_ = without_weightless_rows(validation, kept_validation_rows_);
  });

  std::array kept{static_cast<std::int64_t>(training_.size()), static_cast<std::int64_t>(validation_.size())};
  first_row_ = sum_over_earlier_ranks(ranks, kept)[0];
  ranks.allreduce(kept, Reduction::sum);
  total_training_rows_ = kept[0];
  total_validation_rows_ = kept[1];
  if (kept[0] == 0) throw InputError("every training row has weight 0");
  if (kept[1] == 0 && given[1] != 0) throw InputError("every validation row has weight 0");

  // The bits of a double that is not negative sort as it does.
  std::array<std::int64_t, 4> most{training_weights.any_other ? 1 : 0, validation_weights.any_other ? 1 : 0,
                                   bits_as<std::int64_t>(training_weights.largest),
                                   bits_as<std::int64_t>(validation_weights.largest)};
  ranks.allreduce(most, Reduction::max);
  training_weights_ = {most[0] == 0, weight_scale(bits_as<double>(most[2]), kept[0])};
  validation_weights_ = {most[1] == 0, weight_scale(bits_as<double>(most[3]), kept[1])};
}

}  // namespace shardboost
