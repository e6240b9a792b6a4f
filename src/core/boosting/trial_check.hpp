#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "core/boosting/trial.hpp"
#include "core/data/dataset.hpp"

namespace shardboost {

// Each throws InputError if the parameters cannot be used on this data.
void check_metrics(const Params& params, const Dataset& data);
void check_trial(const TrialRequest& request, const Dataset& data, std::size_t folds);

// What to tell the user if the weights are so small that penalties meant for weights near 1 hold the trees
// back.
std::optional<std::string> small_weights_warning(const Params& params, const Dataset& data);

}  // namespace shardboost
