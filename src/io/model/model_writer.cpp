#include <functional>
#include <variant>

#include "core/params/convert.hpp"
#include "io/model/json_appender.hpp"
#include "io/output_file.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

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
}

std::string preamble_of(const Model& model) {
  std::string json;
  append_member(json, "{\n  ", "format", "shardboost");
  append_member(json, ",\n  ", "format_version", kModelFormatVersion);

  std::string_view lead = ",\n  \"params\": {\n    ";
  for (const Setting& setting : settings_of(model.params)) {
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
  if (!schema.offset.empty()) append_member(json, lead, "offset", schema.offset);
  if (schema.absent_is_missing) append_member(json, lead, "absent_is_missing", schema.absent_is_missing);
  if (!schema.types.empty()) append_types(json, schema);
  append_member(json, "\n  },\n  ", "base_margins", model.base_margins);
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

}  // namespace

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
