#include "cli/workbench.hpp"

#include <fmt/format.h>

#include "cli/progress.hpp"
#include "cli/table_flags.hpp"
#include "cli/units.hpp"
#include "core/metric_traits.hpp"
#include "core/params/convert.hpp"
#include "io/prediction_writer.hpp"
#include "io/table_reader.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Checks the pool's options, and returns its budget per device; 0 is all that is free.
std::size_t pool_budget(const Invocation& invocation) {
  const int ranks = invocation.world.size();
  const Setting* shards = invocation.options.find("shards");
  if (shards != nullptr && as_word(shards->value) != "auto" && as_integer(shards->value) != ranks) {
    refuse_value(*shards, fmt::format("auto or the number of ranks, {} (mpirun -n N starts N)", ranks));
  }
  return invocation.options.bytes("memory").value_or(0);
}

Table read_training(const Invocation& invocation, bool classes) {
  Table table = read_training_table(invocation.world, table_source(invocation, "data"),
                                    column_roles(invocation.options, classes));
  announce(invocation.console, table);
  const auto declared = static_cast<std::size_t>(invocation.switches.classes);
  if (declared > 1 && declared != table.schema.classes.size()) {
    throw InputError(
        fmt::format("num_class is {}, but the label has {} classes under this objective; leave num_class out",
                    declared, table.schema.classes.size()));
  }
  return table;
}

Table read_validation(const Invocation& invocation, bool classes, const Table& training) {
  if (invocation.options.find("valid") == nullptr) return {};
  if (!find_option("valid")->is_for(invocation.command)) {
    invocation.console.note(fmt::format("{} scores its folds, and does not read valid", invocation.command));
    return {};
  }
  Table table = read_validation_table(invocation.world, table_source(invocation, "valid"),
                                      column_roles(invocation.options, classes), training);
  announce(invocation.console, table);
  return table;
}

OpenedBackend open_profiled_backend(const Invocation& invocation, const std::optional<Gpu>& gpu) {
  OpenedBackend opened = open_backend(invocation, gpu);
  if (invocation.options.is_on("profile")) opened.backend->profile().enable();
  return opened;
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
    : invocation_(invocation),
      budget_bytes_(pool_budget(invocation)),
      gpu_(choose_gpu(invocation)),
      training_(read_training(invocation, classes)),
      validation_(read_validation(invocation, classes, training_)),
      data_(invocation.world, training_.schema, training_.labeled_rows(),
            validation_.labels.empty() ? LabeledRows() : validation_.labeled_rows()),
      opened_(open_profiled_backend(invocation, gpu_)),
      trainer_(*opened_.backend, data_, folds ? make_folds(data_, *folds) : std::vector<Fold>(), demand,
               budget_bytes_) {}

TrialResult Workbench::train(const TrialRequest& request) {
  Progress progress(invocation_.console);
  trainer_.start(request);
  std::vector<TrialResult> finished;
  while ((finished = trainer_.advance()).empty()) {
    const TrialResult& running = *trainer_.running().front();
    progress.update(static_cast<double>(running.rounds_run) / request.params.rounds,
                    [&] { return status_of(running, request.params); });
  }
  if (!finished.front().failure.empty()) throw InputError(finished.front().failure);
  return std::move(finished.front());
}

void Workbench::write_out_of_fold(std::span<const Model> models, const std::filesystem::path& path) const {
  write_predicted_values(invocation_.world, models.front(),
                         predict_out_of_fold(data_, trainer_.folds(), models), path);
}

Summary Workbench::summary() const {
  Summary summary;
  summary.rows = training_.total_rows;
  summary.features = training_.schema.features.size();
  summary.device = opened_.backend->name();
  summary.collectives = opened_.collectives;
  summary.memory = trainer_.memory();
  summary.stages = opened_.backend->profile().stages();
  if (invocation_.options.is_on("plan")) summary.plan = trainer_.plan();
  if (!trainer_.folds().empty()) summary.facts.push_back({"folds", std::ssize(trainer_.folds())});
  return summary;
}

Params fixed_params(const Invocation& invocation) {
  if (!invocation.options.space.empty()) {
    invocation.console.warn(fmt::format("{} does not search [space]; sweep does", invocation.command));
  }
  return normalized(params_from(invocation.options.settings));
}

}  // namespace shardboost
