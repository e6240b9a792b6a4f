#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "core/objective/outputs.hpp"
#include "core/params/choices.hpp"
#include "core/params/table.hpp"
#include "core/params/wording.hpp"
#include "io/model/export.hpp"
#include "io/text/numbers.hpp"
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
  std::vector<std::uint32_t> codes{};
  bool swapped = false;  // whether its left child is our right one
};

XgboostSplit xgboost_split(const Tree& tree, const TreeNode& split, const ExportedLevels& levels) {
  constexpr float kAllGoRight = std::numeric_limits<float>::lowest();
  if (split.kind == SplitKind::threshold) {
    if (split.value == HUGE_VAL) return {.condition = kAllGoRight, .swapped = true};
    return {least_float_above(split.value)};
  }
  TreeNode unseen = split;  // as if missing values went where numbers that are no codes do
  if (tree.unseen_right) unseen.missing_left = 0;
  std::vector<std::uint32_t> codes = levels.apart_from_missing(tree, unseen);
  if (codes.empty())
    return {.condition = kAllGoRight, .swapped = unseen.missing_left == 1};  // it takes no empty set
  return {.codes = std::move(codes), .swapped = unseen.missing_left == 0};
}

std::string xgboost_tree(const Model& model, std::size_t id, std::span<const ExportedLevels> levels) {
  const Tree& tree = model.trees[id];
  const std::vector<double> means = node_means(tree);
  std::vector<std::uint32_t> order = {0};  // our nodes, in XGBoost's numbering: right = left + 1 there too
  std::vector<std::int64_t> parents = {std::numeric_limits<std::int32_t>::max()};
  std::vector<std::int64_t> lefts, rights, features, default_left, types, nodes, segments, sizes, codes;
  std::vector<float> conditions, weights, gains, covers;
  for (std::int64_t i = 0; i < std::ssize(order); ++i) {
    const TreeNode& node = tree[order[i]];
    const bool is_leaf = node.is_leaf();
    if (is_leaf && std::abs(node.value) > kLargestFloat) {
      throw InputError(fmt::format("XGBoost holds leaves as float32, and tree {} has one of {}; use {}", id,
                                   node.value, option_set_to("format", "lightgbm")));
    }
    const XgboostSplit split =
        is_leaf ? XgboostSplit{nearest_float(node.value)} : xgboost_split(tree, node, levels[node.feature]);
    lefts.push_back(is_leaf ? -1 : std::ssize(order));
    rights.push_back(is_leaf ? -1 : std::ssize(order) + 1);
    features.push_back(is_leaf ? 0 : std::int64_t{node.feature});
    default_left.push_back(!is_leaf && (node.missing_left == 1) != split.swapped ? 1 : 0);
    types.push_back(split.codes.empty() ? 0 : 1);
    conditions.push_back(split.condition);
    weights.push_back(nearest_float(means[order[i]]));
    gains.push_back(nearest_float(node.gain));
    covers.push_back(nearest_float(node.cover));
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
                                   {"sum_hessian", &covers}}) {
    json += fmt::format(R"(,"{}":[{}])", name, float_list(*list));
  }
  return json + '}';
}

// XGBoost 3.2 joins the names of a pandas column's categories, and cuts the bytes by the names' lengths in
// characters. So that it finds the training table's levels beyond ASCII, the pieces become further names for
// them, unless one would stand for two levels. Returns whether they did.
bool add_miscut_names(ExportedLevels& levels) {
  std::map<std::string, std::uint32_t> codes;  // in the order that pandas gives its categories
  for (std::uint32_t code = 0; code < levels.names.size(); ++code) codes.emplace(levels.names[code], code);
  std::string joined;
  for (const auto& entry : codes) joined += entry.first;
  std::map<std::string, std::uint32_t> pieces;
  std::size_t start = 0;
  for (const auto& [name, code] : codes) {
    const std::size_t length = std::ranges::count_if(name, [](char c) { return (c & 0xC0) != 0x80; });
    const std::string piece = joined.substr(std::exchange(start, start + length), length);
    if (piece != name && (codes.contains(piece) || !pieces.emplace(piece, code).second)) return false;
  }
  std::map<std::uint32_t, std::uint32_t> aliases;
  for (const auto& [piece, code] : pieces) {
    aliases[code] = levels.names.size();
    levels.names.push_back(piece);
  }
  for (std::vector<std::uint32_t>& theirs : levels.codes) {
    for (std::size_t i = theirs.size(); i-- > 0;) {
      if (aliases.contains(theirs[i])) theirs.push_back(aliases[theirs[i]]);
    }
  }
  return true;
}

// The categories that XGBoost 3.1 and later recode a data frame's by. It needs a list for just those columns
// that the frame has as categories, but asks for none if the frame has no such column.
class CategoryContainer {
 public:
  CategoryContainer(const Schema& schema, std::span<ExportedLevels> levels,
                    std::vector<std::string>& warnings) {
    const bool lists_all = std::ranges::none_of(levels, &ExportedLevels::is_frame_category);
    for (std::size_t feature = 0; feature < levels.size(); ++feature) {
      ExportedLevels& own = levels[feature];
      if (!schema.is_category(feature) || !(own.is_frame_category || lists_all)) {
        columns_.emplace_back(R"({"offsets":[],"values":[]})");
      } else if (own.are_text) {
        if (!add_miscut_names(own)) {
          warnings.push_back(fmt::format(
              "XGBoost 3.2 misreads the levels of {} beyond ASCII in a pandas frame; give it their codes",
              shown(schema.features[feature])));
        }
        add_text(own.names);
      } else if (!add_integers(own.names, schema.types[feature].frame_dtype)) {
        add_text(own.names);
        warnings.push_back(fmt::format(
            "XGBoost's categories are integers or text, so give it those of {} as text, such as {}",
            shown(schema.features[feature]), shown(own.names[0])));
      }
      segments_.push_back(sorted_.size());
    }
  }

