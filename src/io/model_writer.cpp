#include <fmt/compile.h>

#include <array>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <variant>

#include "core/params/convert.hpp"
#include "io/model_file.hpp"
#include "io/output_file.hpp"
#include "io/text.hpp"

// The text is written directly, a tree at a time: a JSON library would first build a copy of the whole
// model, and its bytes could change with its version.

namespace shardboost {
namespace {

void append(std::string& json, std::string_view text) {
  json += '"';
  for (const char c : as_utf8(text)) {
    if (static_cast<unsigned char>(c) < 0x20) {
      json += fmt::format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') json += '\\';
    json += c;
  }
  json += '"';
}

void append(std::string& json, double value) {
  if (std::isnan(value)) throw std::invalid_argument("a model that holds NaN cannot be saved");
  if (std::isinf(value)) return append(json, value > 0 ? "inf" : "-inf");
  std::array<char, 32> digits{};
  json.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
  // Readers take -0 for the integer 0.
  if (value == 0 && std::signbit(value)) json += ".0";
}

template <std::integral Integer>
void append(std::string& json, Integer value) {
  if constexpr (std::is_same_v<Integer, bool>) {
    json += value ? "true" : "false";
  } else {
    json += fmt::format_int(value).c_str();
  }
}

template <class Item, class Pick = std::identity>
void append(std::string& json, const std::vector<Item>& items, const Pick& pick = {}) {
  json += '[';
  for (const Item& item : items) {
    if (&item != items.data()) json += ',';
    append(json, std::invoke(pick, item));
  }
  json += ']';
}

// Appends `lead`, which separates it from what came before, and then "name": value.
template <class... Value>
void append_member(std::string& json, std::string_view lead, std::string_view name, const Value&... value) {
  json += lead;
  append(json, name);
  json += ": ";
  append(json, value...);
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
