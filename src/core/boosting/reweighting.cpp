#include "core/boosting/reweighting.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "core/tree/tree_task.hpp"
#include "core/util/random.hpp"

namespace shardboost {

RoundWeights::RoundWeights(Params params, int earlier_rounds, int own_rounds)
    : params_(std::move(params)), earlier_(earlier_rounds), rounds_(earlier_rounds) {
  while (rounds_ < earlier_ + own_rounds) add_round();
}

std::vector<int> RoundWeights::choose_dropped() const {
  const int own = rounds_ - earlier_;
  const std::uint64_t key =
      hash_of(key_for(Purpose::dropout, params_.drop_seed.value_or(params_.seed)), rounds_);
  if (own == 0 || unit_interval(hash_of(key, own)) < params_.skip_drop) return {};
  const auto weight_of = [&](int round) { return params_.uniform_drop ? 1 : rates_[round] * scales_[round]; };
  double total = 0;
  for (int round = 0; round < own; ++round) total += weight_of(round);
  const int most = params_.max_drop != 0 ? params_.max_drop : own;
  const double expected = std::min<double>(params_.drop_rate * own, most);

  std::vector<int> dropped;
  for (int round = 0; round < own && std::ssize(dropped) < most; ++round) {
    if (unit_interval(hash_of(key, round)) * total < expected * weight_of(round)) dropped.push_back(round);
  }
  if (!dropped.empty() || !params_.one_drop) return dropped;
  int round = 0;
  for (double left = unit_interval(hash_of(key, own + 1)) * total;
       round + 1 < own && left >= weight_of(round); ++round)
    left -= weight_of(round);
  return {round};
}

Reweighting RoundWeights::add_round() {
  if (params_.boosting != Boosting::dart) {
    const double rounds = ++rounds_;
    if (params_.boosting == Boosting::gbdt) return {};
    return {.kept = (rounds - 1) / rounds, .own = 1 / rounds};
  }
  Reweighting change{choose_dropped()};
  const double rate = learning_rate_in(params_, rounds_ - earlier_);
  if (!change.dropped.empty()) {
    const double old_weight =
        params_.normalize_type == DropNormalization::forest ? 1 : static_cast<double>(change.dropped.size());
    const double new_weight = params_.normalize_type == DropNormalization::average ? 1 : rate;
    change.own = 1 / (old_weight + new_weight);
    change.kept = old_weight * change.own;
  }
  for (const int round : change.dropped) {
    change.dropped_scales.push_back(scales_[round]);
    scales_[round] *= change.kept;
  }
  rates_.push_back(rate * change.own);
  scales_.push_back(1);
  ++rounds_;
  return change;
}

double RoundWeights::scale_of(int round) const {
  if (params_.boosting == Boosting::rf) return static_cast<double>(std::max(round + 1, earlier_)) / rounds_;
  return params_.boosting == Boosting::dart && round >= earlier_ ? scales_[round - earlier_] : 1;
}

BinnedTree::BinnedTree(const Tree& tree, const DeviceTable& table) {
  for (const TreeNode& node : tree) {
    BinnedNode& binned =
        nodes.emplace_back(BinnedNode{{0, 0, node.missing_left == 1}, node.left, 0, node.value});
    if (node.is_leaf()) continue;
    binned.condition.feature = table.storage().table_feature(node.feature);
    const FeatureCuts& own = table.cuts()[node.feature];
    if (own.codes) {
      binned.condition.kind = SplitKind::levels;
      binned.condition.bin = tree.levels_of(node).size();
      binned.first_level = levels.size();
      for (const std::uint16_t code : tree.levels_of(node)) levels.push_back(code + 1);
      continue;
    }
    // An ordered category is binned as a number is, and its split lists the codes up to a threshold.
    const bool lists_codes = node.kind == SplitKind::levels;
    if (lists_codes && tree.levels_of(node).empty()) continue;
    const double highest = lists_codes ? tree.levels_of(node).back() : node.value;
    binned.condition.bin = std::ranges::lower_bound(own.thresholds, highest) - own.thresholds.begin() + 1;
  }
}

void TreeAdder::add(const BinnedTree& tree, double scale) {
  const auto fits = [&] {
    return roots_.size() < room_.trees && nodes_.size() + tree.nodes.size() <= room_.nodes &&
           levels_.size() + tree.levels.size() <= room_.levels;
  };
  if (!fits()) finish();
  if (!fits()) throw std::logic_error("a tree is larger than was planned for");
  roots_.push_back(
      {static_cast<std::uint32_t>(nodes_.size()), static_cast<std::uint32_t>(levels_.size()), scale});
  nodes_.insert(nodes_.end(), tree.nodes.begin(), tree.nodes.end());
  levels_.insert(levels_.end(), tree.levels.begin(), tree.levels.end());
}

void TreeAdder::finish() {
  BinnedTrees trees = room_.memory;
  trees.count = roots_.size();
  upload<BinnedRoot>(*backend_, trees.roots, std::exchange(roots_, {}));
  upload<BinnedNode>(*backend_, trees.nodes, std::exchange(nodes_, {}));
  upload<std::uint16_t>(*backend_, trees.levels, std::exchange(levels_, {}));
  backend_->add_binned_trees(table_->view(), trees, sums_);
}

}  // namespace shardboost
