#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/params/convert.hpp"
#include "core/params/table.hpp"
#include "io/input_file.hpp"
#include "io/limits.hpp"
#include "io/model/model_json.hpp"
#include "shardboost/error.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

using model_json::Json;
using model_json::kLargestInteger;
using model_json::Member;

template <class T>
bool all_distinct(const std::vector<T>& items) {
  return std::set<T>(items.begin(), items.end()).size() == items.size();
}

void check_format(const Json& root) {
  if (!root.contains("format") || root["format"] != "shardboost")
    throw InputError("this is not a shardboost model");
  const std::int64_t version = Member(root, "format_version").integer(1, kLargestInteger);
  if (version > kModelFormatVersion) {
    throw InputError(
        fmt::format("its format version is {}, and this shardboost reads up to {}; use a newer shardboost",
                    version, kModelFormatVersion));
  }
}

ParamValue read_value(const Member& value) {
  if (value.json().is_boolean()) return value.boolean();
  if (value.json().is_number_integer()) return value.integer(-kLargestInteger - 1, kLargestInteger);
  if (value.json().is_number()) return value.finite();
  if (value.json().is_array()) return value.texts();
  return value.text();
}

Params read_params(const Member& params) {
  params.require(params.json().is_object() && params.json().contains("objective"),
                 "an object with an objective");
  Settings settings;
  for (auto item = params.json().begin(); item != params.json().end(); ++item) {
    // A later version's. One that predictions depend on comes with a new format version.
    if (find_param(item.key()) == nullptr) continue;
    settings.push_back({item.key(), read_value(Member(params.json(), item.key().c_str()))});
  }
  try {
    return params_from(settings);
  } catch (const InputError& error) {
    throw InputError(fmt::format("it is damaged, or needs a newer shardboost: {}", error.what()));
  }
}

FeatureType read_type(const Member& type) {
  using Kind = FeatureType::Kind;
  if (type.json().is_array()) {
    FeatureType levels{Kind::category, type.texts()};
    type.require(all_distinct(levels.levels), "a list of distinct levels");
    return levels;
  }
  type.require(type.json() == "number" || type.json() == "time", "number, time or a list of levels");
  return {type.json() == "time" ? Kind::time : Kind::number};
}

Schema read_schema(const Json& json) {
  Schema schema;
  const Member features(json, "features");
  schema.features = features.texts();
  features.require(
      !schema.features.empty() && schema.features.size() <= kMostColumns && all_distinct(schema.features),
      "a list of distinct names");
  schema.named_features = Member(json, "named_features").boolean();
  schema.label = Member(json, "label").text();
  const Member classes(json, "classes");
  schema.classes = classes.texts();
  classes.require(all_distinct(schema.classes), "a list of distinct labels");
  if (json.contains("offset")) schema.offset = Member(json, "offset").text();
  if (json.contains("absent_is_missing"))
    schema.absent_is_missing = Member(json, "absent_is_missing").boolean();
  if (json.contains("types")) {
    const Member types(json, "types");
    types.require(types.size() == schema.features.size(), "an entry for each feature");
    for (std::size_t i = 0; i < types.size(); ++i) schema.types.push_back(read_type(types[i]));
  }

  const Member positions(json, "feature_positions");
  const auto other_columns = static_cast<std::int64_t>(std::max(positions.size(), schema.features.size()));
  schema.label_position = static_cast<int>(Member(json, "label_position").integer(-1, other_columns));
  const std::int64_t last = schema.label_position >= 0 ? other_columns : std::int64_t{kMostColumns};
  for (std::size_t i = 0; i < positions.size(); ++i) {
    schema.feature_positions.push_back(static_cast<int>(positions[i].integer(0, last)));
    positions.require(schema.feature_positions.back() != schema.label_position,
                      "a list without the label's position");
  }
  positions.require((positions.size() == 0 || positions.size() >= schema.features.size()) &&
                        all_distinct(schema.feature_positions),
                    "a distinct position for each feature");
  return schema;
}

// With children after their parent and one parent each, every walk from the root ends in a leaf.
void check_links(const Tree& tree) {
  std::vector<bool> has_parent(tree.size());
  for (std::size_t i = 0; i < tree.size(); ++i) {
    if (i > 0 && !has_parent[i]) throw InputError(fmt::format("node {} has no parent", i));
    if (tree[i].is_leaf()) continue;
    const std::size_t left = tree[i].left;
    if (left <= i)
      throw InputError(fmt::format("node {} leads back to node {}, which makes a cycle", i, left));
    if (left + 1 >= tree.size()) throw InputError(fmt::format("node {} has no right child", i));
    if (has_parent[left] || has_parent[left + 1])
      throw InputError(fmt::format("node {} shares a child with another", i));
    has_parent[left] = has_parent[left + 1] = true;
  }
}

