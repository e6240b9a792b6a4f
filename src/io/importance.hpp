#pragma once

#include <vector>

#include "shardboost/model.hpp"

namespace shardboost {

// For each feature, the sum of the gains of its splits.
inline std::vector<double> gain_by_feature(const Model& model) {
  std::vector<double> gains(model.schema.features.size());
  for (const Tree& tree : model.trees) {
    for (const TreeNode& node : tree) {
      if (!node.is_leaf()) gains[node.feature] += node.gain;
    }
  }
  return gains;
}

}  // namespace shardboost
