#include "core/data/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <string_view>
#include <utility>

#include "core/data/query_ranges.hpp"
#include "core/util/math.hpp"
#include "core/util/parallel.hpp"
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
  for (const auto& [column, name] :
       {std::pair(&rows.offsets, "offsets"), std::pair(&rows.queries, "queries")}) {
    if (column->rows == 0 || column->rows == rows.size()) continue;
    throw InputError(
        fmt::format("the {} data has {} rows, and {} for {}", part, rows.size(), name, column->rows));
  }
  if (rows.size() != 0 && rows.labels.columns != schema.label_columns()) {
    throw InputError(fmt::format("the {} data has {} columns of labels where {} are expected", part,
                                 rows.labels.columns, schema.label_columns()));
  }
  if (rows.size() != 0 && rows.features.columns != schema.features.size()) {
    throw InputError(fmt::format("the {} data has {} features where {} are named", part,
                                 rows.features.columns, schema.features.size()));
  }
}

struct ValueTally {
  double largest_weight = 0;
  bool any_zero = false;   // weight
  bool any_other = false;  // than 0 and 1
  LabelSummary labels{};
  std::size_t longest_query = 0;

  // These store only what changes, so that a row need not wait for the one before.
  void add_weight(double weight) {
    if (weight > largest_weight) largest_weight = weight;
    if (weight != 1) any_other = true;
  }

  void add_label(double label, bool whole, bool ends_interval) {
    if (label < labels.lowest) labels.lowest = label;
    if (label > labels.highest) labels.highest = label;
    if (!whole) labels.whole = false;
    if (!ends_interval) labels.intervals = false;
  }

  void add(const ValueTally& other) {
    largest_weight = std::max(largest_weight, other.largest_weight);
    longest_query = std::max(longest_query, other.longest_query);
    any_zero = any_zero || other.any_zero;
    any_other = any_other || other.any_other;
    labels = {std::min(labels.lowest, other.labels.lowest), std::max(labels.highest, other.labels.highest),
              labels.whole && other.labels.whole, labels.intervals && other.labels.intervals};
  }
};

ValueTally check_values(const LabeledRows& rows, std::span<const RowRange> queries, const Schema& schema,
                        std::int64_t first_row, std::string_view part) {
  const auto classes = static_cast<double>(schema.classes.size());
  const auto refuse = [&](std::size_t row, std::string_view what, double value, std::string_view rule) {
    throw InputError(fmt::format("{} row {}: {} {} is not {}", part, first_row + row, what, value, rule));
  };
  const auto tallies = tally_rows(rows.size(), ValueTally{}, [&](ValueTally& tally, std::size_t row) {
    const double weight = rows.weight(row);
    if (!(weight >= 0 && weight <= kLargestWeight)) refuse(row, "weight", weight, "between 0 and 1e30");
    if (weight == 0) return tally.add({.any_zero = true});
    for (std::size_t column = 0; column < rows.labels.columns; ++column) {
      const double label = rows.labels.at(row, column);
      const bool may_be_bound = column == 1 && rows.labels.columns == 2;
      if (!(std::abs(label) <= kLargestLabel) && !(may_be_bound && label == HUGE_VAL))
        refuse(row, "label", label, "between -1e75 and 1e75");
      const bool whole =
          std::abs(label) > 0x1p53 || label == static_cast<double>(static_cast<std::int64_t>(label));
      if (classes > 0 && (label < 0 || label >= classes || !whole))
        refuse(row, "label", label, "the index of a class");
      const bool ends_interval =
          !may_be_bound || (label > 0 && rows.labels.at(row) >= 0 && rows.labels.at(row) <= label);
      tally.add_label(label, whole, ends_interval);
    }
    tally.add_weight(weight);
    for (std::size_t column = 0; rows.offsets.rows != 0 && column < rows.offsets.columns; ++column) {
      const double offset = rows.offsets.at(row, column);
      if (!(std::abs(offset) <= kLargestLabel)) refuse(row, "offset", offset, "between -1e75 and 1e75");
    }
  });
  ValueTally all;
  for (const auto [begin, end] : queries) {
    all.longest_query = std::max<std::size_t>(all.longest_query, end - begin);
    if (end - begin <= kMostQueryRows) continue;
    throw InputError(fmt::format("{} row {}: its query has {} rows, and the limit is {}", part,
                                 first_row + begin, end - begin, kMostQueryRows));
  }
  for (const ValueTally& tally : tallies) all.add(tally);
  return all;
}

