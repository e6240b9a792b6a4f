#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "core/data/levels.hpp"
#include "core/model/forest.hpp"
#include "core/objective/base_margins.hpp"
#include "core/params/lists.hpp"
#include "io/limits.hpp"
#include "io/model/import.hpp"
#include "io/model/json_reader.hpp"

namespace shardboost {
namespace {

using json_reader::Json, json_reader::Member;

// A few bytes of UBJSON can declare any depth and any number of items, which the parser would go on to build.
class UbjsonGuard final : public nlohmann::json_sax<Json> {
 public:
  explicit UbjsonGuard(std::size_t bytes) : items_left_(bytes) {}

  bool null() override { return item(); }
  bool boolean(bool /*value*/) override { return item(); }
  bool number_integer(number_integer_t /*value*/) override { return item(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return item(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return item(); }
  bool string(string_t& text) override { return as_utf8(text) == text; }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(string_t& text) override { return string(text); }
  bool start_object(std::size_t count) override { return start_array(count); }
  bool end_object() override { return end_array(); }
  bool start_array(std::size_t count) override {
    return ++depth_ <= json_reader::kDeepestNesting && (count <= items_left_ || count + 1 == 0);
  }
  bool end_array() override { return depth_-- > 0; }
  bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  bool item() { return items_left_-- > 0; }

  std::size_t items_left_;
  int depth_ = 0;
};

// XGBoost writes NaN and Infinity, which JSON lacks.
std::string without_bare_words(std::string_view text) {
  std::string json;
  bool in_string = false;
  for (std::size_t length = 1; !text.empty(); text.remove_prefix(std::min(length, text.size()))) {
    const bool is_nan = !in_string && text.starts_with("NaN");
    const bool is_infinite = !in_string && text.starts_with("Infinity");
    length = is_nan ? 3 : is_infinite ? 8 : in_string && text[0] == '\\' ? 2 : 1;
    json += is_nan ? "null" : is_infinite ? "1e39" : text.substr(0, length);
    in_string = in_string != (text[0] == '"');
  }
  return json;
}

// Null unless it is XGBoost's.
Json parse_xgboost(std::string_view bytes) {
  if (bytes.starts_with("binf") || bytes.starts_with("bs64"))
    throw InputError("it is in XGBoost's old binary format; have XGBoost save it again as JSON or UBJSON");
  if (bytes.size() > 1 && bytes[0] == '{' &&
      std::string_view("LlIiU").find(bytes[1]) != std::string_view::npos) {
    UbjsonGuard guard(bytes.size());
    if (!Json::sax_parse(bytes, &guard, Json::input_format_t::ubjson))
      throw InputError("XGBoost's UBJSON is damaged or cut short; copy or save it again");
    return Json::from_ubjson(bytes);
  }
  if (bytes.find("\"learner\"") == std::string_view::npos) return {};
  Json root = json_reader::parse_json(without_bare_words(bytes));
  return root.contains("learner") ? std::move(root) : Json();
}

// Its parameters are text.
std::int64_t count_in(const Member& parent, const char* name, std::int64_t lowest, std::int64_t highest) {
  if (!parent.json().contains(name) && lowest <= 1) return 1;
  const std::int64_t count = as_integer(parent.at(name).text()).value_or(-1);
  parent.at(name).require(count >= lowest && count <= highest,
                          fmt::format("a whole number from {} to {}", lowest, highest));
  return count;
}

double float_in(const Member& number) {
  const double value = number.finite();
  return std::abs(value) < 0x1.ffffffp127 ? static_cast<float>(value) : value * HUGE_VAL;
}

// XGBoost rounds a value to float32, and sends it left if it is then below `condition`. This is the largest
// double that goes left.
double threshold_below(double condition) {
  if (std::isinf(condition)) return condition;
  const float below = std::nextafter(static_cast<float>(condition), -HUGE_VALF);
  if (std::isinf(below)) return below;
  const double middle = (below + condition) / 2;
  return static_cast<float>(middle) == below ? middle : std::nextafter(middle, -HUGE_VAL);
}

std::vector<double> floats_in_text(const Member& list) {
  std::vector<double> values;
  for (const NamedNumber& entry : parse_named_numbers({"a list of XGBoost's", list.text()}, "numbers")) {
    list.require(std::abs(entry.value) <= std::numeric_limits<float>::max(), "a list of finite numbers");
    values.push_back(static_cast<float>(entry.value));
  }
  return values;
}

Settings xgboost_params(const Member& objective, bool sorts_quantiles) {
  const std::string name = objective.at("name").text();
  if (name == "binary:hinge")
    throw InputError("XGBoost's binary:hinge predicts 0 or 1, which no objective here does");
  Settings settings = {{"objective", name == "binary:logitraw" ? "custom"
                                     : name == "rank:map"      ? "lambdarank"
                                                               : name}};
  for (const auto& [group, key] : {std::pair("quantile_loss_param", "quantile_alpha"),
                                   {"pseudo_huber_param", "huber_slope"},
                                   {"tweedie_regression_param", "tweedie_variance_power"},
                                   {"aft_loss_param", "aft_loss_distribution"},
                                   {"aft_loss_param", "aft_loss_distribution_scale"}}) {
    if (!objective.json().contains(group) || !objective.at(group).json().contains(key)) continue;
    const Setting setting{key, objective.at(group).at(key).text()};
    // It allows a power of 1, which only training would notice.
    if (setting.name != "tweedie_variance_power" || as_real(setting.value) > 1) settings.push_back(setting);
  }
  settings.push_back({"sort_quantiles", sorts_quantiles});
  return settings;
}

// One column of the container in which XGBoost 3.1 and later keep a data frame's categories.
std::optional<FeatureType> read_categories(const Member& column, const std::string& feature,
                                           bool may_be_miscut) {
  constexpr std::array kIntegerTypes = {"int8",  "uint8",  "int16", "uint16",
                                        "int32", "uint32", "int64", "uint64"};
  constexpr int kFirstIntegerType = 9;
  const Member values = column.at("values");
  FeatureType type;
  if (!column.json().contains("offsets")) {
    type.frame_dtype = kIntegerTypes.at(column.at("type").integer(kFirstIntegerType, kFirstIntegerType + 7) -
                                        kFirstIntegerType);
    for (std::size_t i = 0; i < values.size(); ++i)
      type.levels.push_back(
          std::to_string(values[i].integer(-json_reader::kLargestInteger - 1, json_reader::kLargestInteger)));
    return type;
  }
  const Member offsets = column.at("offsets");
  const auto bytes = static_cast<std::int64_t>(values.size());
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    std::string name;
    const std::int64_t first = offsets[i - 1].integer(0, bytes);
    for (std::int64_t at = first, end = offsets[i].integer(first, bytes); at < end; ++at)
      name += static_cast<char>(values[at].integer(-128, 255));
    if (may_be_miscut && as_utf8(name) != name) {
      throw InputError(
          fmt::format("XGBoost has cut up the categories of {}, as it does to those beyond ASCII; train it "
                      "on their codes",
                      shown(feature)));
    }
    type.levels.push_back(canonical_level(as_utf8(name)));
  }
  type.frame_dtype = "str";
  return type.levels.empty() ? std::nullopt : std::optional(type);
}

using ListedCategories = std::map<std::int64_t, std::vector<std::int64_t>>;  // by node

ListedCategories read_listed(const Member& tree) {
  constexpr std::int64_t kMostCategories = 1 << 24;
  if (!tree.json().contains("categories_nodes")) return {};
  const Member nodes = tree.at("categories_nodes"), starts = tree.at("categories_segments"),
               sizes = tree.at("categories_sizes"), all = tree.at("categories");
  nodes.require(nodes.size() == starts.size() && nodes.size() == sizes.size(),
                "an entry for each set of categories");
  const auto count = static_cast<std::int64_t>(all.size());
  ListedCategories listed;
  for (std::int64_t i = 0, next = 0; std::cmp_less(i, nodes.size()); ++i) {
    std::vector<std::int64_t>& own =
        listed[nodes[i].integer(0, static_cast<std::int64_t>(tree.at("split_indices").size()) - 1)];
    next = starts[i].integer(next, count);
    for (const std::int64_t end = next + sizes[i].integer(0, count - next); next < end; ++next)
      own.push_back(all[next].integer(0, kMostCategories));
  }
  return listed;
}

class XgboostTrees {
 public:
  XgboostTrees(const Member& learner, const Member& forest, Schema& schema, bool may_be_miscut)
      : schema_(schema), trees_(forest.at("trees")), levels_(schema.features.size()) {
    for (std::size_t tree = 0; tree < trees_.size(); ++tree) {
      for (const auto& [node, numbers] : read_listed(trees_[tree]))
        levels_of(feature_at(trees_[tree].at("split_indices")[node]))
            .numbers.insert(numbers.begin(), numbers.end());
    }
    const auto kinds = learner.json().contains("feature_types") ? learner.at("feature_types").texts()
                                                                : std::vector<std::string>();
    const bool has_names =
        forest.json().contains("cats") && forest.at("cats").at("enc").size() == levels_.size();
    for (std::size_t feature = 0; feature < levels_.size(); ++feature) {
      const std::string& name = schema.features[feature];
      if (auto named = has_names ? read_categories(forest.at("cats").at("enc")[feature], name, may_be_miscut)
                                 : std::nullopt)
        levels_of(feature).named = std::move(named);
      if (levels_[feature] || (feature < kinds.size() && kinds[feature] == "c"))
        add_unlisted(levels_of(feature).numbers);
      schema.types.push_back(levels_[feature] ? levels_[feature]->type(name) : FeatureType());
    }
  }

