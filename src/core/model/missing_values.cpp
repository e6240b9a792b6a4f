#include "core/model/missing_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "core/data/sparse_rows.hpp"
#include "core/params/wording.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

// The features that have splits, none of which must have seen a missing value. One that sends them to its
// smaller child must have, and so must one that separates nothing else.
std::vector<std::uint32_t> features_that_look_filled(const Model& model) {
  if (model.params.rules_version < 2) return {};  // such a model has no record of them
  std::vector<bool> is_split(model.schema.features.size());
  std::vector<bool> saw_missing(is_split.size());
  for (const Tree& tree : model.trees) {
    for (const TreeNode& node : tree) {
      if (node.is_leaf()) continue;
      is_split[node.feature] = true;
      const bool left_is_larger = tree[node.left].rows > tree[node.left + 1].rows;
      const bool parts_only_missing =
          node.kind == SplitKind::levels ? tree.levels_of(node).empty() : node.value == HUGE_VAL;
      if (parts_only_missing || (node.missing_left == 1) != left_is_larger) saw_missing[node.feature] = true;
    }
  }
  std::vector<std::uint32_t> features;
  for (std::uint32_t feature = 0; feature < is_split.size(); ++feature) {
    if (is_split[feature] && !saw_missing[feature]) features.push_back(feature);
  }
  return features;
}

void count_missing_entries(const MatrixView& rows, std::span<const std::uint32_t> features,
                           std::span<std::int64_t> counts) {
  const bool absent_is_missing = std::isnan(rows.sparse().absent);
  std::vector<std::uint32_t> others(rows.columns);  // entries that differ from an absent cell in this
  for (std::size_t row = 0; row < rows.rows; ++row) {
    for_each_entry(rows, row, [&](std::uint32_t feature, double value) {
      if (std::isnan(value) != absent_is_missing) ++others[feature];
    });
  }
  for (std::size_t i = 0; i < features.size(); ++i)
    counts[i] += absent_is_missing ? rows.rows - others[features[i]] : others[features[i]];
}

}  // namespace

void record_missing_values(Model& model, std::span<const std::uint32_t> had_missing) {
  std::vector<std::uint32_t>& recorded = model.schema.had_missing;
  if (had_missing.empty() && recorded.empty()) return;
  std::vector<std::uint32_t> features = features_that_look_filled(model);
  std::erase_if(features, [&](std::uint32_t feature) {
    return !std::ranges::binary_search(had_missing, feature) &&
           !std::ranges::binary_search(recorded, feature);
  });
  recorded = std::move(features);
}

MissingValueWatch::MissingValueWatch(const Model& model) {
  std::ranges::set_difference(features_that_look_filled(model), model.schema.had_missing,
                              std::back_inserter(features_));
}

void MissingValueWatch::count(const MatrixView& rows, std::span<std::int64_t> counts) const {
  if (features_.empty()) return;
  if (rows.is_sparse()) return count_missing_entries(rows, features_, counts);
  using Counts = std::vector<std::int64_t>;
  const auto count_row = [&](Counts& tally, std::size_t row) {
    for (std::size_t i = 0; i < features_.size(); ++i) {
      if (std::isnan(rows.at(row, features_[i]))) ++tally[i];
    }
  };
  for (const Counts& tally : tally_rows(rows.rows, Counts(features_.size()), count_row)) {
    for (std::size_t i = 0; i < tally.size(); ++i) counts[i] += tally[i];
  }
}

std::vector<std::string> MissingValueWatch::warnings(const Schema& schema,
                                                     std::span<const std::int64_t> counts,
                                                     std::int64_t rows) const {
  constexpr std::int64_t kMostNamed = 10;
  std::vector<std::string> said;
  std::int64_t columns = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0 || ++columns > kMostNamed) continue;
    said.push_back(fmt::format(
        "column \"{}\" is missing in {} of {} rows, but the model learned no way for missing values "
        "there; they follow the larger side of each split",
        schema.features[features_[i]], counts[i], rows));
  }
  if (columns > kMostNamed)
    said.push_back(fmt::format("{} more columns have such missing values", columns - kMostNamed));
  return said;
}

std::string missing_offset_warning() {
  return fmt::format(
      "the model was trained with an offset, and these rows have none, so it counts as 0; give {}",
      option_name("offset"));
}

}  // namespace shardboost
