#include "core/tree/constraints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "core/data/cuts.hpp"
#include "core/objective/objective.hpp"
#include "core/params/convert.hpp"
#include "core/params/wording.hpp"
#include "core/params/words.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kSetsPerWord = 64;

std::size_t feature_called(const std::string& name, const Schema& schema, std::string_view parameter) {
  const auto found = std::ranges::find(schema.features, name);
  if (found != schema.features.end()) return found - schema.features.begin();
  const std::optional<std::int64_t> position = as_integer(name);
  if (position && *position >= 0 && *position < std::ssize(schema.features)) return *position;
  const auto is_alike = [&](const std::string& feature) {
    return lower_case(stripped(feature)) == lower_case(stripped(name));
  };
  if (std::ranges::count_if(schema.features, is_alike) == 1)
    return std::ranges::find_if(schema.features, is_alike) - schema.features.begin();
  throw InputError(fmt::format("{}: \"{}\" is neither a feature's name nor a position from 0 to {}",
                               parameter, name, schema.features.size() - 1));
}

std::size_t class_called(const std::string& name, const Schema& schema) {
  auto found = std::ranges::find(schema.classes, name);
  if (const auto number = as_real(name); number && found == schema.classes.end())
    found = std::ranges::find(schema.classes, number, as_real);
  if (found == schema.classes.end()) throw InputError(fmt::format("class_weight: no label is \"{}\"", name));
  return found - schema.classes.begin();
}

// Gives each of `values` its number from the list, if it has one. index_of() finds a name.
template <class Value, class IndexOf>
void assign_numbers(const std::vector<NamedNumber>& list, std::vector<Value>& values,
                    std::string_view parameter, std::string_view things, IndexOf index_of) {
  const bool by_position = !list.empty() && list.front().name.empty();
  if (by_position && list.size() != values.size()) {
    throw InputError(fmt::format("{} has {} values for {} {}; give one for each, or name them as in NAME:1",
                                 parameter, list.size(), values.size(), things));
  }
  for (std::size_t i = 0; i < list.size(); ++i)
    values[by_position ? i : index_of(list[i].name)] = static_cast<Value>(list[i].value);
}

}  // namespace

std::vector<std::int8_t> monotone_directions(const Params& params, const Schema& schema) {
  if (!is_monotone(params)) return {};
  if (has_median_leaves(params.objective)) {
    throw InputError(
        "monotone_constraints cannot hold under l1, mape or quantile, whose leaves are quantiles; use huber");
  }
  std::vector<std::int8_t> directions(schema.features.size());
  assign_numbers(
      params.monotone_constraints, directions, "monotone_constraints", "features",
      [&](const std::string& name) { return feature_called(name, schema, "monotone_constraints"); });
  for (std::size_t feature = 0; feature < directions.size(); ++feature) {
    if (directions[feature] == 0 || !splits_by_sets(schema, feature, params.rules_version)) continue;
    throw InputError(fmt::format("monotone_constraints: \"{}\" is categorical, and its levels have no order",
                                 schema.features[feature]));
  }
  return directions;
}

std::size_t interaction_words(const Params& params) {
  return divide_up(params.interaction_constraints.size(), kSetsPerWord);
}

std::vector<std::uint64_t> interaction_masks(const Params& params, const Schema& schema) {
  const std::size_t words = interaction_words(params);
  std::vector<std::uint64_t> masks(schema.features.size() * words);
  for (std::size_t set = 0; set < params.interaction_constraints.size(); ++set) {
    for (const std::string& name : params.interaction_constraints[set]) {
      const std::size_t feature = feature_called(name, schema, "interaction_constraints");
      masks[feature * words + set / kSetsPerWord] |= std::uint64_t{1} << set % kSetsPerWord;
    }
  }
  return masks;
}

std::vector<double> stated_class_weights(const Params& params, const Schema& schema) {
  if (params.scale_pos_weight == 1 && !params.balance_classes && params.class_weight.empty()) return {};
  if (params.scale_pos_weight != 1 && (is_custom(params.objective) || schema.classes.size() != 2)) {
    throw InputError("scale_pos_weight is for the objective binary; for more classes, use class_weight");
  }
  if (is_custom(params.objective) || schema.classes.empty()) {
    throw InputError("class weights are for the objectives binary and multiclass; use " +
                     option_name("weight") + " for the others");
  }
  std::vector<double> weights(schema.classes.size(), 1);
  assign_numbers(params.class_weight, weights, "class_weight", "classes",
                 [&](const std::string& name) { return class_called(name, schema); });
  weights.back() *= params.scale_pos_weight;
  return weights;
}

std::vector<double> stated_feature_weights(const Params& params, const Schema& schema) {
  if (params.feature_weights.empty()) return {};
  std::vector<double> weights(schema.features.size(), 1);
  assign_numbers(params.feature_weights, weights, "feature_weights", "features",
                 [&](const std::string& name) { return feature_called(name, schema, "feature_weights"); });
  if (std::ranges::max(weights) == 0) throw InputError("feature_weights are all 0; give some feature more");
  return weights;
}

bool bounds_leaves(const Params& params) {
  return !has_median_leaves(params.objective) &&
         (params.max_delta_step > 0 || params.path_smooth > 0 || is_monotone(params));
}

}  // namespace shardboost
