#pragma once

#include <vector>

#include "shardboost/explain.hpp"

namespace shardboost {

// For each feature, the sum of the gains of its splits.
inline std::vector<double> gain_by_feature(const Model& model) {
  std::vector<double> gains;
  for (const FeatureImportance& importance : feature_importance(model)) gains.push_back(importance.gain);
  return gains;
}

}  // namespace shardboost
