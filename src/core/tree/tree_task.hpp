#pragma once

#include "core/boosting/trial.hpp"
#include "core/data/dataset.hpp"
#include "core/tree/tree_rules.hpp"

namespace shardboost {

// Which of a model's trees.
struct TreePlace {
  int round = 0;
  int own_round = 0;  // not counting those of an initial model
  int parallel_tree = 0;
  std::uint32_t output = 0;
};

double learning_rate_in(const Params& params, int own_round);

// The rules for one tree of a model, which may split on `allowed` of the binned table's `features`. The
// caller adds the memory that it works on.
TreeTask make_tree_task(const TrialRequest& request, const Dataset& data, std::uint32_t features,
                        std::uint32_t allowed, const TreePlace& place);

}  // namespace shardboost
