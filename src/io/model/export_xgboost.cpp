#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <map>
#include <utility>

#include "core/objective/objective.hpp"
#include "core/params/table.hpp"
#include "core/params/wording.hpp"
#include "io/model/export.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr double kLargestFloat = std::numeric_limits<float>::max();

float nearest_float(double value) {
  return static_cast<float>(std::clamp(value, -kLargestFloat, kLargestFloat));
}

// For a float x, x <= threshold exactly if x < this.
float least_float_above(double threshold) {
  const float nearest = nearest_float(threshold);
  return nearest > threshold ? nearest : std::nextafter(nearest, std::numeric_limits<float>::max());
}

void check_float_thresholds(const Model& model, std::vector<std::string>& warnings) {
  constexpr double kLargestWholeFloat = 1 << 24;
  std::vector<std::map<float, double>> thresholds(model.schema.features.size());
  std::vector<bool> warned(thresholds.size());
  for (const Tree& tree : model.trees) {
    for (const TreeNode& node : tree) {
      if (node.is_leaf() || node.kind != SplitKind::threshold || std::isinf(node.value)) continue;
      const std::string& name = model.schema.features[node.feature];
      const double other =
          thresholds[node.feature].emplace(least_float_above(node.value), node.value).first->second;
      if (other != node.value) {
        throw InputError(fmt::format(
            "XGBoost compares float32 values, which cannot tell the thresholds {} and {} of {} apart; use "
            "{}, or shift or round that feature and train again",
            other, node.value, shown(name), option_set_to("format", "lightgbm")));
      }
      if (std::abs(node.value) <= kLargestWholeFloat || warned[node.feature]) continue;
      warned[node.feature] = true;
      warnings.push_back(fmt::format(
          "XGBoost rounds {} to float32, which at {} drops whole digits, so rows near a threshold may "
          "change sides; {} is exact",
          shown(name), node.value, option_set_to("format", "lightgbm")));
    }
  }
}

// XGBoost's lists of floats refuse a number without a point or an exponent.
std::string float_list(const std::vector<float>& values) {
  std::string text;
  for (const float value : values) {
    const std::string digits = fmt::format("{}", value);
    text +=
        (text.empty() ? "" : ",") + digits + (digits.find_first_of(".e") == std::string::npos ? ".0" : "");
  }
  return text;
}

// In XGBoost's terms: x < condition goes left, or else the listed codes go right.
struct XgboostSplit {
  float condition = 0;
  LevelSet codes{};
  bool swapped = false;  // whether its left child is our right one
};

XgboostSplit xgboost_split(const Model& model, const Tree& tree, const TreeNode& split) {
  constexpr float kAllGoRight = std::numeric_limits<float>::lowest();
  if (split.kind == SplitKind::threshold) {
    if (split.value == HUGE_VAL) return {.condition = kAllGoRight, .swapped = true};
    return {least_float_above(split.value)};
  }
  LevelSet codes = codes_apart_from_missing(model, tree, split);
  if (codes.empty())
    return {.condition = kAllGoRight, .swapped = split.missing_left == 1};  // it takes no empty set
  return {.codes = std::move(codes), .swapped = split.missing_left == 0};
}

