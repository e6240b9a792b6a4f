#include "cli/workbench.hpp"

#include <fmt/format.h>

#include <array>

#include "cli/signals.hpp"
#include "cli/table_flags.hpp"
#include "cli/units.hpp"
#include "core/boosting/row_margins.hpp"
#include "dist/host_memory.hpp"
#include "io/table/prediction_writer.hpp"
#include "search/data_identity.hpp"
#include "shardboost/error.hpp"
#include "shardboost/model_file.hpp"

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
                 fmt::format("auto or {}{}, which is the number of ranks or devices (mpirun -n N starts N)",
                             has_separate_trials ? "a divisor of " : "", ranks));
  }
  return sizes;
}

}  // namespace

Workbench::Workbench(const Invocation& invocation, const Workload& workload)
    : invocation_(invocation), checkpoint_seconds_(invocation.options.seconds("checkpoint-every")) {
  // What is quick to refuse comes before the tables are read.
  const Options& options = invocation.options;
  if (!workload.has_separate_trials && options.list("label").size() > 1) {
    refuse(*options.find("label"),
           fmt::format("{} takes one label; only sweep takes several", invocation.command));
  }
  if (!workload.folds.empty()) warn_of_divided_groups(invocation, workload.folds.front());
  const std::vector<int> sizes = group_sizes(invocation, workload.has_separate_trials);
  const std::size_t budget_bytes = options.bytes("memory").value_or(0);
  Demand demand = workload.demand;
  demand.exchange = options
                        .choice<Exchange>("exchange", {{"auto", Exchange::automatic},
                                                       {"allreduce", Exchange::allreduce},
                                                       {"scatter", Exchange::scatter}})
                        .value_or(Exchange::automatic);
  const std::optional<Gpu> gpu = choose_gpu(invocation);
  const int sharers = ranks_on_device(invocation.world, gpu);
  TableSupply supply(
      invocation, load_initial_model(column_roles(options, workload.classes,
                                                  workload.folds.empty() ? nullptr : workload.folds.data())));

  for (const int shards : sizes) {
    const bool is_last = shards == sizes.back();
    if (!is_last && !supply.fits_hosts(shards)) continue;
    load_site(shards, supply, workload);
    site_->opened = open_backend(invocation, *site_->group, gpu);
    if (options.is_on("profile")) site_->opened.backend->profile().enable();
    demand.may_page = is_last;  // more shards are faster than streaming
    try {
      refuse_together(invocation.world, [&] { plan_site(demand, budget_bytes, sharers); });
      break;
    } catch (const InputError&) {
      if (is_last) throw;
    }
  }
  if (const std::size_t paged = trainer().plan().paged_bytes; paged > 0) {
    invocation.console.note(
        fmt::format("the binned table does not fit the device, so {} of it stream from the host's memory; "
                    "more --memory or more shards would be faster",
                    bytes_text(paged)));
  }
}

ColumnRoles Workbench::load_initial_model(ColumnRoles roles) {
  const Setting* given = invocation_.options.find("init-model");
  if (given == nullptr) return roles;
  if (!find_option("init-model")->is_for(invocation_.command))
    refuse(*given,
           fmt::format("{} cannot go on from a model; leave {} out", invocation_.command, given->name));
  fail_together(invocation_.world,
                [&] { initial_model_ = std::make_shared<Model>(load_model(to_text(given->value))); });
  roles.initial_schema = initial_model_->schema;
  return roles;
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

void Workbench::plan_site(Demand demand, std::size_t budget_bytes, int ranks_per_device) {
  Site& site = *site_;
  demand.trials = 1 + (demand.trials - 1) / (invocation_.world.size() / site.group->size());
  for (std::size_t label = 1; label < site.labels.size(); ++label) {
    demand.classes = std::max(demand.classes, data(label).schema().classes.size());
    demand.held_out_rows = std::max(demand.held_out_rows, most_held_out_rows(data(label), folds(label)));
  }
  Backend& backend = *site.opened.backend;
  site.trainer.emplace(backend, data(0), folds(0), demand,
                       budget_among(ranks_per_device, backend, budget_bytes));
}

void Workbench::use_label(std::size_t label) {
  if (std::exchange(label_, label) != label) trainer().use_labels(data(label), folds(label));
}

Identity Workbench::identity() const {
  Identity identity = identity_of_features(data(0));
  if (initial_model_) identity.merge(identity_of_initial_model(*initial_model_));
  return identity;
}

CheckpointSpec Workbench::checkpoint_spec(std::size_t label, Identity identity) const {
  return {data(label), std::move(identity), checkpoint_seconds_, allow_time_to_save};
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
                  mine.allocations_after_start, static_cast<std::int64_t>(peak_resident_bytes())};
  world.allreduce(most, Reduction::max);

  Summary summary;
  summary.rows = site.tables->training.total_rows;
  summary.features = site.tables->training.schema.features.size();
  summary.device = device();
  summary.collectives = site.opened.collectives;
  summary.shards = group().size();
  summary.memory = {static_cast<std::size_t>(most[0]), static_cast<std::size_t>(most[1]), most[2]};
  summary.peak_host_bytes = most[3];
  summary.paged_bytes = site.trainer->plan().paged_bytes;
  if (const Profile& profile = site.opened.backend->profile(); profile.enabled()) {
    summary.stages = profile.stages();
    summary.traffic = profile.traffic();
    summary.trees = profile.trees();
  }
  if (!folds(0).empty()) summary.facts.push_back({"folds", std::ssize(folds(0))});
  if (invocation_.options.is_on("plan")) {
    const Plan& plan = summary.plan.emplace(site.trainer->plan());
    const GroupPlan own{plan.bytes, plan.trials_at_once, static_cast<int>(plan.capacity.jobs),
                        plan.trees_at_once};
    summary.groups = concatenate_over_ranks<GroupPlan>(world, {&own, group().rank() == 0 ? 1U : 0U});
  }
  return summary;
}

}  // namespace shardboost
