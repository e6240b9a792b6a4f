#include "io/model/export.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/model/json_appender.hpp"
#include "io/output_file.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// LightGBM has no base margin, and the meaning of XGBoost's depends on its version and objective.
Model with_base_in_first_round(Model model) {
  if (model.trees.empty()) model.trees.assign(model.outputs(), Tree{{TreeNode{.rows = 1}}});
  for (std::size_t output = 0; output < model.outputs(); ++output) {
    for (TreeNode& node : model.trees[output].nodes) {
      if (node.is_leaf()) node.value += model.base_margins[output];
    }
  }
  return model;
}

std::string categories_as_json(const Schema& schema) {
  std::string json;
  for (std::size_t feature = 0; feature < schema.features.size(); ++feature) {
    if (!schema.is_category(feature)) continue;
    json += json.empty() ? "{\n  " : ",\n  ";
    json_appender::append(json, schema.features[feature]);
    json += ": {";
    const FeatureType& type = schema.types[feature];
    for (std::size_t level = 0; level < type.levels.size(); ++level) {
      json_appender::append_member(json, level == 0 ? "" : ", ", type.levels[level],
                                   std::min(level, type.codes() - 1));
    }
    json += '}';
  }
  return json.empty() ? json : json + "\n}\n";
}

}  // namespace

LevelSet codes_apart_from_missing(const Model& model, const Tree& tree, const TreeNode& split) {
  const LevelSet& left = tree.levels_of(split);
  if (split.missing_left == 0) return left;
  LevelSet right;
  for (std::size_t code = 0; code < model.schema.types[split.feature].codes(); ++code) {
    if (!std::ranges::binary_search(left, code)) right.push_back(code);
  }
  return right;
}

Export export_model(const Model& model, ExportFormat format) {
  const Schema& schema = model.schema;
  const bool xgboost = format == ExportFormat::xgboost;
  Export exported{{}, categories_as_json(schema), {}};
  exported.model =
      (xgboost ? to_xgboost_json : to_lightgbm_text)(with_base_in_first_round(model), exported.warnings);
  if (!schema.offset.empty()) {
    exported.warnings.push_back(
        fmt::format("the model was trained with the offset {}, which the export does not read; {}",
                    shown(schema.offset), xgboost ? "give it as base_margin" : "add it to the raw score"));
  }
  for (std::size_t feature = 0; feature < schema.types.size(); ++feature) {
    if (schema.types[feature].kind != FeatureType::Kind::time) continue;
    exported.warnings.push_back(
        fmt::format("give the export {} as seconds since 1970, in UTC", shown(schema.features[feature])));
  }
  return exported;
}

std::filesystem::path categories_path(std::filesystem::path path) { return path += ".categories.json"; }

std::vector<std::string> save_export(const Export& exported, const std::filesystem::path& path) {
  std::error_code unknown;
  if (!exported.categories.empty() && std::filesystem::is_other(path, unknown)) {
    throw InputError(fmt::format(
        "{} is not a file, so the category codes cannot go beside it; export to a file", path.string()));
  }
  std::vector<std::string> files = {path.string()};
  OutputFile model(path);
  model.write(exported.model);
  // A model without its codes is of no use, so it appears last.
  if (!exported.categories.empty())
    write_file(files.emplace_back(categories_path(path).string()), exported.categories);
  model.commit();
  return files;
}

}  // namespace shardboost
