#include "core/memory/workspace.hpp"

#include <algorithm>
#include <string_view>

#include "core/tree/histogram_exchange.hpp"
#include "core/tree/sparse_search.hpp"
#include "core/tree/vector_search.hpp"

namespace shardboost {
namespace {

constexpr std::string_view kLabels = "labels, weights and folds";
constexpr std::string_view kMargins = "margins";
constexpr std::string_view kRows = "gradients and row lists";
constexpr std::string_view kNodes = "tree nodes";
constexpr std::string_view kHistograms = "histograms";
constexpr std::string_view kMetrics = "metrics";

TreeScratch take_tree_scratch(Arena& arena, const Capacity& capacity) {
  const StepLimits step = capacity.steps() ? capacity.step : StepLimits{};
  const std::size_t rows = capacity.whole_trees ? 0 : capacity.rows;
  return {.pairs = arena.take<QuantizedPair>(rows, kRows),
          .positions = arena.take<std::uint32_t>(rows, kRows),
          .listed_rows = arena.take<RowIndex>(rows, kRows),
          .listed_pairs = arena.take<QuantizedPair>(rows, kRows),
          .nodes = arena.take<Node>(capacity.nodes, kNodes),
          .routes = arena.take<Route>(capacity.nodes, kNodes),
          .segments = arena.take<Segment>(capacity.nodes, kNodes),
          .expansion_queue = arena.take<NodeIndex>(capacity.nodes, kNodes),
          .queue_spare = arena.take<NodeIndex>(capacity.nodes, kNodes),
          .builds = arena.take<Build>(step.builds, kNodes),
          .small_nodes = arena.take<NodeIndex>(step.new_nodes, kNodes),
          .proposals = arena.take<Split>(step.new_nodes * capacity.searches(), kNodes),
          .free_slots = arena.take<std::uint32_t>(step.slots, kNodes),
          .slots = arena.take<std::int64_t>(step.slots * capacity.histogram_words, kHistograms),
          .derivatives = arena.take<Derivatives>(capacity.stored_derivatives ? capacity.rows : 0, kRows),
          .bounds = arena.take<LeafBounds>(capacity.bounds ? capacity.nodes : 0, kNodes),
          .level_sets = arena.take<std::uint16_t>(capacity.nodes * capacity.set_room, kNodes),
          .proposed_levels = arena.take<std::uint16_t>(
              step.new_nodes * capacity.categories.size() * capacity.set_room, kNodes)};
}

Wave take_wave(Arena& arena, const Capacity& capacity) {
  const std::size_t trees = capacity.trees;
  const std::size_t nodes = trees * capacity.nodes;
  const std::size_t builds = capacity.steps() ? trees * capacity.step.builds : 0;
  const std::size_t medians = capacity.medians ? nodes : 0;
  const std::size_t sparse_shares =
      std::min(std::max<std::size_t>(builds, kSparseShares),
               builds * divide_up<std::size_t>(capacity.sparse_columns, kLeastShareColumns));
  const std::size_t vector_nodes =
      capacity.vector_size > 1 ? 2 * (trees / capacity.vector_size) * capacity.step.builds : 0;
  const std::size_t places = capacity.histogram_words / capacity.planes + capacity.sparse_columns;
  return {.table = {},
          .planes = static_cast<std::uint32_t>(capacity.planes),
          .set_room = static_cast<std::uint32_t>(capacity.set_room),
          .limits = capacity.step,
          .tasks = arena.take<TreeTask>(trees, kNodes),
          .loads_before = arena.take<Load>(trees + 1, kNodes),
          .exponent_histogram = arena.take<std::int64_t>(trees * kExponentWords, kRows),
          .root_sums = arena.take<Sums>(trees, kNodes),
          .built = arena.take<std::int64_t>(builds * capacity.histogram_words, kHistograms),
          .backend_scratch = arena.take<std::byte>(capacity.backend_bytes, "scratch for whole trees"),
          .capacity = &capacity,
          .grown = arena.take<GrownNode>(nodes, kNodes),
          .grown_levels = arena.take<std::uint16_t>(nodes * capacity.set_room, kNodes),
          .leaf_sums = arena.take<LeafSums>(nodes, kNodes),
          .medians = arena.take<MedianSearch>(medians, kNodes),
          .digit_weights = arena.take<std::int64_t>(medians * MedianSearch::kDigitValues, kNodes),
          .successor_bids = arena.take<std::int64_t>(medians, kNodes),
          .sparse_splits = arena.take<Split>(2 * sparse_shares, kNodes),
          .vector_scores = arena.take<double>(vector_nodes * vector_candidates(places), kHistograms)};
}

JobMemory take_job_memory(Arena& arena, const Capacity& capacity) {
  return {
      .margins = arena.take<double>(capacity.outputs * capacity.rows, kMargins),
      .normalizers = arena.take<double>(capacity.outputs > 1 ? capacity.rows : 0, kMargins),
      .feature_places = arena.take<std::uint32_t>(
          capacity.feature_weights ? 2 * capacity.numbered_features + 1 : capacity.numbered_features, kNodes),
      .class_weights = arena.take<double>(capacity.classes, kLabels),
      .directions = arena.take<std::int8_t>(capacity.bounds ? capacity.numbered_features : 0, kNodes),
      .interaction_masks =
          arena.take<std::uint64_t>(capacity.numbered_features * capacity.interaction_words, kNodes),
      .dropped = arena.take<double>(capacity.dropout ? capacity.outputs * capacity.rows : 0, kMargins),
      .fitted = arena.take<double>(capacity.forests ? capacity.outputs * capacity.rows : 0, kMargins)};
}

TreeRoom take_tree_room(Arena& arena, const Capacity& capacity) {
  constexpr std::size_t kTrees = 64;
  constexpr std::size_t kAmpleNodes = std::size_t{1} << 16;
  const std::size_t nodes = std::max(capacity.nodes, std::min(kTrees * capacity.nodes, kAmpleNodes));
  const std::size_t levels = std::max(capacity.nodes * capacity.set_room, nodes);
  return {{arena.take<BinnedRoot>(kTrees, kNodes), arena.take<BinnedNode>(nodes, kNodes),
           arena.take<std::uint16_t>(levels, kNodes)},
          kTrees,
          nodes,
          levels};
}

AucScratch take_auc_scratch(Arena& arena, const Capacity& capacity) {
  const std::size_t rows = capacity.auc_rows;
  return {.positives = arena.take<Positive>(rows, kMetrics),
          .sorted_keys = arena.take<std::uint64_t>(rows, kMetrics),
          .sorted_weights = arena.take<std::int64_t>(rows, kMetrics),
          .unsorted_keys = arena.take<std::uint64_t>(rows, kMetrics),
          .unsorted_weights = arena.take<std::int64_t>(rows, kMetrics),
          .false_alarms = arena.take<std::int64_t>(capacity.aucpr ? rows : 0, kMetrics),
          .hits = arena.take<std::int64_t>(capacity.aucpr ? rows : 0, kMetrics),
          .counts = arena.take<std::uint32_t>(2, kMetrics),
          .sort_scratch = arena.take<std::byte>(capacity.sort_scratch_bytes, kMetrics),
          .sort_scratch_bytes = capacity.sort_scratch_bytes};
}

}  // namespace

ScoringMemory take_scoring_memory(Arena& arena, const Capacity& capacity) {
  const std::size_t sums = capacity.jobs * capacity.metrics * capacity.score_parts;
  ScoringMemory memory{
      .tasks = arena.take<ScoreTask>(sums, kMetrics),
      .sums = arena.take<ExactSum>(sums, kMetrics),
      .passing_positives = arena.take<Positive>(capacity.auc_chunk, kMetrics),
      .passing_weights = arena.take<std::int64_t>(capacity.aucpr ? capacity.auc_chunk : 0, kMetrics)};
  memory.queries = {arena.take<std::byte>(capacity.query_scratch_bytes, "long queries"),
                    capacity.query_scratch_bytes, capacity.longest_query};
  memory.aucs.resize(std::max<std::size_t>(std::min(capacity.aucs_at_once, capacity.trees), 1));
  for (AucScratch& auc : memory.aucs) auc = take_auc_scratch(arena, capacity);
  return memory;
}

TableMemory take_table_memory(Arena& arena, Arena& outside, const Capacity& capacity) {
  Arena& home = capacity.paged ? outside : arena;
  TableMemory memory{.blocks = take_column_blocks({arena, home}, capacity),
                     .feature_bins = arena.take<std::uint32_t>(capacity.numbered_features, kTablePurpose),
                     .labels = home.take<double>(capacity.rows * capacity.label_columns, kLabels),
                     .weights = home.take<double>(capacity.weights ? capacity.rows : 0, kLabels),
                     .queries = home.take<RowRange>(capacity.queries ? capacity.rows : 0, kLabels),
                     .roles = arena.take<Role>(capacity.folds * capacity.rows, kLabels)};
  for (const auto& block : memory.blocks) block->take_cold_memory(home, capacity);
  return memory;
}

Workspace take_workspace(Arena& arena, const Capacity& capacity) {
  Workspace workspace;
  for (std::size_t job = 0; job < capacity.jobs; ++job)
    workspace.jobs.push_back(take_job_memory(arena, capacity));
  for (std::size_t tree = 0; tree < capacity.trees; ++tree)
    workspace.trees.push_back(take_tree_scratch(arena, capacity));
  workspace.states = arena.take<TreeState>(capacity.trees, kNodes);
  workspace.wave = take_wave(arena, capacity);
  workspace.packing = take_packing(arena, capacity);
  workspace.scoring = take_scoring_memory(arena, capacity);
  if (capacity.dropout) workspace.dropped_trees = take_tree_room(arena, capacity);
  return workspace;
}

}  // namespace shardboost
