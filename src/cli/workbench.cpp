#include "cli/workbench.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <array>

#include "cli/destinations.hpp"
#include "cli/progress.hpp"
#include "cli/table_flags.hpp"
#include "cli/units.hpp"
#include "core/metric_traits.hpp"
#include "core/params/convert.hpp"
#include "io/prediction_writer.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// The sizes of group to try, from the smallest.
std::vector<int> group_sizes(const Invocation& invocation, bool has_separate_trials) {
  const int ranks = invocation.world.size();
  std::vector<int> sizes;
  for (int size = has_separate_trials ? 1 : ranks; size <= ranks; ++size) {
    if (ranks % size == 0) sizes.push_back(size);
  }
  const Setting* shards = invocation.options.find("shards");
  if (shards == nullptr || as_word(shards->value) == "auto") return sizes;
  std::erase_if(sizes, [&](int size) { return as_integer(shards->value) != size; });
  if (sizes.empty()) {
    refuse_value(*shards,
                 fmt::format("auto or {}the number of ranks or devices, {} (mpirun -n N starts N ranks)",
                             has_separate_trials ? "a divisor of " : "", ranks));
  }
  return sizes;
}

std::int64_t peak_host_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return std::int64_t{usage.ru_maxrss} * 1024;
}

std::string status_of(const TrialResult& running, const Params& params) {
  std::string status = fmt::format("round {} of {}", running.rounds_run, params.rounds);
  if (running.curve.empty()) return status;
  return fmt::format("{}, {} {}", status, name_of(metrics_of(params).front()),
                     score_text(running.curve.back()));
}

}  // namespace

Workbench::Workbench(const Invocation& invocation, bool classes, const std::optional<FoldSpec>& folds,
                     const Demand& demand)
    : Workbench(invocation, {classes, folds ? std::vector{*folds} : std::vector<FoldSpec>(), demand}) {}

Workbench::Workbench(const Invocation& invocation, const Workload& workload) : invocation_(invocation) {
  // What is quick to refuse comes before the tables are read.
  const Options& options = invocation.options;
  if (!workload.has_separate_trials && options.list("label").size() > 1) {
    refuse(*options.find("label"),
           fmt::format("{} takes one label; only sweep takes several", invocation.command));
  }
  const std::vector<int> sizes = group_sizes(invocation, workload.has_separate_trials);
  const std::size_t budget_bytes = options.bytes("memory").value_or(0);
  const std::optional<Gpu> gpu = choose_gpu(invocation);
  const int sharers = ranks_on_device(invocation.world, gpu);
  TableSupply supply(invocation, column_roles(options, workload.classes,
                                              workload.folds.empty() ? nullptr : workload.folds.data()));

  for (const int shards : sizes) {
    const bool is_last = shards == sizes.back();
    if (!is_last && !supply.fits_hosts(shards)) continue;
    load_site(shards, supply, workload);
    site_->opened = open_backend(invocation, *site_->group, gpu);
    if (options.is_on("profile")) site_->opened.backend->profile().enable();
    try {
      refuse_together(invocation.world, [&] { plan_site(workload, budget_bytes, sharers); });
      return;
    } catch (const InputError&) {
      if (is_last) throw;
    }
  }
}

void Workbench::load_site(int shards, TableSupply& supply, const Workload& workload) {
  site_ = std::make_unique<Site>();
  Site& site = *site_;
  site.group = invocation_.world.split(shards);
  refuse_together(invocation_.world, [&] {
    site.tables = supply.for_group(*site.group);
    const auto& [training, validation] = *site.tables;
    const std::vector<std::int64_t> keys = fold_keys(training);
    for (std::size_t label = 0; label < training.labels.size(); ++label) {
      const Dataset& data =
          site.labels.emplace_back(*site.group, training.schema_for(label), training.labeled_rows(label),
                                   validation.labels.empty() ? LabeledRows() : validation.labeled_rows());
      site.folds.push_back(workload.folds.empty() ? std::vector<Fold>()
                                                  : make_folds(data, workload.folds.at(label), keys));
    }
  });
}

void Workbench::plan_site(const Workload& workload, std::size_t budget_bytes, int ranks_per_device) {
  Site& site = *site_;
  Demand demand = workload.demand;
  demand.trials = 1 + (demand.trials - 1) / (invocation_.world.size() / site.group->size());
  for (std::size_t label = 1; label < site.labels.size(); ++label) {
    demand.classes = std::max(demand.classes, data(label).schema().classes.size());
    demand.held_out_rows = std::max(demand.held_out_rows, most_held_out_rows(data(label), folds(label)));
  }
  if (ranks_per_device > 1) {
    const std::size_t share = site.opened.backend->free_bytes() / ranks_per_device + 1;
    budget_bytes = budget_bytes == 0 ? share : std::min(budget_bytes, share);
  }
  site.trainer.emplace(*site.opened.backend, data(0), folds(0), demand, budget_bytes);
}

void Workbench::use_label(std::size_t label) {
  if (std::exchange(label_, label) != label) trainer().use_labels(data(label), folds(label));
}

TrialResult Workbench::train(const TrialRequest& request) {
  Progress progress(invocation_.console);
  trainer().start(request);
  std::vector<TrialResult> finished;
  while ((finished = trainer().advance()).empty()) {
    const TrialResult& running = *trainer().running().front();
    progress.update(static_cast<double>(running.rounds_run) / request.params.rounds,
                    [&] { return status_of(running, request.params); });
  }
  if (!finished.front().failure.empty()) throw InputError(finished.front().failure);
  return std::move(finished.front());
}

void Workbench::write_out_of_fold(std::span<const Model> models, const std::filesystem::path& path) const {
  write_predicted_values(group(), models.front(), predict_out_of_fold(data(label_), folds(label_), models),
                         path);
}

Summary Workbench::summary() const {
  const Site& site = *site_;
  World& world = invocation_.world;
  const MemoryUse mine = site.trainer->memory();
  std::array most{static_cast<std::int64_t>(mine.planned_bytes), static_cast<std::int64_t>(mine.peak_bytes),
                  mine.allocations_after_start, peak_host_bytes()};
  world.allreduce(most, Reduction::max);

  Summary summary;
  summary.rows = site.tables->training.total_rows;
  summary.features = site.tables->training.schema.features.size();
  summary.device = device();
  summary.collectives = site.opened.collectives;
  summary.shards = group().size();
  summary.memory = {static_cast<std::size_t>(most[0]), static_cast<std::size_t>(most[1]), most[2]};
  summary.peak_host_bytes = most[3];
  summary.stages = site.opened.backend->profile().stages();
  if (!folds(0).empty()) summary.facts.push_back({"folds", std::ssize(folds(0))});
  if (invocation_.options.is_on("plan")) {
    const Plan& plan = summary.plan.emplace(site.trainer->plan());
    const GroupPlan own{plan.bytes, plan.trials_at_once, static_cast<int>(plan.capacity.jobs),
                        plan.trees_at_once};
    summary.groups = concatenate_over_ranks<GroupPlan>(world, {&own, group().rank() == 0 ? 1U : 0U});
  }
  return summary;
}

Params fixed_params(const Invocation& invocation) {
  if (!invocation.options.space.empty()) {
    invocation.console.warn(fmt::format("{} does not search [space]; sweep does", invocation.command));
  }
  return normalized(params_from(invocation.options.settings));
}

}  // namespace shardboost