  [[nodiscard]] std::size_t size() const { return trees_.size(); }

  // A tree with several values in each leaf gives one tree for each.
  [[nodiscard]] std::vector<Tree> read(std::size_t index, std::size_t outputs) const {
    const Member tree = trees_[index];
    const std::size_t width =
        std::max<std::int64_t>(count_in(tree.at("tree_param"), "size_leaf_vector", 0, kMostClasses), 1);
    tree.at("tree_param")
        .require(width == 1 || width == outputs, "one value in a leaf, or one for each output");
    std::vector<ImportedNode> nodes = read_nodes(tree);
    // Since XGBoost 3.2 a leaf's right child is its number among such leaves.
    const bool has_own_list = tree.json().contains("leaf_weights");
    const Member values = tree.at(width == 1     ? "split_conditions"
                                  : has_own_list ? "leaf_weights"
                                                 : "base_weights");
    const auto leaves = static_cast<std::int64_t>(values.size() / width);
    std::vector<Tree> trees;
    while (trees.size() < width) {
      for (std::int64_t i = 0; i < std::ssize(nodes); ++i) {
        if (nodes[i].left >= 0) continue;
        const std::int64_t leaf = width > 1 && has_own_list ? nodes[i].right : i;
        values.require(leaf >= 0 && leaf < leaves, "values for each leaf");
        nodes[i].node.value = float_in(values[leaf * width + trees.size()]);
      }
      Tree& linked = trees.emplace_back(link_tree(nodes));
      linked.unseen_right = std::ranges::any_of(linked, [](const TreeNode& node) {
        return node.kind == SplitKind::levels && node.missing_left == 1;
      });
    }
    return trees;
  }

