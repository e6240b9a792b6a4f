#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <set>
#include <utility>

#include "core/model/forest.hpp"
#include "core/objective/objective.hpp"
#include "core/params/wording.hpp"
#include "core/util/portable.hpp"
#include "io/model/export.hpp"
#include "io/model/json_appender.hpp"
#include "io/model/lightgbm_format.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

using lightgbm::kByCategory, lightgbm::kDefaultLeft, lightgbm::kWordBits;

std::string lightgbm_objective(const Model& model) {
  const ObjectiveSpec& spec = spec_of(model.params.objective);
  if (model.outputs() == 1) return std::string(spec.lightgbm);
  if (spec.link == Link::log) {
    throw InputError(
        fmt::format("LightGBM has no objective with several outputs and the log link of {}; use {}",
                    spec.choice.name, option_set_to("format", "xgboost")));
  }
  if (spec.link == Link::identity) return "regression";
  return fmt::format(fmt::runtime(spec.link == Link::softmax ? "multiclass num_class:{}"
                                                             : "multiclassova num_class:{} sigmoid:1"),
                     model.outputs());
}

// Which features are categorical, and their codes. Prediction reads none of it.
std::vector<std::string> feature_infos(std::span<const ExportedLevels> levels) {
  std::vector<std::string> infos;
  for (const ExportedLevels& feature : levels) {
    std::string& info = infos.emplace_back(feature.names.empty() ? "none" : "-1");
    for (const auto& codes : feature.codes) {
      for (const std::uint32_t code : codes) info += fmt::format(":{}", code);
    }
  }
  return infos;
}

// Spaces separate the names, and LightGBM puts them into JSON without escaping them.
std::vector<std::string> lightgbm_names(const Schema& schema, std::vector<std::string>& warnings) {
  const auto is_barred = [](unsigned char c) {
    return c <= ' ' || std::string_view(R"(",:[]{}\)").find(static_cast<char>(c)) != std::string_view::npos;
  };
  std::set<std::string> taken(schema.features.begin(), schema.features.end());
  std::vector<std::string> names;
  bool warned = false;
  for (const std::string& given : schema.features) {
    std::string& name = names.emplace_back(given);
    if (!name.empty() && std::ranges::none_of(name, is_barred)) continue;
    std::ranges::replace_if(name, is_barred, '_');
    while (!taken.insert(name).second) name += '_';
    if (std::exchange(warned, true)) continue;
    warnings.push_back(fmt::format(
        "LightGBM bars spaces and JSON's punctuation from names, so the export has {} for {}, and so on",
        shown(name), shown(given)));
  }
  return names;
}

void check_is_not_near_zero(const Model& model, const TreeNode& split) {
  if (split.value == 0 || split.value >= kLargestZero || split.value < -kLargestZero) return;
  throw InputError(fmt::format(
      "LightGBM takes values up to {} for zero, and {} has the threshold {}; scale that feature "
      "and train again",
      static_cast<float>(kLargestZero), shown(model.schema.features[split.feature]), split.value));
}

// Each set's bits follow the last set's.
struct CategoryBits {
  std::vector<std::int64_t> boundaries = {0};
  std::vector<std::int64_t> words;

  // Returns the set's number.
  std::size_t add(const std::vector<std::uint32_t>& codes) {
    const std::size_t first = words.size();
    words.resize(first + (codes.empty() ? 0 : codes.back() / kWordBits) + 1);
    for (const std::uint32_t code : codes)
      words[first + code / kWordBits] |= std::int64_t{1} << code % kWordBits;
    boundaries.push_back(std::ssize(words));
    return boundaries.size() - 2;
  }
};

// What LightGBM holds for splits and for leaves alike.
struct NodeLists {
  std::vector<double> values;
  std::vector<double> weights;
  std::vector<std::int64_t> counts;
};

template <class Item>
std::string list_line(std::string_view name, const std::vector<Item>& items) {
  return fmt::format("{}={}\n", name, fmt::join(items, " "));
}