double weight_scale(double largest_weight, std::int64_t rows) {
  return power_of_two(60 - bits_in(rows) - exponent_of(largest_weight));
}

// Collective.
double total_weight(Communicator& ranks, const LabeledRows& rows, double scale) {
  const auto sums = tally_rows(rows.size(), std::int64_t{0}, [&](std::int64_t& sum, std::size_t row) {
    sum += integer_weight(rows.weight(row), scale);
  });
  return static_cast<double>(
             reduce_over_ranks(ranks, std::reduce(sums.begin(), sums.end()), Reduction::sum)) /
         scale;
}

}  // namespace

void Dataset::drop_weightless_rows(LabeledRows& rows, std::vector<RowRange>& queries, KeptRows& kept) {
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    if (rows.weight(row) > 0) kept.rows.push_back(row);
  }
  for (MatrixView* view : {&rows.features, &rows.labels, &rows.weights, &rows.offsets}) {
    if (view->rows == 0) continue;
    if (view->picked_rows != nullptr) throw std::invalid_argument("weighted rows cannot be picked twice");
    view->picked_rows = kept.rows.data();
    view->rows = kept.rows.size();
  }
  kept.query_numbers = query_numbers(queries, kept.rows);
  rows.queries = MatrixView::column(kept.query_numbers);
  queries = find_queries(rows.queries);
}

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

  ValueTally training_values;
  ValueTally validation_values;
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
    training_queries_ = find_queries(training.queries);
    validation_queries_ = find_queries(validation.queries);
    training_values = check_values(training, training_queries_, schema_, first_given[0], "training");
    validation_values = check_values(validation, validation_queries_, schema_, first_given[1], "validation");
    if (training_values.any_zero) drop_weightless_rows(training_, training_queries_, kept_training_);
    if (validation_values.any_zero) drop_weightless_rows(validation_, validation_queries_, kept_validation_);
  });

  std::array kept{static_cast<std::int64_t>(training_.size()), static_cast<std::int64_t>(validation_.size())};
  first_row_ = sum_over_earlier_ranks(ranks, kept)[0];
  ranks.allreduce(kept, Reduction::sum);
  total_training_rows_ = kept[0];
  total_validation_rows_ = kept[1];
  if (kept[0] == 0) throw InputError("every training row has weight 0");
  if (kept[1] == 0 && given[1] != 0) throw InputError("every validation row has weight 0");

  struct Own {
    ValueTally training;
    ValueTally validation;
    std::size_t offset_columns;
    bool lacks_queries;
    bool trains_with_offsets;
    bool validates_without;
  };
  const auto offsets_in = [](const LabeledRows& rows) {
    return rows.offsets.rows != 0 ? rows.offsets.columns : 0;
  };
  const Own own{training_values,
                validation_values,
                std::max(offsets_in(training), offsets_in(validation)),
                training.queries.rows != training.size() || validation.queries.rows != validation.size(),
                offsets_in(training) != 0,
                validation.size() != 0 && offsets_in(validation) == 0};
  has_queries_ = true;
  bool trains_with_offsets = false;
  bool validates_without = false;
  for (const Own& each : concatenate_over_ranks<Own>(ranks, {&own, 1})) {
    training_values.add(each.training);
    validation_values.add(each.validation);
    offset_columns_ = std::max(offset_columns_, each.offset_columns);
    has_queries_ = has_queries_ && !each.lacks_queries;
    trains_with_offsets = trains_with_offsets || each.trains_with_offsets;
    validates_without = validates_without || each.validates_without;
  }
  schema_.unnamed_offset = trains_with_offsets && schema_.offset.empty();
  validation_lacks_offsets_ = trains_with_offsets && validates_without;
  training_weights_ = {!training_values.any_other, weight_scale(training_values.largest_weight, kept[0])};
  training_weights_.total = training_weights_.all_one
                                ? static_cast<double>(kept[0])
                                : total_weight(ranks, training_, training_weights_.scale);
  validation_weights_ = {!validation_values.any_other,
                         weight_scale(validation_values.largest_weight, kept[1])};
  training_values.add(validation_values);
  labels_ = training_values.labels;
  longest_query_ = training_values.longest_query;
  fail_together(ranks, [&] {
    for (const LabeledRows* part : {&training, &validation}) {
      if (offsets_in(*part) != 0 && offsets_in(*part) != offset_columns_)
        throw InputError("all offsets must have the same number of columns");
    }
  });
}

}  // namespace shardboost