  // A member of the booster's model, and a comma; empty without categories.
  [[nodiscard]] std::string json() const {
    if (sorted_.empty()) return "";
    return fmt::format(R"("cats":{{"enc":[{}],"feature_segments":[{}],"sorted_idx":[{}]}},)",
                       fmt::join(columns_, ","), fmt::join(segments_, ","), fmt::join(sorted_, ","));
  }

 private:
  template <class Key>
  void add_order(const std::vector<Key>& keys) {
    const auto first = sorted_.insert(sorted_.end(), keys.size(), 0);
    std::iota(first, sorted_.end(), 0);
    std::sort(first, sorted_.end(), [&](std::size_t a, std::size_t b) { return keys[a] < keys[b]; });
  }

  void add_text(const std::vector<std::string>& names) {
    std::vector<std::vector<signed char>> keys;  // it compares them so
    std::vector<int> bytes;
    std::vector<std::size_t> offsets(names.empty() ? 0 : 1);
    for (const std::string& name : names) {
      keys.emplace_back(name.begin(), name.end());
      bytes.insert(bytes.end(), keys.back().begin(), keys.back().end());
      offsets.push_back(bytes.size());
    }
    columns_.push_back(
        fmt::format(R"({{"offsets":[{}],"values":[{}]}})", fmt::join(offsets, ","), fmt::join(bytes, ",")));
    add_order(keys);
  }

  // False unless they all are. A frame's categories must have the very type that is given here.
  bool add_integers(const std::vector<std::string>& names, std::string_view dtype) {
    constexpr int kFirstType = 9;
    constexpr std::array<std::string_view, 8> kTypes = {"int8",  "uint8",  "int16", "uint16",
                                                        "int32", "uint32", "int64", "uint64"};
    std::vector<std::int64_t> values;
    for (const std::string& name : names) {
      const std::optional<std::int64_t> value = parse_integer(name, {});
      if (!value) return false;
      values.push_back(*value);
    }
    const auto type =
        std::ranges::find(kTypes, std::ranges::count(kTypes, dtype) > 0 ? dtype : "int64") - kTypes.begin();
    columns_.push_back(
        fmt::format(R"({{"type":{},"values":[{}]}})", kFirstType + type, fmt::join(values, ",")));
    add_order(values);
    return true;
  }

  std::vector<std::string> columns_;
  std::vector<std::size_t> segments_ = {0};
  std::vector<std::size_t> sorted_;  // each column's places, in the order of its names
};

}  // namespace

// Features go unnamed: XGBoost forbids some names, and with any it refuses a plain matrix.
std::string to_xgboost_json(const Model& model, std::vector<ExportedLevels> levels,
                            std::vector<std::string>& warnings) {
  check_float_thresholds(model, warnings);
  const CategoryContainer categories(model.schema, levels, warnings);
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
  const bool by_class = has_output_per_class(model.params.objective, model.schema);
  std::string setting =
      fmt::format("{}", spec.parameter.empty() ? 1 : real_param(model.params, spec.parameter));
  if (softmax) setting = std::to_string(model.outputs());
  if (has_output_per_quantile(model.params))
    setting = fmt::format("[{}]", fmt::join(model.params.quantiles, ","));
  if (model.params.objective == Objective::aft)
    setting += fmt::format(R"(","aft_loss_distribution":"{})", name_of(model.params.aft_distribution));
  if (model.params.zero_as_missing)
    warnings.emplace_back(
        "the model takes the number 0 for a missing value; give the export NaN in its place");
  const double neutral_score = softmax ? 0 : predicted_value(model.params.objective, 0);
  std::string json = fmt::format(
      R"({{"version":[2,0,0],"learner":{{"attributes":{{}},"feature_names":[],"feature_types":[{}],
"objective":{{"name":"{}","{}":{{"{}":"{}"}}}},
"learner_model_param":{{"base_score":"{}","boost_from_average":"0","num_class":"{}","num_feature":"{}","num_target":"{}"}},
"gradient_booster":{{"name":"gbtree","model":{{{}"gbtree_model_param":{{"num_parallel_tree":"1","num_trees":"{}"}},
"iteration_indptr":[{}],"tree_info":[{}],"trees":[)",
      fmt::join(types, ","), spec.xgboost.name, spec.xgboost.group, spec.xgboost.key, setting, neutral_score,
      by_class ? model.outputs() : 0, features, by_class ? 1 : model.outputs(), categories.json(),
      model.trees.size(), fmt::join(round_starts, ","), fmt::join(outputs, ","));
  for (std::size_t tree = 0; tree < model.trees.size(); ++tree)
    json += (tree == 0 ? "\n" : ",\n") + xgboost_tree(model, tree, levels);
  return json + "]}}}}\n";
}

}  // namespace shardboost
