#pragma once

#include <string>
#include <vector>

#include "shardboost/model.hpp"

// The formats behind export_model(). Each takes a model of at least one round and ignores its base margins.
namespace shardboost {

std::string to_xgboost_json(const Model& model, std::vector<std::string>& warnings);
std::string to_lightgbm_text(const Model& model, std::vector<std::string>& warnings);

// Both formats list the codes of one child, and send any other number to the other child. So that a number
// that is no code goes where missing values do, these are the codes that go the opposite way.
LevelSet codes_apart_from_missing(const Model& model, const Tree& tree, const TreeNode& split);

}  // namespace shardboost
