#include <fmt/core.h>

#include <utility>

#include "core/params/wording.hpp"
#include "io/output_file.hpp"
#include "io/table/prediction_writer.hpp"
#include "run/commands.hpp"
#include "run/destinations.hpp"
#include "run/spread_jobs.hpp"
#include "run/store/sweep_folder.hpp"
#include "run/units.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

std::optional<Checkpoint> load_training(Checkpoints& checkpoints, const TrialRequest& request,
                                        const std::string& path) {
  try {
    return checkpoints.load(request);
  } catch (const InputError& fault) {
    throw InputError(fmt::format("{} {}. To start afresh, delete it or give another {}", path, fault.what(),
                                 option_name("checkpoint")),
                     ErrorCode::conflict, "checkpoint");
  }
}

TrainingResult train_with_checkpoints(Runner& runner, Observer& observer, const TrialRequest& request,
                                      CheckpointFolder& folder) {
  on_first_rank(runner.world(), [&] {
    if (folder.lock()) return;
    throw InputError(
        fmt::format("{}: another training is saving to this folder; wait for it, stop it, or give another {}",
                    folder.path().string(), option_name("checkpoint")),
        ErrorCode::conflict, "checkpoint");
  });
  const CheckpointSpec spec = checkpoint_spec(runner, observer, runner.identities().front());
  Checkpoints checkpoints(spec, folder, kTrainingStem);
  const std::string path = folder.path() / checkpoint_name(kTrainingStem, 0);
  Trial trial{.request = request, .saved = load_training(checkpoints, request, path)};
  const int resumed_rounds = trial.saved ? trial.saved->snapshot.progress.rounds_run : 0;
  if (trial.saved) runner.log().note(fmt::format("resuming after round {}", resumed_rounds));
  TrainingResult result = train_alone(runner, observer, std::move(trial), &checkpoints);
  result.resumed_rounds = resumed_rounds;
  result.files = {path};
  return result;
}

}  // namespace

TrainingResult train_alone(Runner& runner, Observer& observer, Trial trial, Checkpoints* checkpoints) {
  const Params params = trial.request.params;
  const auto share_of = [&](const TrialResult& running) {
    return static_cast<double>(running.rounds_run) / params.rounds;
  };
  observer.begin_stage(trial.saved ? share_of(trial.saved->snapshot.progress) : 0);

  TrainingResult result;
  const bool may_stop = runner.spec().can_resume() || runner.spec().is_library_call;
  const auto go_on = [&] {
    for (const TrialResult* running : runner.trainer().running()) {
      result.trial.rounds_run = running->rounds_run;
      observer.on_progress(share_of(*running), [&] {
        std::string status = fmt::format("round {} of {}", running->rounds_run, params.rounds);
        if (running->curve.empty()) return status;
        return fmt::format("{}, {} {}", status, runner.spec().metric.name(),
                           score_text(running->curve.back()));
      });
    }
    if (may_stop)
      result.stop_status = static_cast<int>(
          reduce_over_ranks(runner.trainer().ranks(), observer.stop_status(), Reduction::max));
    return result.stop_status == 0;
  };
  std::vector<Trial> alone;
  alone.push_back(std::move(trial));
  if (auto trained = run_trials(runner.trainer(), std::move(alone), go_on, checkpoints)) {
    result.trial = std::move(trained->front());
    if (const auto warning = round_limit_warning(params, result.trial.best_round))
      runner.log().warn(*warning);
  }
  return result;
}

TrainingResult run_train(Runner& runner, Observer& observer) {
  const RunSpec& spec = runner.spec();
  TrialRequest request = runner.request_for(spec.params);
  request.keep_models = true;
  CheckpointFolder folder(spec.checkpoint);
  TrainingResult result = spec.checkpoint.empty() ? train_alone(runner, observer, {request})
                                                  : train_with_checkpoints(runner, observer, request, folder);
  if (result.stop_status != 0) return result;
  on_first_rank(runner.world(), [&] {
    save_model(result.trial.models.front(), spec.model);
    if (!spec.checkpoint.empty()) folder.remove(checkpoint_name(kTrainingStem, 0));
  });
  result.files = {spec.model};
  return result;
}

TrainingResult run_cv(Runner& runner, Observer& observer) {
  TrialRequest request = runner.request_for(runner.spec().params);
  request.keep_models = !runner.spec().out.empty();
  const SpreadJobs spread(runner);
  TrainingResult result = train_alone(runner, observer, {request});
  const std::vector<Model>& models = result.trial.models;
  refuse_together(runner.world(), [&] {
    if (!models.empty() && runner.is_in_first_group())
      result.files = save_cv(runner, models, runner.predict_held_out(models));
  });
  return result;
}

std::vector<std::string> save_cv(const Runner& runner, std::span<const Model> models,
                                 std::span<const double> held_out) {
  const std::filesystem::path& folder = runner.spec().out;
  std::vector<std::string> paths;
  for (std::size_t fold = 0; fold < models.size(); ++fold) paths.push_back(folder / fold_file(fold));
  on_first_rank(runner.group(), [&] {
    make_output_folder(folder);
    for (std::size_t fold = 0; fold < models.size(); ++fold) save_model(models[fold], paths[fold]);
    std::error_code unknown;
    if (!std::filesystem::exists(folder / fold_file(models.size()), unknown)) return;
    runner.log().warn(
        fmt::format("{} and any later ones are of an earlier run with more folds; delete them before using "
                    "the folder's models together",
                    (folder / fold_file(models.size())).string()));
  });
  write_predicted_values(runner.group(), models.front(), held_out,
                         paths.emplace_back(folder / kOutOfFoldFile));
  return paths;
}

}  // namespace shardboost
