#include "core/model/mean_tables.hpp"
#include "shardboost/explain.hpp"

namespace shardboost {

std::vector<FeatureImportance> feature_importance(const Model& model) {
  std::vector<FeatureImportance> features(model.schema.features.size());
  for (const Tree& tree : model.trees) {
    for (std::size_t i = 0; i < tree.size(); ++i) {
      const TreeNode& node = tree[i];
      if (node.is_leaf()) continue;
      const auto add = [&](FeatureImportance& importance, double share) {
        importance.gain += share * node.gain;
        importance.cover += share * node.cover;
        ++importance.splits;
      };
      const std::optional<std::uint32_t> second = second_feature(model, tree, i);
      add(features[node.feature], second ? 0.5 : 1);
      if (second) add(features[*second], 0.5);
    }
  }
  return features;
}

}  // namespace shardboost
