#include "core/memory/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/memory/host_room.hpp"
#include "core/params/wording.hpp"
#include "core/tree/histogram_exchange.hpp"

namespace shardboost {
namespace {

constexpr std::int64_t kMostNodes = std::int64_t{1} << 30;  // in a wave
constexpr std::int64_t kMostProposals = std::int64_t{1} << 19;
constexpr std::int64_t kAucChunk = std::int64_t{1} << 20;

// The values of this rank that plans depend on, and their worst over the ranks.
struct Worst {
  std::int64_t rows;
  std::int64_t held_out_rows;
  std::int64_t budget;
  std::int64_t host_room;
  BackendTraits traits;
};

Worst agree_on_worst(const Backend& backend, const Dataset& data, const Capacity& capacity,
                     std::int64_t held_out, std::size_t budget_bytes) {
  const std::size_t free = backend.free_bytes();
  BackendTraits traits = backend.traits(capacity.histogram_words / capacity.groups());
  std::array<std::int64_t, 7> most{
      static_cast<std::int64_t>(data.training().size() + data.validation().size()),
      held_out,
      -static_cast<std::int64_t>(budget_bytes == 0 ? free : std::min(free, budget_bytes)),
      traits.row_groups_to_fill,
      traits.most_trees,
      -static_cast<std::int64_t>(traits.is_host ? free : available_host_bytes()),
      traits.is_host ? 1 : 0};
  data.ranks().allreduce(most, Reduction::max);
  traits.row_groups_to_fill = most[3];
  traits.most_trees = most[4];
  traits.is_host = most[6] != 0;
  // A node's rows are spread over the ranks, so only a histogram can search it.
  if (data.ranks().size() > 1) traits.small_rows = 0;
  // Only the groups' scalar splits can be found straight from the rows.
  if (!capacity.only_groups || capacity.vector_size > 1) traits.small_rows = 0;
  traits.build_overhead *= data.ranks().size();
  return {most[0], most[1], -most[2], -most[5], traits};
}

void size_table(Capacity& capacity, const Dataset& data, const Cuts& cuts, const ColumnStorage& storage,
                const Demand& demand) {
  const BinLayout layout = storage.layout(cuts, demand.highest_max_bin);
  capacity.schema_features = cuts.size();
  capacity.numbered_features = storage.numbered_features();
  capacity.weights = !data.training_weights().all_one || !data.validation_weights().all_one;
  capacity.queries = data.has_queries();
  capacity.planes = demand.varying_hessian || !data.training_weights().all_one ? 3 : 2;
  size_column_blocks(capacity, {storage, cuts, layout, demand, data.ranks()});

  const std::size_t ranks = data.ranks().size();
  capacity.backend_scratch = ranks == 1 && capacity.vector_size == 1;
  if (ranks == 1) return;
  // Scattering sends half as much, but each part is at least a whole group.
  const bool scatters = demand.exchange == Exchange::automatic ? 2 * capacity.groups() > ranks
                                                               : demand.exchange == Exchange::scatter;
  // A bid has no room for a set of levels or a vector, and parts are made of dense features alone.
  if (scatters && capacity.only_groups && capacity.vector_size == 1 &&
      capacity.features == capacity.schema_features)
    capacity.parts = ranks;
  capacity.ranks = ranks;
  capacity.part_cells += packed_part_cells(layout, capacity.parts);
}

void size_trees(Capacity& capacity, const Dataset& data, const Demand& demand, const BackendTraits& traits) {
  const std::int64_t rows = data.total_training_rows();
  const std::int64_t nodes = 2 * std::min(demand.expansions, rows / demand.fewest_leaf_rows) + 1;
  if (nodes > kMostNodes) {
    throw InputError(fmt::format("a tree could have {} nodes; limit {} or {}", nodes,
                                 option_name("max_leaves"), option_name("max_depth")));
  }
  // An entry costs about what a row of a group does, and so does each cell in each of a tree's nodes.
  const auto row_groups =
      static_cast<std::int64_t>(capacity.rows * capacity.groups() + capacity.sparse_entries +
                                capacity.sparse_cells * std::min<std::size_t>(nodes, 64));
  const auto trees_per_trial =
      static_cast<std::int64_t>(std::max<std::size_t>(capacity.folds, 1) * capacity.outputs);
  const std::int64_t trees_to_fill = std::clamp<std::int64_t>(
      traits.row_groups_to_fill / row_groups, 1, std::min(traits.most_trees, kMostNodes / nodes));
  const std::int64_t trials =
      std::clamp<std::int64_t>(demand.trials, 1, divide_up(trees_to_fill, trees_per_trial));
  capacity.jobs = trials * std::max<std::size_t>(capacity.folds, 1);
  capacity.trees =
      std::max<std::size_t>(std::min(trees_to_fill, trials * trees_per_trial), capacity.vector_size);
  capacity.nodes = nodes;
  capacity.best_first_splits = std::min(demand.best_first_splits, nodes / 2);
  capacity.dropout = demand.dropout;
  capacity.forests = demand.forests;
  capacity.feature_weights = demand.feature_weights;
  capacity.medians = demand.medians;
  capacity.stored_derivatives = demand.stored_derivatives;
  capacity.bounds = demand.bounds;
  capacity.interaction_words = demand.interaction_words;

  capacity.backend_histogram_bytes = traits.histogram_bytes / 2;
  const auto affordable = static_cast<std::int64_t>(traits.histogram_bytes / 2 / capacity.trees /
                                                    (capacity.histogram_words * sizeof(std::int64_t)));
  const std::int64_t large_nodes =
      rows / std::max<std::int64_t>(traits.small_rows, 2 * demand.fewest_leaf_rows);
  const std::int64_t histograms = std::min({demand.step_histograms, large_nodes, affordable});
  const auto searches = static_cast<std::int64_t>(capacity.searches());
  const std::int64_t expansions =
      std::min({demand.step_expansions, nodes / 2, kMostProposals / 2 / searches});
  capacity.step = {.new_nodes = static_cast<std::uint32_t>(2 * std::max<std::int64_t>(expansions, 1)),
                   .builds = static_cast<std::uint32_t>(std::max<std::int64_t>(histograms, 2)),
                   .slots = static_cast<std::uint32_t>(histograms),
                   .small_rows = traits.small_rows,
                   .build_overhead = traits.build_overhead};
}

void measure(Plan& plan, const Backend& backend) {
  plan.capacity.backend_bytes = plan.capacity.backend_scratch ? backend.scratch_bytes(plan.capacity) : 0;
  plan.capacity.whole_trees = plan.capacity.backend_bytes != 0 && backend.grows_whole_trees();
  Arena arena;
  Arena outside;
  take_table_memory(arena, outside, plan.capacity);
  take_workspace(arena, plan.capacity);
  plan.items = arena.items();
  plan.bytes = arena.used();
  plan.paged_bytes = outside.used();
  plan.trials_at_once = static_cast<int>(plan.capacity.jobs / std::max<std::size_t>(plan.capacity.folds, 1));
  plan.trees_at_once = static_cast<int>(plan.capacity.trees);
}

template <class Count>
bool halve(Count& count, std::size_t least) {
  if (count <= least) return false;
  count = static_cast<Count>(std::max<std::size_t>(count / 2, least));
  return true;
}

// Gives up whatever costs the least speed. False if there is nothing left to give up.
bool economize(Capacity& capacity) {
  constexpr std::size_t kComfortableHistograms = 32;
  constexpr std::size_t kComfortableHistogramBytes = std::size_t{16} << 20;
  const std::size_t jobs_per_trial = std::max<std::size_t>(capacity.folds, 1);
  if (std::size_t trials = capacity.jobs / jobs_per_trial; halve(trials, 1)) {
    capacity.jobs = trials * jobs_per_trial;
    capacity.trees = std::min(capacity.trees, capacity.jobs * capacity.outputs);
    return true;
  }
  if (capacity.backend_bytes != 0 && halve(capacity.backend_histogram_bytes, kComfortableHistogramBytes))
    return true;
  StepLimits& step = capacity.step;
  return halve(capacity.trees, capacity.vector_size) || std::exchange(capacity.backend_scratch, false) ||
         std::exchange(capacity.column_copy, false) || halve(step.builds, kComfortableHistograms) ||
         halve(step.slots, step.builds) || halve(step.builds, 2) || halve(step.slots, 0) ||
         halve(step.new_nodes, 2);
}

// False if even the most frugal plan is too large.
bool fit_within(Plan& plan, const Backend& backend, std::int64_t budget) {
  for (measure(plan, backend); std::cmp_greater(plan.bytes, budget); measure(plan, backend)) {
    if (!economize(plan.capacity)) return false;
  }
  return true;
}

int depth_of_splits(const Capacity& capacity) {
  return bits_in(static_cast<std::int64_t>(capacity.nodes / 2));
}

// What a tree of a paged table costs, in bytes over the link. Each depth reads all rows where the parents
// have no histograms to subtract from, unless its steps are passes that the wave shares. Each step has a
// price of its own.
double paging_cost(const Plan& plan) {
  constexpr double kSavedBySubtraction = 0.6;
  constexpr double kStepBytes = 2e6;
  constexpr double kLabelPasses = 2;
  const Capacity& capacity = plan.capacity;
  const StepLimits& step = capacity.step;
  const bool depth_first = step.new_nodes == 2 && capacity.best_first_splits == 0;
  const double step_splits = std::min(step.builds, step.new_nodes / 2);
  const double shared_pass = capacity.shares_passes ? 1 / static_cast<double>(capacity.trees) : 1;
  double passes = shared_pass;
  for (int depth = 1; depth < depth_of_splits(capacity); ++depth) {
    const double parents = std::ldexp(1, depth - 1);
    const double own = 1 - kSavedBySubtraction * std::min(step.slots / (depth_first ? depth : parents), 1.0);
    passes += std::min(own, shared_pass * std::ceil(parents / step_splits));
  }
  const double steps = static_cast<double>(capacity.nodes) / 2 / step_splits;
  const std::size_t finest = capacity.rows * capacity.groups() * kGroupWidth * capacity.fine_bin_bytes;
  const std::size_t read = plan.paged_bytes - std::min(plan.paged_bytes, finest);
  const std::size_t labels = std::min(read, capacity.label_bytes());
  return passes * static_cast<double>(read - labels) + kLabelPasses * static_cast<double>(labels) +
         steps * kStepBytes / static_cast<double>(capacity.trees);
}

bool costs_less(const Plan& plan, const Plan& other) { return paging_cost(plan) < paging_cost(other); }

// One tree of a large table fills a device, but the link is better used by several.
Plan with_shared_passes(Plan paged, const Dataset& data, const Demand& demand, BackendTraits traits) {
  constexpr std::int64_t kSharingTrees = 16;
  Capacity& capacity = paged.capacity;
  traits.row_groups_to_fill =
      std::max<std::int64_t>(traits.row_groups_to_fill,
                             kSharingTrees * static_cast<std::int64_t>(capacity.rows * capacity.groups()));
  size_trees(capacity, data, demand, traits);
  capacity.shares_passes = true;
  return paged;
}

// Divides the budget between the histograms of a paged plan that fits, and the start of its table.
Plan keep_what_fits(Plan paged, const Backend& backend, std::size_t budget) {
  std::optional<Plan> best;
  const auto consider = [&](Plan plan) {
    measure(plan, backend);
    if (plan.bytes > budget) return;
    plan.kept_bytes = std::min(budget - plan.bytes, plan.paged_bytes - 1) / kKeptUnit * kKeptUnit;
    plan.capacity.kept_groups =
        std::min(plan.kept_bytes / plan.capacity.group_bytes(), plan.capacity.groups());
    plan.bytes += plan.kept_bytes;
    plan.paged_bytes -= plan.kept_bytes;
    if (!best || costs_less(plan, *best)) best = std::move(plan);
  };
  do {
    consider(paged);
  } while (economize(paged.capacity));
  // That is one expansion a step, so a slot for each depth lets every larger child be subtracted.
  paged.capacity.step.slots = std::max(depth_of_splits(paged.capacity) - 1, 0);
  consider(paged);
  std::ranges::find(best->items, kTablePurpose, &PlanItem::purpose)->bytes += best->kept_bytes;
  return *best;
}

std::size_t bytes_of(const Cuts& cuts) {
  std::size_t bytes = std::span(cuts.distinct).size_bytes() + std::span(cuts.places).size_bytes();
  for (const FeatureCuts& own : cuts.distinct)
    bytes += std::span(own.thresholds).size_bytes() + std::span(own.sampled_rows).size_bytes();
  return bytes;
}

std::string in_mebibytes(std::size_t bytes) {
  return fmt::format("{} bytes ({:.1f} MiB)", bytes, static_cast<double>(bytes) / (1 << 20));
}

[[noreturn]] void refuse(const Plan& smallest, const Backend& backend, std::size_t budget) {
  const PlanItem largest = std::ranges::max(smallest.items, {}, &PlanItem::bytes);
  throw PlanTooLarge(
      fmt::format("{} may take {} and this job needs {}, the most of it for: {}; raise {}, share the rows "
                  "among more ranks, or lower {} (255 takes one byte per value), {} or {}",
                  backend.name(), in_mebibytes(budget), in_mebibytes(smallest.bytes), largest.purpose,
                  option_name("memory"), option_name("max_bin"), option_name("max_leaves"),
                  option_name("folds")),
      smallest.bytes);
}

void check_host(const Plan& plan, const Backend& backend, const Worst& worst) {
  const std::size_t needed = plan.host_bytes + (worst.traits.is_host ? plan.bytes : 0);
  if (std::cmp_less_equal(needed, worst.host_room)) return;
  throw PlanTooLarge(
      fmt::format(
          "the host of {} has {} of memory available and this job needs {} there; share the rows among "
          "more hosts, or lower {}",
          backend.name(), in_mebibytes(worst.host_room), in_mebibytes(needed), option_name("max_bin")),
      plan.bytes + plan.paged_bytes);
}

}  // namespace

std::int64_t most_held_out_rows(const Dataset& data, std::span<const Fold> folds) {
  auto most = static_cast<std::int64_t>(data.validation().size());
  for (const std::int64_t rows : count_held_out(folds)) most = std::max(most, rows);
  return most;
}

void size_scoring(Capacity& capacity, const Backend& backend, const Dataset& data, const Demand& demand,
                  std::int64_t held_out_rows) {
  Communicator& ranks = data.ranks();
  capacity.longest_query = data.longest_query();
  if (data.has_queries()) {
    const std::size_t bytes =
        backend.query_scratch_bytes(data.longest_query(), data.training().size() + data.validation().size());
    capacity.query_scratch_bytes = reduce_over_ranks(ranks, static_cast<std::int64_t>(bytes), Reduction::max);
  }
  capacity.metrics = demand.metrics;
  const bool by_output =
      demand.auc || demand.ratios || demand.quantiles != 0 || !data.schema().targets.empty();
  capacity.score_parts = (by_output ? capacity.outputs : 1) * (demand.ratios ? 2 : 1);
  if (!demand.auc) return;
  capacity.auc_rows = std::max<std::int64_t>(held_out_rows, 1);
  capacity.auc_chunk =
      ranks.size() > 1 ? std::min<std::size_t>(kAucChunk, capacity.auc_rows * ranks.size()) : 0;
  capacity.aucs_at_once = ranks.size() > 1 ? 1 : backend.scoring_threads();
  capacity.aucpr = demand.aucpr;
  const auto sort_bytes = static_cast<std::int64_t>(backend.sort_scratch_bytes(capacity.auc_rows));
  capacity.sort_scratch_bytes = reduce_over_ranks(ranks, sort_bytes, Reduction::max);
}

Plan make_plan(const Backend& backend, const Dataset& data, const Cuts& cuts, const ColumnStorage& storage,
               std::span<const Fold> folds, const Demand& demand, std::size_t budget_bytes) {
  Plan plan;
  Capacity& capacity = plan.capacity;
  const std::size_t classes = std::max(data.schema().classes.size(), demand.classes);
  capacity.label_columns = data.schema().label_columns();
  capacity.outputs = std::max({demand.multiclass ? classes : 0, demand.quantiles, capacity.label_columns});
  capacity.classes = std::max<std::size_t>(capacity.outputs, 2);
  capacity.vector_size = demand.vector_leaves ? capacity.outputs : 1;
  size_table(capacity, data, cuts, storage, demand);
  const std::int64_t held_out_rows = std::max(most_held_out_rows(data, folds), demand.held_out_rows);
  const Worst worst = agree_on_worst(backend, data, capacity, held_out_rows, budget_bytes);
  capacity.rows = worst.rows;
  capacity.folds = folds.size();
  size_scoring(capacity, backend, data, demand, worst.held_out_rows);
  size_trees(capacity, data, demand, worst.traits);

  // A search of max_bin holds the cuts three times while it derives coarser ones.
  plan.host_bytes = bytes_of(cuts) * (capacity.fine_bin_bytes != 0 ? 3 : 1) + storage.host_bytes() +
                    folds.size() * capacity.rows * sizeof(Role);
  const std::int64_t host_left = worst.host_room - static_cast<std::int64_t>(plan.host_bytes);
  const std::int64_t budget =
      worst.traits.is_host && host_left > 0 ? std::min(worst.budget, host_left) : worst.budget;

  Plan paged = plan;
  paged.capacity.paged = true;
  paged.capacity.column_copy = paged.capacity.backend_scratch = false;
  if (!fit_within(plan, backend, budget)) {
    if (!demand.may_page || !fit_within(paged, backend, budget)) {
      const Plan& smallest = demand.may_page ? paged : plan;
      check_host(smallest, backend, worst);  // where a larger budget would not help
      refuse(smallest, backend, budget);
    }
    Plan shared = with_shared_passes(paged, data, demand, worst.traits);
    plan = keep_what_fits(paged, backend, budget);
    if (fit_within(shared, backend, budget))
      plan = std::min(plan, keep_what_fits(shared, backend, budget), costs_less);
  }
  if (!worst.traits.is_host) plan.host_bytes += plan.paged_bytes;
  check_host(plan, backend, worst);
  return plan;
}

}  // namespace shardboost
