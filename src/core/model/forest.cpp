#include "core/model/forest.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/model/mean_tables.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {

std::span<const Tree> trees_of(const Model& model, std::size_t rounds) {
  return std::span(model.trees)
      .first(rounds < model.rounds() ? rounds * model.trees_per_round() : model.trees.size());
}

double scale_for_rounds(const Model& model, std::size_t rounds) {
  if (model.params.boosting != Boosting::rf || rounds == 0 || rounds >= model.rounds()) return 1;
  return static_cast<double>(model.rounds()) / static_cast<double>(rounds);
}

void scale_leaves(Tree& tree, double scale) {
  for (TreeNode& node : tree.nodes) {
    if (node.is_leaf()) node.value *= scale;
  }
}

Forest::Forest(const Model& model, std::size_t rounds) : outputs(model.outputs()) {
  const std::span<const Tree> trees = trees_of(model, rounds);
  const double scale = scale_for_rounds(model, rounds);
  std::size_t total = 0;
  for (const Tree& tree : trees) {
    roots.push_back(total);
    total += tree.size();
  }
  nodes.resize(total);
  leaf_values.resize(total);
  parallel_for(roots.size(), default_threads(), [&](std::size_t tree, int) {
    for (std::uint32_t i = 0; i < trees[tree].size(); ++i) {
      const TreeNode& node = trees[tree][i];
      nodes[roots[tree] + i] = node.is_leaf()
                                   ? ForestNode{std::numeric_limits<double>::quiet_NaN(), 0, i - 1}
                                   : ForestNode{node.value, 2U * node.feature + node.missing_left, node.left};
      leaf_values[roots[tree] + i] = scale * node.value;
    }
  });

  const std::vector<std::size_t> table_starts = lay_out_means(model, level_lists);
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    if (trees[tree].level_sets.empty() && trees[tree].mean_tables.empty()) continue;
    for (std::size_t i = 0; i < trees[tree].size(); ++i) {
      const TreeNode& node = trees[tree][i];
      if (node.is_leaf() || node.kind == SplitKind::threshold) continue;
      nodes[roots[tree] + i].threshold = static_cast<double>(level_lists.size());
      nodes[roots[tree] + i].test |= ForestNode::kTestsLevels;
      if (node.kind == SplitKind::means) {
        append_mean_test(node.value, table_starts[trees[tree].mean_tables[i]], level_lists);
        continue;
      }
      const LevelSet& listed = trees[tree].levels_of(node);
      level_lists.push_back(model.schema.types.at(node.feature).codes());
      level_lists.push_back(listed.size());
      level_lists.push_back(
          static_cast<std::uint16_t>(trees[tree].unseen_right ? Otherwise::right : Otherwise::missing));
      level_lists.insert(level_lists.end(), listed.begin(), listed.end());
    }
  }

  for (ForestNode& node : nodes) {
    if (!model.params.zero_as_missing) break;
    if (std::isnan(node.threshold) || (node.test & ForestNode::kTestsLevels) != 0) continue;
    const auto words = bits_as<std::array<std::uint16_t, 4>>(node.threshold);
    node.threshold = static_cast<double>(level_lists.size());
    node.test |= ForestNode::kTestsLevels;
    level_lists.insert(level_lists.end(), {0, 0, static_cast<std::uint16_t>(Otherwise::threshold)});
    level_lists.insert(level_lists.end(), words.begin(), words.end());
  }
}

}  // namespace shardboost
