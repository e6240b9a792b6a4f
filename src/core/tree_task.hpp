#pragma once

#include "core/dataset.hpp"
#include "core/tree_rules.hpp"
#include "core/trial.hpp"

namespace shardboost {

// The rules for one tree of a model. The caller adds the memory that it works on.
TreeTask make_tree_task(const TrialRequest& request, const Dataset& data, int round, std::uint32_t output);

}  // namespace shardboost
