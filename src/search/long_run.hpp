#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/boosting/trainer.hpp"
#include "search/checkpoints.hpp"

namespace shardboost {

struct LongTrial {
  TrialRequest request;
  std::optional<Checkpoint> saved{};  // to go on from
};

// Collective. As Trainer::run(), but saves the trials from time to time if there are `checkpoints`. `go_on`
// is asked between rounds, and must answer alike on all ranks; if it says no, the trials are saved and
// dropped, and the result is empty.
std::optional<std::vector<TrialResult>> run_long_trials(Trainer& trainer, std::vector<LongTrial> trials,
                                                        const std::function<bool()>& go_on,
                                                        Checkpoints* checkpoints);

}  // namespace shardboost
