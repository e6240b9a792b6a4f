#include "shardboost/explain.hpp"

namespace shardboost {

std::vector<FeatureImportance> feature_importance(const Model& model) {
  std::vector<FeatureImportance> features(model.schema.features.size());
  for (const Tree& tree : model.trees) {
    for (const TreeNode& node : tree) {
      if (node.is_leaf()) continue;
      FeatureImportance& importance = features[node.feature];
      importance.gain += node.gain;
      importance.cover += node.cover;
      ++importance.splits;
    }
  }
  return features;
}

}  // namespace shardboost
