#pragma once

#include <vector>

#include "core/boosting/trial.hpp"

namespace shardboost {

// A trial between two rounds. With the same request, data and folds it goes on to the same bits, on any
// device and number of ranks.
struct TrialSnapshot {
  // If the trial keeps its models, they are here with all their rounds, and give the margins back,
  // unless they were trained on target means, which are not those that they predict with.
  TrialResult progress;
  // Otherwise, by job: [output][row] for this rank's training rows and then its validation rows.
  // DART and rf have both, with the trees as they were grown; see reweighting.hpp.
  std::vector<std::vector<double>> margins;
};

}  // namespace shardboost
