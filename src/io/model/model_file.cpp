#include "shardboost/model_file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/objective/outputs.hpp"
#include "core/params/convert.hpp"
#include "core/params/table.hpp"
#include "io/input_file.hpp"
#include "io/limits.hpp"
#include "io/model/import.hpp"
#include "io/model/json_appender.hpp"
#include "io/model/json_reader.hpp"
#include "io/output_file.hpp"
#include "io/text/text.hpp"
#include "io/text/times.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

using json_reader::all_distinct, json_reader::Json, json_reader::kLargestInteger, json_reader::Member;

void check_format(const Json& root) {
  if (!root.contains("format") || root["format"] != "shardboost")
    throw InputError(root.contains("tree_info")
                         ? "this is LightGBM's JSON dump, which is no model file; write one with save_model"
                         : "this is not a shardboost model, nor LightGBM's or XGBoost's");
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
  if (!params.json().contains("rules_version")) settings.push_back({"rules_version", std::int64_t{1}});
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

Notation read_notation(const Json& schema) {
  Notation notation;
  if (schema.contains("missing")) notation.missing = Member(schema, "missing").texts();
  if (schema.contains("date_order")) {
    const Member order(schema, "date_order");
    notation.date_order = order.text();
    order.require(std::ranges::count(kDateOrderNames, notation.date_order) > 0, "dmy, mdy or ymd");
  }
  if (!schema.contains("decimal_marks")) return notation;
  const Member marks(schema, "decimal_marks");
  for (std::size_t i = 0; i < marks.size(); ++i) {
    const std::vector<std::string> pair = marks[i].texts();
    marks.require(pair.size() == 2 && pair[0].size() == 1 && (pair[1] == "." || pair[1] == ","),
                  "a list of separators, each with its mark");
    notation.decimal_marks[pair[0][0]] = pair[1][0];
  }
  return notation;
}

// What only warnings and exports use.
void read_remarks(const Json& json, Schema& schema) {
  const std::int64_t last = std::ssize(schema.features) - 1;
  if (json.contains("unnamed_offset")) schema.unnamed_offset = Member(json, "unnamed_offset").boolean();
  if (json.contains("had_missing")) {
    const Member features(json, "had_missing");
    for (std::size_t i = 0; i < features.size(); ++i)
      schema.had_missing.push_back(features[i].integer(0, last));
    features.require(std::ranges::is_sorted(schema.had_missing), "a list of ascending features");
  }
  if (!json.contains("frame_categories")) return;
  const Member entries(json, "frame_categories");
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Json& entry = entries[i].json();
    const std::size_t feature = Member(entry, "feature").integer(0, last);
    entries.require(schema.is_category(feature), "a list of categorical features");
    schema.types[feature].frame_dtype = Member(entry, "dtype").text();
    schema.types[feature].frame_extras = Member(entry, "extras").texts();
  }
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
  if (json.contains("targets")) {
    const Member targets(json, "targets");
    schema.targets = targets.texts();
    targets.require(schema.targets.size() > 1, "a list of two names or more");
  }
  if (json.contains("offset")) schema.offset = Member(json, "offset").text();
  if (json.contains("absent_is_missing"))
    schema.absent_is_missing = Member(json, "absent_is_missing").boolean();
  if (json.contains("types")) {
    const Member types(json, "types");
    types.require(types.size() == schema.features.size(), "an entry for each feature");
    for (std::size_t i = 0; i < types.size(); ++i) schema.types.push_back(read_type(types[i]));
  }
  for (std::size_t i = 0; json.contains("ordered") && i < Member(json, "ordered").size(); ++i) {
    const Member feature = Member(json, "ordered")[i];
    schema.types[feature.integer(0, std::ssize(schema.types) - 1)].ordered = true;
  }
  schema.notation = read_notation(json);
  read_remarks(json, schema);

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

MeanTable read_mean_table(const Json& json, const Schema& schema) {
  const Member features(json, "features");
  const Member keys(json, "keys");
  const Member values(json, "values");
  MeanTable table;
  for (std::size_t i = 0; i < features.size(); ++i)
    table.features.push_back(features[i].integer(0, std::ssize(schema.features) - 1));
  const auto has_levels = [&](std::uint32_t feature) {
    return schema.is_category(feature) && schema.types[feature].codes() != 0;
  };
  features.require(
      (features.size() == 1 || table.is_pair()) && std::ranges::all_of(table.features, has_levels),
      "one or two categorical features");
  for (std::size_t i = 0; i < keys.size(); ++i) {
    table.keys.push_back(keys[i].integer(0, std::numeric_limits<std::uint32_t>::max()));
    keys.require(table.is_pair() && (i == 0 || table.keys[i - 1] < table.keys[i]), "a pair's ascending keys");
  }
  for (std::size_t i = 0; i < values.size(); ++i) table.values.push_back(values[i].finite());
  values.require(table.is_pair()
                     ? values.size() == keys.size()
                     : values.size() != 0 && values.size() <= schema.types[table.features[0]].codes() + 1,
                 "a value for each level or key");
  return table;
}

void read_mean_splits(const Json& json, const std::vector<MeanTable>& means, Tree& tree) {
  if (!json.contains("mean_tables")) return;
  const Member tables(json, "mean_tables");
  tables.require(tables.size() == tree.size(), "an entry for each node");
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const std::int32_t table = tree.mean_tables.emplace_back(tables[i].integer(-1, std::ssize(means) - 1));
    if (table < 0) continue;
    TreeNode& node = tree.nodes[i];
    tables.require(!node.is_leaf() && means[table].features.front() == node.feature,
                   "a table of each split's own feature");
    node.kind = SplitKind::means;
  }
}

