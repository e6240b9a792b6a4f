#include "cuda/resident/costs.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

// Times are in microseconds, fitted on an H100. Work is timed as if all of that device shared it.
namespace shardboost::cuda::resident {
namespace {

constexpr double kFittedWorkers = 264;

// How much there is to a tree.
struct TreeWork {
  double rows;
  double searched_nodes;
  double steps;
  double moved_rows;
  double added_rows;  // to histograms

  TreeWork(double all_rows, double splits, bool best_first) : rows(all_rows) {
    const double depth = std::log2(splits + 1);
    const double mean_depth = best_first ? 1.4 * depth : depth;
    searched_nodes = best_first ? 2.3 * splits : splits;
    steps = best_first ? 1.7 * depth : depth;
    moved_rows = rows * mean_depth;
    added_rows = rows * (1 + 0.35 * mean_depth);
  }

  // Those that need a histogram in steps.
  [[nodiscard]] double large_nodes(const Capacity& capacity) const {
    const std::uint32_t small_rows = capacity.step.small_rows;
    return small_rows == 0 ? searched_nodes : std::min(searched_nodes, rows / small_rows);
  }
};

// Of the table's, for a tree that samples a share of the columns.
double slices_of_tree(double slices, double share) {
  return share < kGatheredShare ? std::min(share * slices + 1, slices) : slices;
}

double resident_work(const TreeWork& tree, double slices) {
  constexpr double kUncachedBytes = 128 << 20;  // a smaller table is partly in the cache
  constexpr double kPerSearch = 0.021;
  const double per_row = 7e-6 + 4.5e-6 * std::min(tree.rows * slices * kSliceColumns / kUncachedBytes, 1.0);
  return slices * (tree.added_rows * per_row + tree.searched_nodes * kPerSearch) + tree.moved_rows * per_row;
}

double stepwise_work(const TreeWork& tree, const Capacity& capacity) {
  constexpr double kPerRowOfGroup = 24e-6;
  constexpr double kPerRowOfCategory = 8e-6;
  constexpr double kPerRoutedRow = 9e-6;
  constexpr double kPerHistogramCell = 0.15 / (kGroupWidth * 256);
  constexpr double kPerSmallSearch = 0.015;
  constexpr double kPerLevelSearch = 0.13;
  const auto groups = static_cast<double>(capacity.groups());
  const auto categories = static_cast<double>(capacity.categories.size());
  const double cells = static_cast<double>(capacity.histogram_words) / static_cast<double>(capacity.planes);
  const double large_nodes = tree.large_nodes(capacity);
  return tree.added_rows * (groups * kPerRowOfGroup + categories * kPerRowOfCategory) +
         tree.rows * tree.steps * kPerRoutedRow +
         large_nodes * (cells * kPerHistogramCell + categories * kPerLevelSearch) +
         (tree.searched_nodes - large_nodes) * groups * kPerSmallSearch;
}

double cost_of_tree(const Scratch& scratch, const BinnedTable& table, const TreeTask& task) {
  const auto rows = static_cast<double>(table.training_rows);
  const double by_rows = rows / static_cast<double>(2 * task.limits.min_rows + 1);
  const double by_limit = task.max_splits != 0
                              ? task.max_splits
                              : power_of_two(static_cast<int>(std::min(task.max_depth, 30U))) - 1;
  const double share = static_cast<double>(task.features.by_tree) / task.features.all;
  return resident_work({rows, std::max(std::min(by_rows, by_limit), 1.0), task.max_splits != 0},
                       slices_of_tree(scratch.slice_count, share));
}

}  // namespace

bool is_faster(const Capacity& capacity, std::uint32_t device_workers) {
  const std::vector<ColumnSlice> slices = make_column_slices(capacity.feature_bins, capacity.categories);
  // The larger of the wave's two kinds of tree stands for them all.
  const auto rows = static_cast<double>(capacity.rows);
  const auto by_leaves = static_cast<double>(capacity.best_first_splits);
  const double by_depth = std::min(static_cast<double>(capacity.step.new_nodes), rows / 3);
  const bool best_first = 2 * by_leaves >= by_depth && by_leaves > 0;
  const TreeWork tree(rows, std::max(best_first ? by_leaves : by_depth, 1.0), best_first);

  const double load = static_cast<double>(capacity.trees) * kFittedWorkers / device_workers;
  const double per_resident_step = slices.back().kind == ColumnKind::many_levels ? 110 : 28;
  const double per_launched_step = !capacity.categories.empty() ? 100 : 55;
  // Trees are lopsided where their nodes are small, so each doubling of those takes several steps.
  constexpr double kPerDoublingOfSmallNodes = 200;
  const double launches =
      tree.steps * per_launched_step +
      kPerDoublingOfSmallNodes * std::log2((tree.searched_nodes + 1) / (tree.large_nodes(capacity) + 1));
  // A category of many levels has no tile to itself, so its rows cost twice as much.
  const auto slow_slices = std::ranges::count(slices, ColumnKind::many_levels, &ColumnSlice::kind);
  const double own_slices =
      slices_of_tree(static_cast<double>(std::ssize(slices) + slow_slices), capacity.column_share);
  return tree.steps * per_resident_step + load * resident_work(tree, own_slices) <
         launches + load * stepwise_work(tree, capacity);
}

Teams form_teams(const Scratch& scratch, const BinnedTable& table, std::span<const TreeTask> tasks,
                 std::uint32_t workers) {
  std::vector<std::pair<double, std::uint16_t>> costs;
  for (const TreeTask& task : tasks) costs.emplace_back(cost_of_tree(scratch, table, task), costs.size());
  std::ranges::sort(costs, std::greater());

  // The least time in which the costly trees' teams, and the other workers between them, could finish.
  const auto workers_for = [&](double time) {
    double needed = 0;
    for (const auto& [cost, tree] : costs) needed += cost > time / 2 ? std::ceil(cost / time) : cost / time;
    return needed;
  };
  double low = costs.front().first / workers;
  double high = costs.front().first * static_cast<double>(costs.size());
  while (high > low * 1.002) {
    const double middle = std::sqrt(low * high);
    (workers_for(middle) <= workers ? high : low) = middle;
  }

  Teams teams;
  std::uint32_t taken = 0;
  for (std::size_t i = 0; i < costs.size(); ++i) {
    teams.trees[i] = costs[i].second;
    if (taken == workers) continue;
    taken = std::min(taken + static_cast<std::uint32_t>(std::ceil(costs[i].first / high)), workers);
    teams.ends[teams.count++] = taken;
  }
  return teams;
}

}  // namespace shardboost::cuda::resident
