#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "shardboost/model.hpp"

namespace shardboost {

// The newest. A model is written in the oldest version that holds it.
inline constexpr int kModelFormatVersion = 3;

// Equal models give equal bytes.
std::string model_to_json(const Model& model);
// Throws InputError, starting with `origin`, unless the text is a model that is safe to predict with.
Model model_from_json(std::string_view json, const std::string& origin);

// Replaces the file atomically.
void save_model(const Model& model, const std::filesystem::path& path);
// Also reads LightGBM's text files, and XGBoost's JSON and UBJSON.
Model load_model(const std::filesystem::path& path);

}  // namespace shardboost