 private:
  // The file has only the numbers that some split lists. Those below them were most likely seen too, and so
  // deserve no warning.
  static void add_unlisted(std::set<std::int64_t>& numbers) {
    constexpr std::int64_t kMostUnlisted = 1024;
    const std::int64_t last = numbers.empty() ? 0 : std::min(*numbers.rbegin(), kMostUnlisted);
    for (std::int64_t number = 0; number <= last; ++number) numbers.insert(number);
  }

  ImportedLevels& levels_of(std::size_t feature) {
    return levels_[feature] ? *levels_[feature] : levels_[feature].emplace();
  }
  [[nodiscard]] std::uint32_t feature_at(const Member& index) const {
    return index.integer(0, std::ssize(levels_) - 1);
  }

  [[nodiscard]] std::vector<ImportedNode> read_nodes(const Member& tree) const {
    const std::array lists = {tree.at("left_children"), tree.at("right_children"), tree.at("split_indices"),
                              tree.at("split_conditions"), tree.at("default_left")};
    const auto& [lefts, rights, features, conditions, default_left] = lists;
    std::vector<ImportedNode> nodes(lefts.size());
    for (const Member& list : lists) list.require(list.size() == nodes.size(), "an entry for each node");
    const auto statistic = [&](const char* name, std::size_t node) {
      return tree.json().contains(name) && node < tree.at(name).size() ? float_in(tree.at(name)[node]) : 0;
    };
    const ListedCategories listed = read_listed(tree);
    for (std::int64_t i = 0; i < std::ssize(nodes); ++i) {
      ImportedNode& own = nodes[i];
      own = ImportedNode{{.cover = statistic("sum_hessian", i)},
                         lefts[i].integer(-1, std::ssize(nodes) - 1),
                         rights[i].integer(-1, std::ssize(nodes) - 1)};
      if (own.left < 0) continue;
      own.node.gain = statistic("loss_changes", i);
      own.node.feature = feature_at(features[i]);
      const bool goes_left = default_left[i].json().is_boolean() ? default_left[i].boolean()
                                                                 : default_left[i].integer(0, 1) == 1;
      own.node.missing_left = goes_left ? 1 : 0;
      if (const auto numbers = listed.find(i); numbers != listed.end()) {
        // Its listed categories go right, and ours left.
        own.levels = levels_[own.node.feature]->codes_of(numbers->second, schema_.types[own.node.feature]);
        own.node.missing_left = goes_left ? 0 : 1;
        std::swap(own.left, own.right);
        rights.require(own.left >= 0, "a child for each split");
      } else {
        own.node.value = threshold_below(float_in(conditions[i]));
      }
      if (!levels_[own.node.feature]) continue;
      own.node.kind = SplitKind::levels;
      // A threshold on a category can only part the missing values from the rest, which go right.
      conditions.require(listed.contains(i) || own.node.value < 0,
                         "a set for each split of a categorical feature");
    }
    return nodes;
  }