std::string xgboost_tree(const Model& model, std::size_t id) {
  const Tree& tree = model.trees[id];
  std::vector<std::uint32_t> order = {0};  // our nodes, in XGBoost's numbering: right = left + 1 there too
  std::vector<std::int64_t> parents = {std::numeric_limits<std::int32_t>::max()};
  std::vector<std::int64_t> lefts, rights, features, default_left, types, nodes, segments, sizes, codes;
  std::vector<float> conditions, weights, gains, rows;
  for (std::int64_t i = 0; i < std::ssize(order); ++i) {
    const TreeNode& node = tree[order[i]];
    const bool is_leaf = node.is_leaf();
    if (is_leaf && std::abs(node.value) > kLargestFloat) {
      throw InputError(fmt::format("XGBoost holds leaves as float32, and tree {} has one of {}; use {}", id,
                                   node.value, option_set_to("format", "lightgbm")));
    }
    const XgboostSplit split =
        is_leaf ? XgboostSplit{nearest_float(node.value)} : xgboost_split(model, tree, node);
    lefts.push_back(is_leaf ? -1 : std::ssize(order));
    rights.push_back(is_leaf ? -1 : std::ssize(order) + 1);
    features.push_back(is_leaf ? 0 : std::int64_t{node.feature});
    default_left.push_back(!is_leaf && (node.missing_left == 1) != split.swapped ? 1 : 0);
    types.push_back(split.codes.empty() ? 0 : 1);
    conditions.push_back(split.condition);
    weights.push_back(is_leaf ? split.condition : 0);
    gains.push_back(nearest_float(node.gain));
    rows.push_back(static_cast<float>(node.rows));  // as its hessians, so that its SHAP values are ours
    if (is_leaf) continue;
    order.insert(order.end(), {node.left + (split.swapped ? 1 : 0), node.left + (split.swapped ? 0 : 1)});
    parents.insert(parents.end(), {i, i});
    if (split.codes.empty()) continue;
    nodes.push_back(i);
    segments.push_back(std::ssize(codes));
    sizes.push_back(std::ssize(split.codes));
    codes.insert(codes.end(), split.codes.begin(), split.codes.end());
  }

  std::string json = fmt::format(
      R"({{"id":{},"tree_param":{{"num_deleted":"0","num_feature":"{}","num_nodes":"{}","size_leaf_vector":"1"}})",
      id, model.schema.features.size(), tree.size());
  for (const auto& [name, list] : {std::pair("left_children", &lefts),
                                   {"right_children", &rights},
                                   {"parents", &parents},
                                   {"split_indices", &features},
                                   {"default_left", &default_left},
                                   {"split_type", &types},
                                   {"categories_nodes", &nodes},
                                   {"categories_segments", &segments},
                                   {"categories_sizes", &sizes},
                                   {"categories", &codes}}) {
    json += fmt::format(R"(,"{}":[{}])", name, fmt::join(*list, ","));
  }
  for (const auto& [name, list] : {std::pair("split_conditions", &conditions),
                                   {"base_weights", &weights},
                                   {"loss_changes", &gains},
                                   {"sum_hessian", &rows}}) {
    json += fmt::format(R"(,"{}":[{}])", name, float_list(*list));
  }
  return json + '}';
}

}  // namespace

// Features go unnamed: XGBoost forbids some names, and with any it refuses a plain matrix.
std::string to_xgboost_json(const Model& model, std::vector<std::string>& warnings) {
  check_float_thresholds(model, warnings);
  const std::size_t features = model.schema.features.size();
  std::vector<std::string_view> types;
  for (std::size_t feature = 0; feature < model.schema.types.size(); ++feature)
    types.emplace_back(model.schema.is_category(feature) ? R"("c")" : R"("float")");
  std::vector<std::size_t> round_starts;
  for (std::size_t round = 0; round <= model.rounds(); ++round)
    round_starts.push_back(round * model.outputs());
  std::vector<std::size_t> outputs;
  for (std::size_t tree = 0; tree < model.trees.size(); ++tree) outputs.push_back(tree % model.outputs());

  const ObjectiveSpec& spec = spec_of(model.params.objective);
  const bool softmax = spec.link == Link::softmax;
  double setting = spec.parameter.empty() ? 1 : real_param(model.params, spec.parameter);
  if (softmax) setting = static_cast<double>(model.outputs());
  const double neutral_score = softmax ? 0 : predicted_value(model.params.objective, 0);
  std::string json = fmt::format(
      R"({{"version":[2,0,0],"learner":{{"attributes":{{}},"feature_names":[],"feature_types":[{}],
"objective":{{"name":"{}","{}":{{"{}":"{}"}}}},
"learner_model_param":{{"base_score":"{}","boost_from_average":"0","num_class":"{}","num_feature":"{}","num_target":"1"}},
"gradient_booster":{{"name":"gbtree","model":{{"gbtree_model_param":{{"num_parallel_tree":"1","num_trees":"{}"}},
"iteration_indptr":[{}],"tree_info":[{}],"trees":[)",
      fmt::join(types, ","), spec.xgboost.name, spec.xgboost.group, spec.xgboost.key, setting, neutral_score,
      model.outputs() > 1 ? model.outputs() : 0, features, model.trees.size(), fmt::join(round_starts, ","),
      fmt::join(outputs, ","));
  for (std::size_t tree = 0; tree < model.trees.size(); ++tree)
    json += (tree == 0 ? "\n" : ",\n") + xgboost_tree(model, tree);
  return json + "]}}}}\n";
}

}  // namespace shardboost