// Gives each other split of a categorical feature its set.
void read_level_sets(const Json& json, const Schema& schema, Tree& tree) {
  constexpr std::string_view kExpected = "a list for each split of a categorical feature";
  for (std::size_t i = 0; i < tree.size(); ++i) {
    TreeNode& node = tree.nodes[i];
    if (node.is_leaf() || node.kind == SplitKind::means || !schema.is_category(node.feature)) continue;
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

Tree read_tree(const Json& json, const Model& model) {
  const Schema& schema = model.schema;
  const std::array lists = {Member(json, "left"),         Member(json, "feature"), Member(json, "value"),
                            Member(json, "missing_left"), Member(json, "gain"),    Member(json, "cover"),
                            Member(json, "rows")};
  const auto& [left, feature, value, missing_left, gain, cover, rows] = lists;
  // Another list could change what the nodes mean.
  if (json.size() !=
      lists.size() + json.count("level_sets") + json.count("mean_tables") + json.count("unseen_right"))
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
  read_mean_splits(json, model.means, tree);
  read_level_sets(json, schema, tree);
  if (json.contains("unseen_right")) tree.unseen_right = Member(json, "unseen_right").boolean();
  return tree;
}

void check_outputs(const Model& model) {
  const Objective objective = model.params.objective;
  const std::size_t classes = model.schema.classes.size();
  const bool has_its_classes = has_output_per_class(objective, model.schema)
                                   ? classes >= 2 && model.schema.targets.empty()
                               : is_custom(objective) ? classes != 1
                                                      : classes == (is_binary(objective) ? 2 : 0);
  if (!has_its_classes || model.outputs() != outputs_of(model.params, model.schema)) {
    throw InputError(fmt::format("{} classes and {} base margins do not fit the objective {}", classes,
                                 model.outputs(), name_of(objective)));
  }
  if (model.trees.size() % model.trees_per_round() != 0) {
    throw InputError(
        fmt::format("{} trees are not whole rounds of {}", model.trees.size(), model.trees_per_round()));
  }
}

Model read_model(const Json& root) {
  check_format(root);
  Model model;
  model.params = read_params(Member(root, "params"));
  model.schema = read_schema(Member(root, "schema").json());
  const Member margins(root, "base_margins");
  for (std::size_t i = 0; i < margins.size(); ++i) model.base_margins.push_back(margins[i].finite());
  for (std::size_t i = 0; root.contains("means") && i < Member(root, "means").size(); ++i)
    model.means.push_back(read_mean_table(Member(root, "means")[i].json(), model.schema));

  const Member trees(root, "trees");
  for (std::size_t i = 0, count = trees.size(); i < count; ++i) {
    try {
      model.trees.push_back(read_tree(trees[i].json(), model));
    } catch (const InputError& error) {
      throw InputError(fmt::format("tree {} is damaged: {}", i, error.what()));
    }
  }
  check_outputs(model);
  return model;
}

using json_appender::append_member;

void append_types(std::string& json, const Schema& schema) {
  json += ",\n    \"types\": [";
  for (const FeatureType& type : schema.types) {
    json += &type == schema.types.data() ? "\n      " : ",\n      ";
    if (type.kind == FeatureType::Kind::category) {
      json_appender::append(json, type.levels);
    } else {
      json_appender::append(json, type.kind == FeatureType::Kind::time ? "time" : "number");
    }
  }
  json += "\n    ]";
  std::vector<std::size_t> ordered;
  for (std::size_t feature = 0; feature < schema.types.size(); ++feature) {
    if (schema.types[feature].ordered) ordered.push_back(feature);
  }
  if (!ordered.empty()) append_member(json, ",\n    ", "ordered", ordered);
}

void append_notation(std::string& json, std::string_view lead, const Notation& notation) {
  if (!notation.missing.empty()) append_member(json, lead, "missing", notation.missing);
  std::vector<std::vector<std::string>> marks;
  for (const auto& [separator, mark] : notation.decimal_marks)
    marks.push_back({std::string(1, separator), std::string(1, mark)});
  if (!marks.empty()) append_member(json, lead, "decimal_marks", marks);
  if (!notation.date_order.empty()) append_member(json, lead, "date_order", notation.date_order);
}

void append_remarks(std::string& json, std::string_view lead, const Schema& schema) {
  if (schema.unnamed_offset) append_member(json, lead, "unnamed_offset", true);
  if (!schema.had_missing.empty()) append_member(json, lead, "had_missing", schema.had_missing);
  std::string entries;
  for (std::size_t feature = 0; feature < schema.types.size(); ++feature) {
    const FeatureType& type = schema.types[feature];
    if (type.frame_dtype.empty() && type.frame_extras.empty()) continue;
    append_member(entries, entries.empty() ? "{" : ", {", "feature", feature);
    append_member(entries, ", ", "dtype", type.frame_dtype);
    append_member(entries, ", ", "extras", type.frame_extras);
    entries += '}';
  }
  if (!entries.empty()) json += fmt::format(R"({}"frame_categories": [{}])", lead, entries);
}

void append_means(std::string& json, const std::vector<MeanTable>& means) {
  json += ",\n  \"means\": [";
  for (const MeanTable& table : means) {
    append_member(json, &table == means.data() ? "\n    {" : ",\n    {", "features", table.features);
    append_member(json, ", ", "keys", table.keys);
    append_member(json, ", ", "values", table.values);
    json += '}';
  }
  json += "\n  ]";
}

int oldest_version_for(const Model& model) {
  const Params& params = model.params;
  if (!model.means.empty() || params.objective > Objective::custom || !params.quantiles.empty() ||
      params.boosting != Boosting::gbdt || params.num_parallel_tree != 1 || params.zero_as_missing ||
      !model.schema.targets.empty() || std::ranges::any_of(model.trees, &Tree::unseen_right))
    return 3;
  return model.schema.notation == Notation() ? 1 : 2;
}

std::string preamble_of(const Model& model) {
  std::string json;
  append_member(json, "{\n  ", "format", "shardboost");
  append_member(json, ",\n  ", "format_version", oldest_version_for(model));

  std::string_view lead = ",\n  \"params\": {\n    ";
  for (const Setting& setting : settings_of(model.params)) {
    const ParamSpec& spec = *find_param(setting.name);
    if (spec.saved_if_changed && spec.get(Params()) == setting.value) continue;
    std::visit([&](const auto& value) { append_member(json, lead, setting.name, value); }, setting.value);
    lead = ",\n    ";
  }

  const Schema& schema = model.schema;
  append_member(json, "\n  },\n  \"schema\": {\n    ", "features", schema.features);
  append_member(json, lead, "named_features", schema.named_features);
  append_member(json, lead, "label", schema.label);
  append_member(json, lead, "label_position", schema.label_position);
  append_member(json, lead, "feature_positions", schema.feature_positions);
  append_member(json, lead, "classes", schema.classes);
  if (!schema.targets.empty()) append_member(json, lead, "targets", schema.targets);
  if (!schema.offset.empty()) append_member(json, lead, "offset", schema.offset);
  if (schema.absent_is_missing) append_member(json, lead, "absent_is_missing", schema.absent_is_missing);
  append_notation(json, lead, schema.notation);
  append_remarks(json, lead, schema);
  if (!schema.types.empty()) append_types(json, schema);
  append_member(json, "\n  },\n  ", "base_margins", model.base_margins);
  if (!model.means.empty()) append_means(json, model.means);
  return json + ",\n  \"trees\": [";
}

void append_tree(std::string& json, const Tree& tree) {
  append_member(json, "{", "left", tree.nodes, &TreeNode::left);
  append_member(json, ", ", "feature", tree.nodes,
                [](const TreeNode& node) { return std::uint32_t{node.feature}; });
  append_member(json, ", ", "value", tree.nodes, &TreeNode::value);
  append_member(json, ", ", "missing_left", tree.nodes,
                [](const TreeNode& node) { return std::uint32_t{node.missing_left}; });
  append_member(json, ", ", "gain", tree.nodes, &TreeNode::gain);
  append_member(json, ", ", "cover", tree.nodes, &TreeNode::cover);
  append_member(json, ", ", "rows", tree.nodes, &TreeNode::rows);
  if (!tree.level_sets.empty()) append_member(json, ", ", "level_sets", tree.level_sets);
  if (!tree.mean_tables.empty()) append_member(json, ", ", "mean_tables", tree.mean_tables);
  if (tree.unseen_right) append_member(json, ", ", "unseen_right", true);
  json += '}';
}

void write_model(const Model& model, const std::function<void(std::string_view)>& write) {
  write(preamble_of(model));
  std::string json;
  for (const Tree& tree : model.trees) {
    json = &tree == model.trees.data() ? "\n    " : ",\n    ";
    append_tree(json, tree);
    write(json);
  }
  write("\n  ]\n}\n");
}

// A look-alike saves the rival's file with our own model on one line near its end. That line begins with a
// checksum of all before it, so that a file which was edited is read as the rival would read it.
std::optional<std::string_view> own_copy_in(std::string_view bytes) {
  constexpr std::string_view kMark = R"({"rival_crc32":")";
  const std::size_t start = bytes.rfind(kMark);
  if (start == std::string_view::npos) return std::nullopt;
  const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), start);
  const std::string_view rest = bytes.substr(start);
  if (!rest.starts_with(fmt::format("{}{:08x}", kMark, checksum))) return std::nullopt;
  return rest.substr(0, rest.find('\n'));
}

}  // namespace

Model model_from_json(std::string_view json, const std::string& origin) {
  try {
    return read_model(json_reader::parse_json(json));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", origin, error.what()));
  }
}

ImportedModel model_from_any(std::string_view bytes, const std::string& origin) {
  try {
    if (const auto own = own_copy_in(bytes)) return {read_model(json_reader::parse_json(*own))};
    std::optional<ImportedModel> rival = import_lightgbm(bytes);
    if (!rival) rival = import_xgboost(bytes);
    if (!rival) return {read_model(json_reader::parse_json(bytes))};
    check_outputs(rival->model);
    return std::move(*rival);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", origin, error.what()));
  }
}

Model load_model(const std::filesystem::path& path) {
  InputFile file(path);
  file.decode_text("give a model file of shardboost, LightGBM or XGBoost");
  return model_from_any(file.bytes(), file.name()).model;
}

std::string model_to_json(const Model& model) {
  std::string json;
  write_model(model, [&](std::string_view part) { json += part; });
  return json;
}

void save_model(const Model& model, const std::filesystem::path& path) {
  OutputFile file(path);
  write_model(model, [&](std::string_view part) { file.write(part); });
  file.commit();
}

}  // namespace shardboost
