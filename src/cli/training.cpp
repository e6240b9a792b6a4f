// The commands that train: each calls the runner, and sums up its result.

#include "cli/command.hpp"
#include "cli/signals.hpp"
#include "cli/summary.hpp"
#include "core/params/convert.hpp"
#include "run/commands.hpp"
#include "run/data_source.hpp"
#include "run/survey.hpp"

namespace shardboost {
namespace {

// Each returns the status of a stop, or else 0.

int add_training(const RunSpec& spec, const TrainingResult& result, Summary& summary) {
  if (result.resumed_rounds) summary.facts.push_back({"resumed_rounds", *result.resumed_rounds});
  summary.facts.push_back({"rounds", std::int64_t{result.trial.rounds_run}});
  summary.files = result.files;
  if (result.stop_status != 0) return result.stop_status;
  summary.facts.push_back({"best_round", std::int64_t{result.trial.best_round}});
  summary.params = settings_of(spec.params);
  summary.scores = result.trial.scores;
  return 0;
}

int add_selection(const RunSpec& spec, const SelectResult& result, Summary& summary) {
  if (result.stop_status != 0) {
    summary.facts.push_back({"scored_sizes", std::ssize(result.found.sizes)});
    return result.stop_status;
  }
  const Elimination::Size& best = result.found.sizes[result.found.best];
  summary.facts.insert(summary.facts.end(), {{"best_round", std::int64_t{best.rounds}},
                                             {"selected_features", std::ssize(result.names)},
                                             {"selected", result.names}});
  summary.params = settings_of(spec.params);
  summary.scores = best.scores;
  summary.files = result.files;
  return 0;
}

int add_search(const RunSpec& spec, const SweepResult& result, Summary& summary) {
  summary.facts.insert(summary.facts.end(), {{"trials", result.trials},
                                             {"finished_trials", result.finished_trials},
                                             {"resumed_trials", result.resumed_trials},
                                             {"pruned_trials", result.pruned_trials},
                                             {"failed_trials", result.failed_trials}});
  summary.busy_share = result.busy_share;
  summary.findings = result.findings;
  summary.files = result.files;
  if (const TrialRecord* best = result.history.best()) {
    summary.facts.insert(summary.facts.end(),
                         {{"best_round", std::int64_t{best->best_round}}, {"best_trial", best->number}});
    summary.searched = spec.space->settings_at(best->point);
    summary.params = settings_of(final_params(*spec.space, *best));
    summary.scores = best->scores;
  }
  return result.stop_status;
}

int add_sweep(const RunSpec& spec, const std::vector<SweepResult>& results, Summary& summary) {
  add_search(spec, results.front(), summary);
  for (std::size_t label = 0; spec.lists_labels() && label < results.size(); ++label) {
    Summary& part = summary.labels.emplace_back();
    part.label = spec.options.list("label")[label];
    add_search(spec, results[label], part);
  }
  return results.back().stop_status;
}

int run_into(Runner& runner, Observer& observer, Summary& summary) {
  const RunSpec& spec = runner.spec();
  if (spec.command == "sweep") return add_sweep(spec, run_sweep(runner, observer), summary);
  if (spec.command == "select") return add_selection(spec, run_select(runner, observer), summary);
  return add_training(spec, spec.command == "cv" ? run_cv(runner, observer) : run_train(runner, observer),
                      summary);
}

void plan_and_run(Runner& runner, const Invocation& invocation) {
  const RunSpec& spec = runner.spec();
  runner.plan();

  Summary summary;
  if (spec.is_built_in)
    summary.facts.push_back(
        {"objective", std::string(name_of(spec.space->params_at(spec.search.starts.front()).objective))});
  if (!runner.folds().empty()) summary.facts.push_back({"folds", std::ssize(runner.folds())});
  if (const int groups = runner.cohort().size() / runner.group().size(); groups > 1)
    summary.facts.push_back({"fold_groups", std::int64_t{groups}});
  if (spec.only_plans && spec.space)
    summary.facts.push_back({"trials", Strategy(*spec.space, spec.search).length()});
  const int stop = spec.only_plans ? 0 : run_into(runner, invocation.console, summary);
  summary.add_resources(runner);
  print_summary(invocation, summary);
  if (stop == 0) return;
  invocation.console.warn("stopped with work left; the same command resumes");
  throw Stopped{stop};
}

}  // namespace

void run_training_command(const Invocation& invocation) {
  const RunSpec& asked = *invocation.spec;
  if (asked.can_resume() && !asked.only_plans)
    stop_gently(asked.seconds_until_stop, invocation.clock.seconds());
  const RunSpec spec = asked.is_built_in ? fit_to_files(asked, invocation.world, invocation.threads) : asked;
  WorkerContext worker(invocation.world, spec.devices);
  Runner runner(worker, spec, make_file_source(spec), invocation.console);
  if (runner.is_dismissed()) return;
  try {
    plan_and_run(runner, {invocation.command, runner.world(), invocation.options, invocation.devices, &spec,
                          invocation.console, worker.threads(), invocation.clock});
  } catch (const std::exception& failure) {
    worker.abandon_after(failure);
    throw;
  }
}

}  // namespace shardboost
