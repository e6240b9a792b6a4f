#include "core/forest.hpp"

#include "core/parallel.hpp"

namespace shardboost {

Forest::Forest(const Model& model) : outputs(model.outputs()) {
  std::size_t total = 0;
  for (const Tree& tree : model.trees) {
    roots.push_back(total);
    total += tree.size();
  }
  nodes.resize(total);
  leaf_values.resize(total);
  parallel_for(roots.size(), default_threads(), [&](std::size_t tree, int) {
    for (std::uint32_t i = 0; i < model.trees[tree].size(); ++i) {
      const TreeNode& node = model.trees[tree][i];
      nodes[roots[tree] + i] = node.is_leaf()
                                   ? ForestNode{std::numeric_limits<double>::quiet_NaN(), 0, i - 1}
                                   : ForestNode{node.value, 2U * node.feature + node.missing_left, node.left};
      leaf_values[roots[tree] + i] = node.value;
    }
  });
}

}  // namespace shardboost
