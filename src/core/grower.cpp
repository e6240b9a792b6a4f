#include "core/grower.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace shardboost {
namespace {

double threshold_of(const Question& question, const Cuts& cuts) {
  const std::vector<double>& thresholds = cuts[question.feature].thresholds;
  return question.bin <= thresholds.size() ? thresholds[question.bin - 1]
                                           : std::numeric_limits<double>::infinity();
}

// Numbers the nodes breadth first, since the order of growth depends on the memory plan.
Tree assemble_tree(std::span<const GrownNode> grown, const Cuts& cuts) {
  std::vector<TreeNode> tree;
  tree.reserve(1 + 2 * std::ranges::count_if(grown, [](const GrownNode& node) { return node.left != 0; }));
  std::vector<NodeIndex> sources{0};
  sources.reserve(tree.capacity());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const GrownNode& source = grown[sources[i]];
    TreeNode& node = tree.emplace_back();
    node.rows = source.rows;
    if (source.left == 0) {
      node.value = source.value + 0.0;  // no negative zero
      node.cover = source.cover;
      continue;
    }
    node.value = threshold_of(source.question, cuts);
    node.gain = source.value;
    node.left = sources.size();
    node.feature = source.question.feature;
    node.missing_left = source.question.missing_left ? 1 : 0;
    sources.push_back(source.left);
    sources.push_back(source.left + 1);
  }
  for (auto node = tree.rbegin(); node != tree.rend(); ++node) {
    if (!node->is_leaf()) node->cover = tree[node->left].cover + tree[node->left + 1].cover;
  }
  return {std::move(tree)};
}

}  // namespace

Grower::Grower(Backend& backend, const DeviceTable& table, const Workspace& workspace)
    : backend_(&backend), table_(&table), workspace_(&workspace), wave_(workspace.wave) {
  wave_.table = table.view();
  wave_.histogram_words = table.histogram_words(wave_.planes);
  clear(backend, wave_.census, workspace.trees.size() * kCensusWords);
}

void Grower::grow(std::span<TreeOrder> orders) {
  for (std::size_t waves = divide_up(orders.size(), workspace_->trees.size()); waves > 0; --waves) {
    const std::span<TreeOrder> wave = orders.first(divide_up(orders.size(), waves));
    start_wave(wave);
    const Load last = grow_shapes();
    set_leaves(last.nodes, std::ranges::any_of(wave, [](const TreeOrder& order) {
                 return has_median_leaves(order.task.objective);
               }));
    backend_->stage("trees to host", [&] { deliver(wave, last); });
    orders = orders.subspan(wave.size());
  }
}

void Grower::start_wave(std::span<const TreeOrder> orders) {
  std::vector<TreeTask> tasks;
  for (const TreeOrder& order : orders) {
    TreeScratch scratch = workspace_->trees[tasks.size()];
    scratch.state = workspace_->states + tasks.size();
    tasks.emplace_back(order.task).scratch = scratch;
  }
  wave_.trees = tasks.size();
  backend_->stage("gradients", [&] {
    upload<TreeTask>(*backend_, wave_.tasks, tasks);
    backend_->take_census(wave_);
    sum_over_ranks(*backend_, wave_.census, tasks.size() * kCensusWords);
    backend_->start_rows(wave_);
    sum_over_ranks(*backend_, wave_.root_sums, tasks.size());
  });
}

Load Grower::grow_shapes() {
  Backend& backend = *backend_;
  backend.stage("frontier", [&] { backend.plant_roots(wave_); });
  Load load = backend.planned_load();
  for (; load.new_nodes > 0; load = backend.planned_load()) {
    if (load.builds > 0) {
      backend.stage("histograms", [&] { add_up_histograms(load); });
      backend.stage("split search", [&] { backend.search_histograms(wave_, load); });
    }
    if (load.small_nodes > 0) backend.stage("small nodes", [&] { backend.search_small_nodes(wave_, load); });
    backend.stage("frontier", [&] { backend.advance_frontiers(wave_); });
    backend.stage("routing rows", [&] { backend.route_rows(wave_); });
  }
  return load;
}

void Grower::add_up_histograms(const Load& load) {
  // The search leaves zeros behind it, so only a buffer's first use needs clearing.
  if (load.builds > cleared_builds_) {
    clear(*backend_, wave_.built + cleared_builds_ * wave_.histogram_words,
          (load.builds - cleared_builds_) * wave_.histogram_words);
    cleared_builds_ = load.builds;
  }
  backend_->build_histograms(wave_, load);
  sum_over_ranks(*backend_, wave_.built, load.builds * wave_.histogram_words);
}

void Grower::set_leaves(std::uint32_t nodes, bool medians) {
  backend_->stage("leaf sums", [&] {
    backend_->sum_leaves(wave_, nodes);
    sum_over_ranks(*backend_, wave_.leaf_sums, nodes);
  });
  if (medians) backend_->stage("leaf medians", [&] { find_medians(nodes); });
  backend_->stage("margins", [&] { backend_->add_outputs(wave_, nodes); });
}

void Grower::find_medians(std::uint32_t nodes) {
  for (int pass = 0; pass < MedianSearch::kPasses; ++pass) {
    backend_->vote_for_medians(wave_, pass);
    sum_over_ranks(*backend_, wave_.digit_weights, std::size_t{nodes} * MedianSearch::kDigitValues);
    backend_->narrow_medians(wave_, nodes, pass);
  }
  backend_->vote_for_medians(wave_, MedianSearch::kPasses);
  backend_->reduce_over_ranks(wave_.successor_bids, nodes, Reduction::max);
}

void Grower::deliver(std::span<TreeOrder> orders, const Load& last) {
  const bool wanted =
      std::ranges::any_of(orders, [](const TreeOrder& order) { return order.destination != nullptr; });
  if (!wanted && last.diverged_trees == 0) return;
  std::vector<Load> before{Load{}, last};
  if (orders.size() > 1) {
    before.resize(orders.size() + 1);
    backend_->download(before.data(), wave_.loads_before, before.size() * sizeof(Load));
  }
  finish_trees();
  if (grown_.size() < last.nodes) grown_.resize(last.nodes);
  backend_->download(grown_.data(), wave_.grown, last.nodes * sizeof(GrownNode));

  for (std::size_t i = 0; i < orders.size(); ++i) {
    orders[i].diverged = before[i + 1].diverged_trees > before[i].diverged_trees;
    if (orders[i].destination == nullptr) continue;
    const auto nodes = std::span(grown_).subspan(before[i].nodes, before[i + 1].nodes - before[i].nodes);
    const auto assemble = [this, nodes, tree = orders[i].destination] {
      *tree = assemble_tree(nodes, table_->cuts());
    };
    constexpr std::size_t kNodesWorthAThread = 8192;
    if (nodes.size() < kNodesWorthAThread) {
      assemble();
    } else {
      assemblies_.push_back(std::async(std::launch::async, assemble));
    }
  }
}

void Grower::finish_trees() {
  for (std::future<void>& assembly : std::exchange(assemblies_, {})) assembly.get();
}

}  // namespace shardboost
