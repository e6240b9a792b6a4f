#include "search/winner.hpp"

namespace shardboost {

Params final_params(const Space& space, const TrialRecord& trial) {
  Params params = space.params_at(trial.point);
  params.rounds = trial.best_round;
  params.early_stopping = 0;
  return params;
}

std::optional<WinnerModels> train_winner(Trainer& trainer, const Params& params,
                                         const std::function<bool()>& go_on) {
  enum Id : std::uint8_t { folds, all_rows };
  trainer.start(
      {.id = folds, .params = params, .rows = TrialRows::folds, .keep_models = true, .score = false});
  std::optional<TrialRequest> waiting = {
      {.id = all_rows, .params = params, .rows = TrialRows::all, .keep_models = true, .score = false}};
  WinnerModels models;
  while (waiting || !trainer.idle()) {
    if (!go_on()) {
      while (!trainer.idle()) trainer.stop(trainer.running().front()->id);
      return std::nullopt;
    }
    if (waiting && trainer.has_room(*waiting)) trainer.start(*std::exchange(waiting, std::nullopt));
    for (TrialResult& result : trainer.advance()) {
      if (!result.failure.empty()) {
        models.failure = std::move(result.failure);
      } else if (result.id == folds) {
        models.folds = std::move(result.models);
      } else {
        models.all_rows = std::move(result.models.front());
      }
    }
  }
  return models;
}

}  // namespace shardboost
