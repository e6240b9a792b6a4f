#include "search/winner.hpp"

#include "shardboost/error.hpp"

namespace shardboost {

Params final_params(const Space& space, const TrialRecord& trial) {
  Params params = space.params_at(trial.point);
  params.rounds = trial.best_round;
  params.early_stopping = 0;
  return params;
}

WinnerModels train_winner(Trainer& trainer, const Params& params) {
  std::vector<TrialResult> results =
      trainer.run({{.id = 0, .params = params, .rows = TrialRows::folds, .keep_models = true, .score = false},
                   {.id = 1, .params = params, .rows = TrialRows::all, .keep_models = true, .score = false}});
  for (const TrialResult& result : results) {
    if (!result.failure.empty()) throw InputError("the best trial could not be refitted: " + result.failure);
  }
  return {.folds = std::move(results[0].models), .all_rows = std::move(results[1].models.front())};
}

}  // namespace shardboost
