#pragma once

#include <cstddef>

#include "core/boosting/trial.hpp"
#include "core/data/dataset.hpp"

namespace shardboost {

// Each throws InputError if the parameters cannot be used on this data.
void check_metrics(const Params& params, const Dataset& data);
void check_trial(const TrialRequest& request, const Dataset& data, std::size_t folds);

}  // namespace shardboost
