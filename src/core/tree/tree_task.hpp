#pragma once

#include "core/boosting/trial.hpp"
#include "core/data/dataset.hpp"
#include "core/tree/tree_rules.hpp"

namespace shardboost {

// The rules for one tree of a model, which may split on `allowed` of the binned table's `features`. The
// caller adds the memory that it works on.
TreeTask make_tree_task(const TrialRequest& request, const Dataset& data, std::uint32_t features,
                        std::uint32_t allowed, int round, std::uint32_t output);

}  // namespace shardboost
