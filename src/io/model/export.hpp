#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "shardboost/model.hpp"

namespace shardboost {

enum class ExportFormat : std::uint8_t { xgboost, lightgbm };

struct Export {
  std::string model;
  std::string categories;  // JSON: for each categorical feature, each level's code; empty if there are none
  std::vector<std::string> warnings;
};

// Throws InputError, with the reason, if the format cannot express the model.
Export export_model(const Model& model, ExportFormat format);

// Where the categories go, for a model at `path`.
std::filesystem::path categories_path(std::filesystem::path path);
// Returns the files that it wrote.
std::vector<std::string> save_export(const Export& exported, const std::filesystem::path& path);

// The numbers by which another library knows the levels of one feature. It takes them from a matrix as they
// are, and finds them for a data frame's categories by their places in `names`.
struct ExportedLevels {
  std::vector<std::string> names;                 // empty unless the feature is categorical
  std::vector<std::vector<std::uint32_t>> codes;  // by our code; several if levels were pooled
  bool are_text = true;                           // else each name is a JSON number or truth value
  bool by_value = false;                          // the names are 0, 1, 2 and so on
  bool is_frame_category = false;                 // else a data frame holds the feature as plain numbers

  // Both formats list the codes of one child, and send any other number to the other child. So that a number
  // that is no code goes where missing values do, these are the codes that go the opposite way, ascending.
  [[nodiscard]] std::vector<std::uint32_t> apart_from_missing(const Tree& tree, const TreeNode& split) const;
};

// The hessian-weighted mean of the leaves under each node.
std::vector<double> node_means(const Tree& tree);

// The formats behind export_model(). Each takes a model of at least one round and ignores its base margins.
// `levels` are by feature.
std::string to_xgboost_json(const Model& model, std::vector<ExportedLevels> levels,
                            std::vector<std::string>& warnings);
std::string to_lightgbm_text(const Model& model, std::span<const ExportedLevels> levels,
                             std::vector<std::string>& warnings);

}  // namespace shardboost
