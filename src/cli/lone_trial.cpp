#include "cli/lone_trial.hpp"

#include <fmt/core.h>

#include <utility>

#include "cli/progress.hpp"
#include "cli/units.hpp"
#include "core/metric/metric_traits.hpp"
#include "core/params/convert.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

std::string status_of(const TrialResult& running, const Params& params) {
  std::string status = fmt::format("round {} of {}", running.rounds_run, params.rounds);
  if (running.curve.empty()) return status;
  return fmt::format("{}, {} {}", status, name_of(metrics_of(params).front()),
                     score_text(running.curve.back()));
}

}  // namespace

Params fixed_params(const Invocation& invocation) {
  if (!invocation.options.space.empty()) {
    invocation.console.warn(fmt::format("{} does not search [space]; sweep does", invocation.command));
  }
  return normalized(params_from(invocation.options.settings));
}

Workload workload_of(const Params& params, std::vector<FoldSpec> folds) {
  Workload workload{.classes = is_classification(params.objective), .folds = std::move(folds)};
  workload.demand.include(params);
  return workload;
}

TrialResult train_alone(const Console& console, Workbench& workbench, const TrialRequest& request) {
  const auto always = [](const TrialResult& /*running*/) { return true; };
  return train_alone(console, workbench, {request}, always, nullptr).value();
}

std::optional<TrialResult> train_alone(const Console& console, Workbench& workbench, LongTrial trial,
                                       const std::function<bool(const TrialResult&)>& go_on,
                                       Checkpoints* checkpoints) {
  const Params params = trial.request.params;
  const auto share_of = [&](const TrialResult& running) {
    return static_cast<double>(running.rounds_run) / params.rounds;
  };
  Progress progress(console, trial.saved ? share_of(trial.saved->snapshot.progress) : 0);
  const auto between_rounds = [&] {
    const TrialResult& running = *workbench.trainer().running().front();
    progress.update(share_of(running), [&] { return status_of(running, params); });
    return go_on(running);
  };
  trial.request.initial_model = workbench.initial_model();
  std::vector<LongTrial> alone;
  alone.push_back(std::move(trial));
  auto results = run_long_trials(workbench.trainer(), std::move(alone), between_rounds, checkpoints);
  if (!results) return std::nullopt;
  if (!results->front().failure.empty()) throw InputError(results->front().failure);
  return std::move(results->front());
}

}  // namespace shardboost
