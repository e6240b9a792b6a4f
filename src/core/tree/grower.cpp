#include "core/tree/grower.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/tree/assemble_tree.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

// The rows of the largest small node after a step of this load. Small nodes take a kernel of their own, which
// lasts as long as the largest, so only many of them repay it. The smallest also spare a step the histograms
// that it has no room for.
std::uint32_t small_rows_after(const Wave& wave, const Load& load, std::uint32_t least_searches) {
  constexpr std::int64_t kNearlySmall = 8;
  const StepLimits& limits = wave.limits;
  if (load.cost > load.builds * (kNearlySmall * limits.small_rows + limits.build_overhead)) return 0;
  if (std::size_t{load.builds} * wave.table.dense.groups() >= least_searches) return limits.small_rows;
  const bool lacks_room = limits.builds < limits.new_nodes / 4 && 2 * load.builds >= limits.builds;
  return lacks_room ? limits.small_rows / 4 : 0;
}

}  // namespace

Grower::Grower(Backend& backend, const DeviceTable& table, const Workspace& workspace, int rank)
    : backend_(&backend),
      table_(&table),
      workspace_(&workspace),
      wave_(workspace.wave),
      exchange_(backend, workspace, table, rank),
      searches_before_small_nodes_(backend.traits(0).searches_before_small_nodes) {
  wave_.table = table.view();
  wave_.histogram_words = table.histogram_cells() * wave_.planes;
  clear(backend, wave_.exponent_histogram, workspace.trees.size() * kExponentWords);
  if (wave_.backend_scratch != nullptr)
    resident_ = backend.open_resident_grower(wave_, table.storage().feature_bins(table.cuts()));
}

Grower::~Grower() {
  try {
    if (!destinations_.empty()) backend_->finish_downloads();  // they write to this
  } catch (
      const std::exception&) {  // NOLINT(bugprone-empty-catch): the device has failed, and they are dropped
  }
}

void Grower::grow(std::span<TreeOrder> orders) {
  backend_->profile().count_trees(orders.size());
  while (!orders.empty()) {
    const std::span<TreeOrder> wave = orders.first(trees_in_next_wave(orders));
    start_wave(wave);
    std::optional<Load> whole;
    if (wave_.backend_scratch != nullptr && !resident_)
      backend_->stage("whole trees", [&] { whole = backend_->grow_whole_trees(wave_); });
    const Load last = whole ? *whole : grow_in_stages(wave);
    backend_->stage("trees to host", [&] { deliver(wave, last); });
    exchange_.end_wave();
    orders = orders.subspan(wave.size());
  }
}

// Waves are about equally full. Their trees have one size of vector, and all the components of each.
std::size_t Grower::trees_in_next_wave(std::span<const TreeOrder> orders) const {
  const std::size_t size = orders.front().task.vector_size;
  const auto differs = [&](const TreeOrder& order) { return order.task.vector_size != size; };
  const std::size_t vectors = (std::ranges::find_if(orders, differs) - orders.begin()) / size;
  const std::size_t room = workspace_->trees.size() / (size > 1 ? wave_.capacity->vector_size : 1);
  return divide_up(vectors, divide_up(vectors, room)) * size;
}

void Grower::start_wave(std::span<const TreeOrder> orders) {
  std::vector<TreeTask>& tasks = tasks_;
  tasks.clear();
  std::vector<FeatureSample> samples;
  for (const TreeOrder& order : orders) {
    TreeScratch scratch = workspace_->trees[tasks.size()];
    scratch.state = workspace_->states + tasks.size();
    TreeTask& task = tasks.emplace_back(order.task);
    task.scratch = scratch;
    if (stores_derivatives(task.loss.objective) || task.goss.is_on()) task.stored = scratch.derivatives;
    samples.emplace_back(task.features).places = order.feature_places;
  }
  wave_.trees = tasks.size();
  wave_.vector_size = tasks.front().vector_size;
  wave_.bounded =
      std::ranges::any_of(tasks, [](const TreeTask& task) { return task.bounded || task.extra_trees; });
  exchange_.start_wave(samples);
  backend_->stage("gradients", [&] {
    upload<TreeTask>(*backend_, wave_.tasks, tasks);
    if (std::ranges::any_of(tasks, &TreeTask::stored)) store_derivatives(orders, tasks);
  });
}

Load Grower::grow_in_stages(std::span<const TreeOrder> orders) {
  backend_->stage("gradients", [&] {
    backend_->count_exponents(wave_, ExponentKey::exponent);
    sum_over_ranks(*backend_, wave_.exponent_histogram, orders.size() * kExponentWords);
    backend_->start_rows(wave_);
    sum_over_ranks(*backend_, wave_.root_sums, orders.size());
  });
  if (!resident_) {
    const Load last = grow_shapes();
    set_leaves(last.nodes);
    return last;
  }
  // The leaves' kernels are queued before the host knows how many nodes there are, to keep the device busy.
  resident_->grow(wave_, tasks_);
  set_leaves(wave_.trees * std::min<std::size_t>(wave_.capacity->nodes, 2 * nodes_per_tree_));
  backend_->stage("trees to host", [&] { assemble_trees(); });
  const Load last = backend_->planned_load();
  nodes_per_tree_ = divide_up(last.nodes, wave_.trees);
  return last;
}

