#include "core/tree/assemble_tree.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace shardboost {
namespace {

double threshold_of(const SplitCondition& condition, const Cuts& cuts) {
  const std::vector<double>& thresholds = cuts[condition.feature].thresholds;
  return condition.bin <= thresholds.size() ? thresholds[condition.bin - 1]
                                            : std::numeric_limits<double>::infinity();
}

}  // namespace

Tree assemble_tree(std::span<const GrownNode> grown, std::span<const std::uint16_t> levels,
                   const Cuts& cuts) {
  Tree tree;
  tree.nodes.reserve(1 +
                     2 * std::ranges::count_if(grown, [](const GrownNode& node) { return node.left != 0; }));
  std::vector<NodeIndex> sources{0};
  sources.reserve(tree.nodes.capacity());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const GrownNode& source = grown[sources[i]];
    TreeNode& node = tree.nodes.emplace_back();
    node.rows = source.rows;
    if (source.left == 0) {
      node.value = source.value + 0.0;  // no negative zero
      node.cover = source.cover;
      continue;
    }
    node.kind = source.condition.kind;
    if (node.kind == SplitKind::levels) {
      node.value = static_cast<double>(tree.level_sets.size());
      LevelSet& codes = tree.level_sets.emplace_back();
      for (const std::uint16_t bin :
           levels.subspan(sources[i] * (levels.size() / grown.size()), source.condition.bin))
        codes.push_back(bin - 1);
    } else if (const std::uint32_t codes = cuts[source.condition.feature].ordered_codes; codes != 0) {
      node.kind = SplitKind::levels;
      node.value = static_cast<double>(tree.level_sets.size());
      const double highest = std::clamp(threshold_of(source.condition, cuts), -1.0, codes - 1.0);
      LevelSet& lower = tree.level_sets.emplace_back(static_cast<std::size_t>(highest + 1));
      std::iota(lower.begin(), lower.end(), 0);
    } else {
      node.value = threshold_of(source.condition, cuts);
    }
    node.gain = source.value;
    node.left = sources.size();
    node.feature = source.condition.feature;
    node.missing_left = source.condition.missing_left ? 1 : 0;
    sources.push_back(source.left);
    sources.push_back(source.left + 1);
  }
  for (auto node = tree.nodes.rbegin(); node != tree.nodes.rend(); ++node) {
    if (!node->is_leaf()) node->cover = tree[node->left].cover + tree[node->left + 1].cover;
  }
  return tree;
}

}  // namespace shardboost
