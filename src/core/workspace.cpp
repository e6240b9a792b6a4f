#include "core/workspace.hpp"

#include <algorithm>
#include <string_view>

namespace shardboost {
namespace {

constexpr std::string_view kTable = "binned table";
constexpr std::string_view kLabels = "labels, weights and folds";
constexpr std::string_view kMargins = "margins";
constexpr std::string_view kRows = "gradients and row lists";
constexpr std::string_view kNodes = "tree nodes";
constexpr std::string_view kHistograms = "histograms";
constexpr std::string_view kMetrics = "metrics";

TreeScratch take_tree_scratch(Arena& arena, const Capacity& capacity) {
  const StepLimits& step = capacity.step;
  return {.pairs = arena.take<QuantizedPair>(capacity.rows, kRows),
          .positions = arena.take<std::uint32_t>(capacity.rows, kRows),
          .listed_rows = arena.take<RowIndex>(capacity.rows, kRows),
          .listed_pairs = arena.take<QuantizedPair>(capacity.rows, kRows),
          .nodes = arena.take<Node>(capacity.nodes, kNodes),
          .routes = arena.take<Route>(capacity.nodes, kNodes),
          .segments = arena.take<Segment>(capacity.nodes, kNodes),
          .ranking = arena.take<NodeIndex>(capacity.nodes, kNodes),
          .ranking_spare = arena.take<NodeIndex>(capacity.nodes, kNodes),
          .builds = arena.take<Build>(step.builds, kNodes),
          .small_nodes = arena.take<NodeIndex>(step.new_nodes, kNodes),
          .proposals = arena.take<Split>(step.new_nodes * capacity.groups(), kNodes),
          .free_slots = arena.take<std::uint32_t>(step.slots, kNodes),
          .slots = arena.take<std::int64_t>(step.slots * capacity.histogram_words, kHistograms)};
}

Wave take_wave(Arena& arena, const Capacity& capacity) {
  const std::size_t trees = capacity.trees;
  const std::size_t nodes = trees * capacity.nodes;
  const std::size_t medians = capacity.medians ? nodes : 0;
  return {
      .table = {},
      .planes = static_cast<std::uint32_t>(capacity.planes),
      .limits = capacity.step,
      .tasks = arena.take<TreeTask>(trees, kNodes),
      .loads_before = arena.take<Load>(trees + 1, kNodes),
      .census = arena.take<std::int64_t>(trees * kCensusWords, kRows),
      .root_sums = arena.take<Sums>(trees, kNodes),
      .built = arena.take<std::int64_t>(trees * capacity.step.builds * capacity.histogram_words, kHistograms),
      .grown = arena.take<GrownNode>(nodes, kNodes),
      .leaf_sums = arena.take<LeafSums>(nodes, kNodes),
      .medians = arena.take<MedianSearch>(medians, kNodes),
      .digit_weights = arena.take<std::int64_t>(medians * MedianSearch::kDigitValues, kNodes),
      .successor_bids = arena.take<std::int64_t>(medians, kNodes)};
}

ScoringMemory take_scoring_memory(Arena& arena, const Capacity& capacity) {
  const std::size_t rows = capacity.auc_rows;
  return {.tasks = arena.take<ScoreTask>(capacity.jobs * capacity.metrics, kMetrics),
          .sums = arena.take<ExactSum>(capacity.jobs * capacity.metrics, kMetrics),
          .auc = {.positives = arena.take<Positive>(rows, kMetrics),
                  .negative_keys = arena.take<std::uint64_t>(rows, kMetrics),
                  .negative_weights = arena.take<std::int64_t>(rows, kMetrics),
                  .unsorted_keys = arena.take<std::uint64_t>(rows, kMetrics),
                  .unsorted_weights = arena.take<std::int64_t>(rows, kMetrics),
                  .counts = arena.take<std::uint32_t>(2, kMetrics),
                  .sort_scratch = arena.take<std::byte>(capacity.sort_scratch_bytes, kMetrics),
                  .sort_scratch_bytes = capacity.sort_scratch_bytes},
          .passing_positives = arena.take<Positive>(capacity.auc_chunk, kMetrics)};
}

}  // namespace

TableMemory take_table_memory(Arena& arena, const Capacity& capacity) {
  const std::size_t cells = capacity.rows * capacity.groups() * kGroupWidth;
  const std::size_t column_cells = capacity.column_copy ? capacity.rows * capacity.features : 0;
  return {.bins = arena.take<std::byte>(cells * capacity.bin_bytes, kTable),
          .columns = arena.take<std::byte>(column_cells * capacity.bin_bytes, "its copy by column"),
          .fine_bins = arena.take<std::byte>(cells * capacity.fine_bin_bytes, "its finest binning"),
          .group_starts = arena.take<std::uint32_t>(capacity.groups() + 1, kTable),
          .thresholds = arena.take<double>(std::max(capacity.thresholds, capacity.fine_thresholds), kTable),
          .threshold_starts = arena.take<std::size_t>(capacity.features + 1, kTable),
          .labels = arena.take<double>(capacity.rows, kLabels),
          .weights = arena.take<double>(capacity.weights ? capacity.rows : 0, kLabels),
          .roles = arena.take<Role>(capacity.folds * capacity.rows, kLabels)};
}

Workspace take_workspace(Arena& arena, const Capacity& capacity) {
  Workspace workspace;
  for (std::size_t job = 0; job < capacity.jobs; ++job) {
    workspace.jobs.push_back({arena.take<double>(capacity.outputs * capacity.rows, kMargins),
                              arena.take<double>(capacity.outputs > 1 ? capacity.rows : 0, kMargins),
                              arena.take<std::uint32_t>(capacity.features, kNodes)});
  }
  for (std::size_t tree = 0; tree < capacity.trees; ++tree)
    workspace.trees.push_back(take_tree_scratch(arena, capacity));
  workspace.states = arena.take<TreeState>(capacity.trees, kNodes);
  workspace.wave = take_wave(arena, capacity);
  workspace.scoring = take_scoring_memory(arena, capacity);
  return workspace;
}

}  // namespace shardboost
