#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cli/command.hpp"
#include "cli/workbench.hpp"
#include "search/long_run.hpp"

// What the commands that train one set of parameters share.
namespace shardboost {

Params fixed_params(const Invocation& invocation);
// Without `folds`, the rows are scored on --valid if it is given.
Workload workload_of(const Params& params, std::vector<FoldSpec> folds = {});

// Collective. Trains from the initial model, showing progress. Throws InputError if training cannot go on.
TrialResult train_alone(const Console& console, Workbench& workbench, const TrialRequest& request);
// Likewise, as run_long_trials() does.
std::optional<TrialResult> train_alone(const Console& console, Workbench& workbench, LongTrial trial,
                                       const std::function<bool(const TrialResult&)>& go_on,
                                       Checkpoints* checkpoints);

}  // namespace shardboost
