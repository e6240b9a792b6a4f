#include "io/model/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/data/levels.hpp"
#include "core/model/mean_tables.hpp"
#include "io/model/json_appender.hpp"
#include "io/output_file.hpp"
#include "io/text/numbers.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// LightGBM has no base margin, and the meaning of XGBoost's depends on its version and objective.
Model with_base_in_first_round(Model model) {
  model.params.num_parallel_tree = 1;  // each becomes a round
  if (model.trees.empty()) model.trees.assign(model.outputs(), Tree{{TreeNode{.rows = 1}}});
  for (std::size_t output = 0; output < model.outputs(); ++output) {
    for (TreeNode& node : model.trees[output].nodes) {
      if (node.is_leaf()) node.value += model.base_margins[output];
    }
  }
  return model;
}

// Both libraries divide by a node's hessians, and expect its children's to add up to them.
Model with_positive_covers(Model model) {
  constexpr double kLeastCover = 1e-16;
  for (Tree& tree : model.trees) {
    for (auto node = tree.nodes.rbegin(); node != tree.nodes.rend(); ++node) {
      node->cover = node->is_leaf() ? std::max(node->cover, kLeastCover)
                                    : tree[node->left].cover + tree[node->left + 1].cover;
    }
  }
  return model;
}

// The number that a level is the spelling of. A truth value is 0 or 1.
std::optional<double> value_of_level(const std::string& level) {
  if (level == "false" || level == "true") return level == "true" ? 1 : 0;
  const std::optional<double> value = parse_plain_number(level);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  const bool is_long_integer = std::abs(*value) >= 0x1p53 && level.find_first_of(".eE") == std::string::npos;
  return is_long_integer || canonical_level(*value) == level ? value : std::nullopt;
}

ExportedLevels export_levels(const FeatureType& type, const std::string& feature,
                             std::vector<std::string>& warnings) {
  // Each split takes a bit for every number up to its largest.
  constexpr double kMostValues = 1 << 20;
  const auto is_number = [](const std::string& level) { return value_of_level(level).has_value(); };
  const auto is_code = [](const std::string& level) {
    const double value = *value_of_level(level);
    return value >= 0 && value < kMostValues && value == std::floor(value);
  };
  const std::string& dtype = type.frame_dtype;
  ExportedLevels exported{type.levels, std::vector<std::vector<std::uint32_t>>(type.codes())};
  std::vector<std::string>& names = exported.names;
  names.insert(names.end(), type.frame_extras.begin(), type.frame_extras.end());
  exported.are_text = dtype == "str" || dtype == "object" || !std::ranges::all_of(names, is_number);
  exported.by_value = !exported.are_text && dtype != "bool" && std::ranges::all_of(names, is_code);
  exported.is_frame_category = !dtype.empty() || !exported.by_value;

  const LevelCodes ours(type.levels);
  std::uint32_t end = 0;
  for (std::uint32_t place = 0; place < names.size(); ++place) {
    const auto theirs = exported.by_value ? static_cast<std::uint32_t>(*value_of_level(names[place])) : place;
    const auto code = ours.find(place < type.levels.size() ? names[place] : canonical_level(names[place]));
    if (code) exported.codes[*code].push_back(theirs);
    end = std::max(end, theirs + 1);
  }
  names.resize(end);
  for (std::uint32_t value = 0; exported.by_value && value < end; ++value)
    names[value] = std::to_string(value);

  const auto number = std::ranges::find_if(type.levels, is_number);
  if (dtype == "object") {
    warnings.push_back(fmt::format("give the export the categories of {} as text", shown(feature)));
  } else if (dtype.empty() && !exported.are_text && !exported.by_value) {
    warnings.push_back(
        fmt::format("the levels of {} are not all whole numbers from 0 to {}, so the export would misread "
                    "them as plain numbers; give "
                    "it that column as a data frame's category, or by its codes",
                    shown(feature), kMostValues - 1));
  } else if (dtype.empty() && exported.are_text && type.frame_extras.empty() && number != type.levels.end()) {
    warnings.push_back(
        fmt::format("the export matches the levels of {} by spelling and not by value, so write {} just so",
                    shown(feature), shown(*number)));
  }
  return exported;
}

std::string categories_as_json(const Schema& schema, std::span<const ExportedLevels> levels) {
  std::string json;
  for (std::size_t feature = 0; feature < schema.features.size(); ++feature) {
    if (!schema.is_category(feature)) continue;
    json += json.empty() ? "{\n  " : ",\n  ";
    json_appender::append(json, schema.features[feature]);
    json += ": {";
    const FeatureType& type = schema.types[feature];
    for (std::size_t level = 0; level < type.levels.size(); ++level) {
      const double code =
          levels[feature].by_value ? *value_of_level(type.levels[level]) : static_cast<double>(level);
      json_appender::append_member(json, level == 0 ? "" : ", ", type.levels[level],
                                   static_cast<std::uint32_t>(code));
    }
    json += '}';
  }
  return json.empty() ? json : json + "\n}\n";
}

}  // namespace

std::vector<std::uint32_t> ExportedLevels::apart_from_missing(const Tree& tree, const TreeNode& split) const {
  const LevelSet& left = tree.levels_of(split);
  std::vector<std::uint32_t> apart;
  const auto add = [&](std::size_t code) {
    apart.insert(apart.end(), codes[code].begin(), codes[code].end());
  };
  if (split.missing_left == 0) std::ranges::for_each(left, add);
  for (std::size_t code = 0; split.missing_left == 1 && code < codes.size(); ++code) {
    if (!std::ranges::binary_search(left, code)) add(code);
  }
  std::ranges::sort(apart);
  return apart;
}

std::vector<double> node_means(const Tree& tree) {
  std::vector<double> means(tree.size());
  for (std::size_t i = tree.size(); i-- > 0;) {
    const TreeNode& node = tree[i];
    const std::size_t left = node.left;
    means[i] =
        node.is_leaf() ? node.value : std::lerp(means[left + 1], means[left], tree[left].cover / node.cover);
  }
  return means;
}

Export export_model(const Model& model, ExportFormat format) {
  const Schema& schema = model.schema;
  const bool xgboost = format == ExportFormat::xgboost;
  Export exported;
  std::vector<ExportedLevels> levels(schema.features.size());
  for (std::size_t feature = 0; feature < levels.size(); ++feature) {
    if (schema.is_category(feature))
      levels[feature] = export_levels(schema.types[feature], schema.features[feature], exported.warnings);
  }
  exported.categories = categories_as_json(schema, levels);
  const Model plain = with_positive_covers(with_base_in_first_round(with_means_as_sets(model)));
  exported.model = xgboost ? to_xgboost_json(plain, std::move(levels), exported.warnings)
                           : to_lightgbm_text(plain, levels, exported.warnings);
  if (!schema.offset.empty() || schema.unnamed_offset) {
    exported.warnings.push_back(
        fmt::format("the model was trained with {}, which the export does not read; {}",
                    schema.offset.empty() ? "an offset" : "the offset " + shown(schema.offset),
                    xgboost ? "give it as base_margin" : "add it to the raw score"));
  }
  if (!model.params.quantiles.empty() && model.params.sort_quantiles)
    exported.warnings.emplace_back(
        "the export's quantiles may cross; sort each row's predictions to get ours");
  for (const std::string& marker : schema.notation.missing) {
    exported.warnings.push_back(
        fmt::format("training took {} for a missing value; give the export NaN in its place", shown(marker)));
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