  const Schema& schema_;
  Member trees_;
  std::vector<std::optional<ImportedLevels>> levels_;  // by feature
};

// It keeps a round's trees output by output, and we take the outputs in turn.
void add_xgboost_trees(Model& model, const XgboostTrees& trees, const Member& booster, const Member& forest) {
  const Member outputs = forest.at("tree_info");
  outputs.require(outputs.size() == trees.size(), "an entry for each tree");
  const bool has_weights = booster.json().contains("weight_drop");
  if (has_weights)
    booster.at("weight_drop")
        .require(booster.at("weight_drop").size() == trees.size(), "a weight for each tree");
  std::vector<std::vector<Tree>> by_output(model.outputs());
  for (std::size_t index = 0; index < trees.size(); ++index) {
    try {
      std::vector<Tree> own = trees.read(index, model.outputs());
      std::size_t output = outputs[index].integer(0, std::ssize(by_output) - std::ssize(own));
      for (Tree& tree : own)
        scale_leaves(by_output[output++].emplace_back(std::move(tree)),
                     has_weights ? float_in(booster.at("weight_drop")[index]) : 1);
    } catch (const InputError& error) {
      throw InputError(fmt::format("XGBoost's tree {} is damaged: {}", index, error.what()));
    }
  }
  for (const std::vector<Tree>& own : by_output)
    outputs.require(own.size() == by_output[0].size(), "as many trees for each output");
  for (std::size_t turn = 0; turn < by_output[0].size(); ++turn) {
    for (std::vector<Tree>& own : by_output) model.trees.push_back(std::move(own[turn]));
  }
  const auto parallel =
      static_cast<int>(count_in(forest.at("gbtree_model_param"), "num_parallel_tree", 1, 1'000'000));
  if (by_output[0].size() % parallel == 0) model.params.num_parallel_tree = parallel;
}

void set_base_margins(Model& model, const Member& base_score) {
  const std::vector<double> scores = floats_in_text(base_score);
  base_score.require(scores.size() == 1 || scores.size() == model.outputs(),
                     "a score, or one for each output");
  for (std::size_t output = 0; output < model.outputs(); ++output) {
    model.base_margins[output] = margin_for(model.params.objective, scores[output % scores.size()]);
    base_score.require(!std::isnan(model.base_margins[output]), "a prediction that its objective can make");
  }
}

}  // namespace

std::optional<ImportedModel> import_xgboost(std::string_view bytes) {
  const Json root = parse_xgboost(bytes);
  if (root.is_null()) return std::nullopt;
  const Member learner(root, "learner");
  const Member booster = learner.at("gradient_booster");
  if (booster.at("name").text() == "gblinear")
    throw InputError("it is XGBoost's linear booster (gblinear), which is not supported");
  const Member forest = (booster.json().contains("gbtree") ? booster.at("gbtree") : booster).at("model");
  const auto is_since = [&](int major, int minor) {
    return root.contains("version") && root["version"].is_array() &&
           root["version"] >= Json::array({major, minor});
  };

  const Member sizes = learner.at("learner_model_param");
  const std::int64_t outputs =
      std::max(count_in(sizes, "num_class", 0, kMostClasses), count_in(sizes, "num_target", 1, kMostClasses));
  ImportedModel imported{empty_import(xgboost_params(learner.at("objective"), is_since(3, 4)), outputs,
                                      count_in(sizes, "num_feature", 1, kMostFeatureColumns),
                                      learner.json().contains("feature_names")
                                          ? learner.at("feature_names").texts()
                                          : std::vector<std::string>())};
  Model& model = imported.model;
  model.schema.absent_is_missing = true;
  set_base_margins(model, sizes.at("base_score"));
  add_xgboost_trees(model, XgboostTrees(learner, forest, model.schema, is_since(3, 1)), booster, forest);
  finish_import(model);

  Json notes = {{"objective", learner.at("objective").at("name").text()}};
  for (const char* name : {"attributes", "feature_types"}) {
    if (learner.json().contains(name)) notes[name] = learner.at(name).json();
  }
  imported.notes = notes.dump();
  return imported;
}

}  // namespace shardboost