LevelSet read_level_set(const Member& codes, const FeatureType& type) {
  LevelSet set(codes.size());
  for (std::size_t i = 0; i < set.size(); ++i) {
    set[i] = codes[i].integer(0, static_cast<std::int64_t>(type.codes()) - 1);
    codes.require(i == 0 || set[i - 1] < set[i], "a list of ascending codes");
  }
  return set;
}

// Gives each split of a categorical feature its set.
void read_level_sets(const Json& json, const Schema& schema, Tree& tree) {
  constexpr std::string_view kExpected = "a list for each split of a categorical feature";
  for (std::size_t i = 0; i < tree.size(); ++i) {
    TreeNode& node = tree.nodes[i];
    if (node.is_leaf() || !schema.is_category(node.feature)) continue;
    const Member sets(json, "level_sets");
    const std::size_t index = tree.level_sets.size();
    sets.require(index < sets.size(), kExpected);
    if (node.value != static_cast<double>(index))
      throw InputError(fmt::format("node {} names level set {} where {} is next", i, node.value, index));
    node.kind = SplitKind::levels;
    tree.level_sets.push_back(read_level_set(sets[index], schema.types[node.feature]));
  }
  if (!json.contains("level_sets")) return;
  const Member sets(json, "level_sets");
  sets.require(sets.size() == tree.level_sets.size(), kExpected);
}

Tree read_tree(const Json& json, const Schema& schema) {
  const std::array lists = {Member(json, "left"),         Member(json, "feature"), Member(json, "value"),
                            Member(json, "missing_left"), Member(json, "gain"),    Member(json, "cover"),
                            Member(json, "rows")};
  const auto& [left, feature, value, missing_left, gain, cover, rows] = lists;
  // Another list could change what the nodes mean.
  if (json.size() != lists.size() + json.count("level_sets"))
    throw InputError("it has a member that this shardboost does not know");
  Tree tree{std::vector<TreeNode>(left.size())};
  for (const Member& list : lists)
    list.require(!tree.nodes.empty() && list.size() == tree.size(), "an entry for each node");

  for (std::size_t i = 0; i < tree.size(); ++i) {
    TreeNode& node = tree.nodes[i];
    node.left = left[i].integer(0, std::ssize(tree) - 1);
    node.feature = feature[i].integer(0, std::ssize(schema.features) - 1);
    node.value = node.is_leaf() ? value[i].finite() : value[i].threshold();
    node.missing_left = missing_left[i].integer(0, 1);
    node.gain = gain[i].finite();
    node.cover = cover[i].finite();
    node.rows = rows[i].integer(0, kLargestInteger);
  }
  check_links(tree);
  read_level_sets(json, schema, tree);
  return tree;
}

void check_outputs(const Model& model) {
  const Objective objective = model.params.objective;
  const std::size_t classes = model.schema.classes.size();
  const bool custom = objective == Objective::custom;
  const bool fits = objective == Objective::multiclass || (custom && classes > 2)
                        ? classes >= 2 && model.outputs() == classes
                        : model.outputs() == 1 &&
                              (custom ? classes != 1 : classes == (objective == Objective::binary ? 2 : 0));
  if (!fits) {
    throw InputError(fmt::format("{} classes and {} base margins do not fit the objective {}", classes,
                                 model.outputs(), name_of(objective)));
  }
  if (model.trees.size() % model.outputs() != 0) {
    throw InputError(fmt::format("{} trees are not whole rounds of {}", model.trees.size(), model.outputs()));
  }
}

Model read_model(const Json& root) {
  check_format(root);
  Model model;
  model.params = read_params(Member(root, "params"));
  model.schema = read_schema(Member(root, "schema").json());
  const Member margins(root, "base_margins");
  for (std::size_t i = 0; i < margins.size(); ++i) model.base_margins.push_back(margins[i].finite());

  const Member trees(root, "trees");
  for (std::size_t i = 0, count = trees.size(); i < count; ++i) {
    try {
      model.trees.push_back(read_tree(trees[i].json(), model.schema));
    } catch (const InputError& error) {
      throw InputError(fmt::format("tree {} is damaged: {}", i, error.what()));
    }
  }
  check_outputs(model);
  return model;
}

}  // namespace

Model model_from_json(std::string_view json, const std::string& origin) {
  try {
    return read_model(model_json::parse(json));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", origin, error.what()));
  }
}

Model load_model(const std::filesystem::path& path) {
  InputFile file(path);
  file.decode_text("give a model that shardboost saved as JSON");
  return model_from_json(file.bytes(), file.name());
}

}  // namespace shardboost