std::string lightgbm_tree(const Model& model, const Tree& tree, std::span<const ExportedLevels> levels) {
  // Its counts are 32-bit, and only their ratios matter.
  const std::int64_t rows_per_count = tree[0].rows / std::numeric_limits<std::int32_t>::max() + 1;
  const std::vector<double> means = node_means(tree);
  NodeLists splits;
  NodeLists leaves;
  std::vector<std::int64_t> numbers;  // by node: a split's index, or the complement of a leaf's
  for (const TreeNode& node : tree) {
    NodeLists& lists = node.is_leaf() ? leaves : splits;
    numbers.push_back(node.is_leaf() ? ~std::ssize(lists.values) : std::ssize(lists.values));
    lists.values.push_back(means[numbers.size() - 1]);
    lists.weights.push_back(node.cover);
    constexpr double kCountsByCover = 1e9;  // for a model that came from XGBoost, which has no counts
    lists.counts.push_back(tree[0].rows != 0
                               ? divide_up(node.rows, rows_per_count)
                               : std::llround(std::max(node.cover / tree[0].cover * kCountsByCover, 1.0)));
  }

  std::vector<std::int64_t> features, decisions, lefts, rights;
  std::vector<double> gains, thresholds;
  CategoryBits sets;
  for (const TreeNode& node : tree) {
    if (node.is_leaf()) continue;
    features.push_back(node.feature);
    gains.push_back(std::min<double>(node.gain, std::numeric_limits<float>::max()));
    lefts.push_back(numbers[node.left]);
    rights.push_back(numbers[node.left + 1]);
    if (node.kind == SplitKind::threshold) {
      check_is_not_near_zero(model, node);
      thresholds.push_back(node.value);
      decisions.push_back(
          (model.params.zero_as_missing ? lightgbm::kZeroIsMissing : lightgbm::kNanIsMissing) +
          (node.missing_left == 1 ? kDefaultLeft : 0));
    } else {
      thresholds.push_back(
          static_cast<double>(sets.add(levels[node.feature].apart_from_missing(tree, node))));
      decisions.push_back(lightgbm::kNanIsMissing + kByCategory);
      if (node.missing_left == 1) std::swap(lefts.back(), rights.back());  // missing levels always go right
    }
  }

  std::string text =
      fmt::format("num_leaves={}\nnum_cat={}\n", leaves.values.size(), sets.boundaries.size() - 1);
  text += list_line("split_feature", features) + list_line("split_gain", gains) +
          list_line("threshold", thresholds);
  text += list_line("decision_type", decisions) + list_line("left_child", lefts) +
          list_line("right_child", rights);
  for (const auto& [name, lists] : {std::pair(std::string("leaf"), &leaves), {"internal", &splits}}) {
    text += list_line(name + "_value", lists->values) + list_line(name + "_weight", lists->weights) +
            list_line(name + "_count", lists->counts);
  }
  if (!sets.words.empty())
    text += list_line("cat_boundaries", sets.boundaries) + list_line("cat_threshold", sets.words);
  return text + "is_linear=0\nshrinkage=1\n\n\n";
}

// LightGBM's Python package recodes the categorical columns of a data frame by these lists, in their order.
// It refuses a frame with another number of such columns, so even an empty list keeps it from using the
// frame's own codes.
std::string pandas_categorical(std::span<const ExportedLevels> levels) {
  std::vector<std::string> lists;
  for (const ExportedLevels& feature : levels) {
    if (!feature.is_frame_category) continue;
    std::string& list = lists.emplace_back();
    if (feature.are_text) {
      json_appender::append(list, feature.names);
    } else {
      list = fmt::format("[{}]", fmt::join(feature.names, ","));
    }
  }
  const bool has_categories = !lists.empty() || std::ranges::any_of(levels, &ExportedLevels::by_value);
  return has_categories ? fmt::format("\npandas_categorical:[{}]\n", fmt::join(lists, ",")) : "";
}

}  // namespace

std::string to_lightgbm_text(const Model& model, std::span<const ExportedLevels> levels,
                             std::vector<std::string>& warnings) {
  const std::size_t features = model.schema.features.size();
  std::string text = fmt::format(
      "tree\nversion=v4\nnum_class={0}\nnum_tree_per_iteration={0}\nlabel_index=0\nmax_feature_idx={1}"
      "\nobjective={2}\n",
      model.outputs(), features - 1, lightgbm_objective(model));
  text += list_line("feature_names", lightgbm_names(model.schema, warnings));
  text += list_line("feature_infos", feature_infos(levels)) + '\n';
  if (std::ranges::any_of(model.trees, &Tree::unseen_right))
    warnings.emplace_back(
        "LightGBM takes a level that the model does not list for a missing value, which XGBoost did not");
  for (std::size_t tree = 0; tree < model.trees.size(); ++tree)
    text += fmt::format("Tree={}\n{}", tree, lightgbm_tree(model, model.trees[tree], levels));
  return text + "end of trees\n" + pandas_categorical(levels);
}

}  // namespace shardboost
