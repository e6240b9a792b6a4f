#include "search/winner.hpp"

#include "search/long_run.hpp"

namespace shardboost {

Params final_params(const Space& space, const TrialRecord& trial) {
  Params params = space.params_at(trial.point);
  params.rounds = trial.best_round;
  params.early_stopping = 0;
  return params;
}

std::optional<WinnerModels> train_winner(Trainer& trainer, const Params& params,
                                         const std::function<bool()>& go_on,
                                         const std::shared_ptr<const Model>& initial_model,
                                         Checkpoints* checkpoints) {
  std::vector<LongTrial> trials;
  for (const TrialRows rows : {TrialRows::folds, TrialRows::all}) {
    const TrialRequest request{.id = std::ssize(trials),
                               .params = params,
                               .rows = rows,
                               .keep_models = true,
                               .score = false,
                               .initial_model = initial_model};
    trials.push_back({request, checkpoints != nullptr ? checkpoints->load_if_usable(request) : std::nullopt});
  }
  std::optional<std::vector<TrialResult>> results =
      run_long_trials(trainer, std::move(trials), go_on, checkpoints);
  if (!results) return std::nullopt;
  for (TrialResult& result : *results) {
    if (!result.failure.empty()) return WinnerModels{std::move(result.failure), {}, {}};
  }
  return WinnerModels{{}, std::move(results->front().models), std::move(results->back().models.front())};
}

}  // namespace shardboost