void Grower::store_derivatives(std::span<const TreeOrder> orders, std::span<TreeTask> tasks) {
  for (std::size_t i = 0; i < tasks.size(); ++i) upload(*backend_, tasks[i].stored, orders[i].derivatives);
  const auto objective_of = [](const TreeTask& task) { return task.loss.objective; };
  if (std::ranges::any_of(tasks, is_pointwise, objective_of)) backend_->pass_over_rows(wave_, RowPass::start);
  if (std::ranges::any_of(tasks, is_ranking, objective_of))
    backend_->store_ranking_derivatives(wave_, workspace_->scoring.queries);
  if (std::ranges::any_of(tasks, &Goss::is_on, &TreeTask::goss)) sample_by_gradient(tasks);
}

void Grower::sample_by_gradient(std::span<TreeTask> tasks) {
  std::vector<std::int64_t> counts(tasks.size() * kExponentWords);
  std::vector<double> wanted(tasks.size());
  for (const ExponentKey key : {ExponentKey::first_digit, ExponentKey::second_digit}) {
    backend_->count_exponents(wave_, key);
    sum_over_ranks(*backend_, wave_.exponent_histogram, counts.size());
    backend_->download(counts.data(), wave_.exponent_histogram, counts.size() * kWordBytes);
    clear(*backend_, wave_.exponent_histogram, counts.size());
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const std::int64_t* own = &counts[i * kExponentWords];
      if (key == ExponentKey::first_digit)
        wanted[i] = tasks[i].goss.top_rate * static_cast<double>(std::reduce(own, own + kExponentWords));
      tasks[i].goss.narrow(own, wanted[i]);
    }
    upload<TreeTask>(*backend_, wave_.tasks, tasks);
  }
  backend_->pass_over_rows(wave_, RowPass::thin);
}

Load Grower::grow_shapes() {
  Backend& backend = *backend_;
  std::vector<Lane> lanes = exchange_.divide_into_lanes(wave_);
  for (Lane& lane : lanes) {
    if (searches_before_small_nodes_ != 0) lane.wave.limits.small_rows = 0;
    backend.stage("frontier", [&] { backend.plant_roots(lane.wave); });
    start_step(lane);
  }
  backend.stage("trees to host", [&] { assemble_trees(); });
  const auto grows = [](const Lane& lane) { return lane.load.new_nodes > 0; };
  while (std::ranges::any_of(lanes, grows)) {
    for (Lane& lane : lanes) {
      if (!grows(lane)) continue;
      finish_step(lane);
      start_step(lane);
    }
  }
  // A step in which no tree has work left still numbers the nodes of all lanes.
  if (lanes.size() > 1) backend.stage("frontier", [&] { backend.advance_frontiers(wave_, {}); });
  return backend.planned_load();
}

// Up to where the lane's histograms are on their way to the other ranks.
void Grower::start_step(Lane& lane) {
  lane.load = backend_->planned_load();
  if (lane.load.builds == 0) return;
  // The search leaves zeros behind it, so only a buffer's first use needs clearing.
  if (const std::size_t end = lane.first_build + lane.load.builds; end > cleared_builds_) {
    clear(*backend_, wave_.built + cleared_builds_ * wave_.histogram_words,
          (end - cleared_builds_) * wave_.histogram_words);
    cleared_builds_ = end;
  }
  exchange_.plan_sums(lane);
  for (const auto& block : table_->blocks()) block->build_histograms(lane.wave, lane.load);
  exchange_.start_sums(lane);
}

void Grower::finish_step(Lane& lane) {
  Backend& backend = *backend_;
  if (lane.load.builds > 0) {
    exchange_.finish_sums(lane);
    search_histograms(lane.wave, lane.load);
    exchange_.share_splits(lane);
  }
  if (lane.load.small_nodes > 0)
    backend.stage("small nodes", [&] { backend.search_small_nodes(lane.wave, lane.load); });
  // It may only rise, or a node could count on a histogram that was not kept.
  std::uint32_t& small_rows = lane.wave.limits.small_rows;
  small_rows = std::max(small_rows, small_rows_after(wave_, lane.load, searches_before_small_nodes_));
  backend.stage("frontier", [&] { backend.advance_frontiers(lane.wave, lane.load); });
  backend.stage("routing rows", [&] { backend.route_rows(lane.wave); });
}

