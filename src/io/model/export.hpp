#pragma once

#include <cstdint>
#include <filesystem>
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

// The formats behind export_model(). Each takes a model of at least one round and ignores its base margins.
std::string to_xgboost_json(const Model& model, std::vector<std::string>& warnings);
std::string to_lightgbm_text(const Model& model, std::vector<std::string>& warnings);

// Both formats list the codes of one child, and send any other number to the other child. So that a number
// that is no code goes where missing values do, these are the codes that go the opposite way.
LevelSet codes_apart_from_missing(const Model& model, const Tree& tree, const TreeNode& split);

}  // namespace shardboost
