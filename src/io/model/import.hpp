#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/params/setting.hpp"
#include "shardboost/model.hpp"

// Reads LightGBM's and XGBoost's models. Each function throws InputError for one that is damaged, or that
// ours cannot express.
namespace shardboost {

struct ImportedModel {
  Model model;
  std::string notes{};  // of XGBoost's booster, in JSON: its objective, attributes and feature_types
};

// Of any of the three. Errors start with `origin`.
ImportedModel model_from_any(std::string_view bytes, const std::string& origin);

// Each is empty unless the bytes are in its library's format.
std::optional<ImportedModel> import_lightgbm(std::string_view text);
std::optional<ImportedModel> import_xgboost(std::string_view bytes);

// The rest is what those two share.

// A node in the other library's numbering. The root is the first.
struct ImportedNode {
  TreeNode node;           // but for its `left`, and the `value` of a split of levels
  std::int64_t left = -1;  // -1 in a leaf
  std::int64_t right = -1;
  LevelSet levels{};
};

// Renumbers the nodes that the root leads to.
Tree link_tree(std::vector<ImportedNode> nodes);

// A model without trees, which starts from 0. Without names, its features match by position.
Model empty_import(const Settings& params, std::size_t outputs, std::size_t features,
                   std::vector<std::string> names);
// Called once it has its trees and types.
void finish_import(Model& model);

// A categorical feature, as the other library numbers its levels.
struct ImportedLevels {
  std::set<std::int64_t> numbers;  // that it mentions
  std::optional<FeatureType>
      named{};  // if the file has a data frame's categories, whose places the numbers are

  // Throws InputError unless the levels are distinct, and few enough to have a code each.
  [[nodiscard]] FeatureType type(const std::string& feature) const;
  // Our codes of those numbers that have one. `type` is what type() gave.
  [[nodiscard]] LevelSet codes_of(std::span<const std::int64_t> listed, const FeatureType& type) const;
};

}  // namespace shardboost