void Grower::search_histograms(const Wave& wave, const Load& load) {
  if (wave.vector_size > 1) {
    return backend_->stage("vector search", [&] {
      backend_->search_vectors(wave, load);
      clear(*backend_, wave.built, load.builds * wave.histogram_words);
    });
  }
  for (const auto& block : table_->blocks()) block->search_histograms(wave, load);
}

void Grower::set_leaves(std::uint32_t nodes) {
  backend_->stage("leaf sums", [&] {
    backend_->sum_leaves(wave_, nodes);
    sum_over_ranks(*backend_, wave_.leaf_sums, nodes);
  });
  if (std::ranges::any_of(tasks_,
                          [](const TreeTask& task) { return has_median_leaves(task.loss.objective); }))
    backend_->stage("leaf medians", [&] { find_medians(nodes); });
  backend_->stage("margins", [&] { backend_->add_outputs(wave_, nodes); });
}

void Grower::find_medians(std::uint32_t nodes) {
  if (backend_->find_medians(wave_, nodes)) return;
  for (int pass = 0; pass < MedianSearch::kPasses; ++pass) {
    backend_->vote_for_medians(wave_, pass);
    sum_over_ranks(*backend_, wave_.digit_weights, std::size_t{nodes} * MedianSearch::kDigitValues);
    backend_->narrow_medians(wave_, nodes, pass);
  }
  backend_->vote_for_medians(wave_, MedianSearch::kPasses);
  backend_->reduce_over_ranks(wave_.successor_bids, nodes, Reduction::max);
}

void Grower::deliver(std::span<TreeOrder> orders, const Load& last) {
  if (last.diverged_trees != 0) {
    const std::vector<Load> before = loads_before(*backend_, wave_, last);
    for (std::size_t i = 0; i < orders.size(); ++i)
      orders[i].diverged = before[i + 1].diverged_trees > before[i].diverged_trees;
  }
  if (std::ranges::none_of(orders, &TreeOrder::destination)) return;
  finish_trees();
  for (const TreeOrder& order : orders) destinations_.push_back(order.destination);
  nodes_before_.assign(orders.size() + 1, {});
  nodes_before_.back() = last;
  backend_->start_download(&nodes_before_[1], wave_.loads_before + 1, (orders.size() - 1) * sizeof(Load));
  if (grown_.size() < last.nodes) {
    // Untouched, so that the threads that copy the nodes share the page faults.
    const std::size_t room = 2 * std::size_t{last.nodes};
    grown_bytes_ = std::make_unique_for_overwrite<std::byte[]>(room * sizeof(GrownNode));
    grown_ = {reinterpret_cast<GrownNode*>(grown_bytes_.get()), room};
  }
  backend_->start_download(grown_.data(), wave_.grown, last.nodes * sizeof(GrownNode));
  grown_levels_.resize(std::size_t{last.nodes} * wave_.set_room);
  backend_->start_download(grown_levels_.data(), wave_.grown_levels,
                           grown_levels_.size() * sizeof(std::uint16_t));
}

// Of the last wave, once the device has been given some of the next.
void Grower::assemble_trees() {
  const std::vector<Tree*> destinations = std::exchange(destinations_, {});
  if (destinations.empty()) return;
  backend_->finish_downloads();
  const std::vector<Load>& before = nodes_before_;
  if (const std::span features = table_->storage().schema_features(); !features.empty()) {
    for (GrownNode& node : grown_.first(before.back().nodes)) {
      if (node.left != 0) node.condition.feature = features[node.condition.feature];
    }
  }
  const auto assembly = [&](std::size_t i) {
    const auto nodes = grown_.subspan(before[i].nodes, before[i + 1].nodes - before[i].nodes);
    const auto levels =
        std::span(grown_levels_)
            .subspan(std::size_t{before[i].nodes} * wave_.set_room, nodes.size() * wave_.set_room);
    return [this, nodes, levels, tree = destinations[i]] {
      *tree = assemble_tree(nodes, levels, table_->cuts());
    };
  };
  constexpr std::size_t kNodesWorthAThread = 8192;  // of their own, while the next round runs
  constexpr std::size_t kNodesWorthSharing = 2048;
  std::vector<std::size_t> small;
  for (std::size_t i = 0; i < destinations.size(); ++i) {
    if (destinations[i] == nullptr) continue;
    if (before[i + 1].nodes - before[i].nodes < kNodesWorthAThread) {
      small.push_back(i);
    } else {
      assemblies_.push_back(std::async(std::launch::async, assembly(i)));
    }
  }
  parallel_for(small.size(), before.back().nodes < kNodesWorthSharing ? 1 : default_threads(),
               [&](std::size_t i, int) { assembly(small[i])(); });
}

void Grower::finish_trees() {
  assemble_trees();
  for (std::future<void>& assembly : std::exchange(assemblies_, {})) assembly.get();
}

}  // namespace shardboost
