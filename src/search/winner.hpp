#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/boosting/trainer.hpp"
#include "search/checkpoints.hpp"
#include "search/history.hpp"
#include "search/space.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

// A complete trial's parameters, with its best round as `rounds` and no early stopping.
Params final_params(const Space& space, const TrialRecord& trial);

struct WinnerModels {
  std::string failure;  // if it is set, there are no models
  std::vector<Model> folds;
  Model all_rows;
};

// Collective. Trials keep no trees, so the winner is trained again: once per fold, and once on all rows.
// Empty if `go_on`, which is asked between rounds, says no; `checkpoints` then let a later call go on.
std::optional<WinnerModels> train_winner(Trainer& trainer, const Params& params,
                                         const std::function<bool()>& go_on,
                                         const std::shared_ptr<const Model>& initial_model = {},
                                         Checkpoints* checkpoints = nullptr);

}  // namespace shardboost
