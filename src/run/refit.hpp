#pragma once

#include <optional>
#include <span>

#include "run/runner.hpp"
#include "search/findings.hpp"

namespace shardboost {

// What the end of a search gives. The models are on the first group's ranks.
struct Refit {
  int stop_status = 0;  // if it is not 0, there may be nothing else
  std::optional<Model> model{};
  std::vector<double> held_out{};  // of this rank's rows, by the best trial's folds
  std::optional<Model> ensemble{};
  Findings findings{};  // of the defaults and the ensemble
};

// Collective in the world. Trials keep no trees, so the best, which is the first of `trials`, is trained
// again: once for each fold, and once on all rows. So are the defaults, to be scored, and the other `trials`,
// if the spec has an ensemble. With `checkpoints`, that is saved and resumed.
Refit refit(Runner& runner, Observer& observer, std::span<const TrialRecord> trials,
            Checkpoints* checkpoints);

}  // namespace shardboost
