#pragma once

#include <vector>

#include "core/data/folds.hpp"

namespace shardboost {

// How many trees a round adds.
std::uint32_t outputs_of(Objective objective, const Schema& schema);

// What a job takes from the labels of the rows that it trains on.
struct Baseline {
  std::vector<double> margins;          // the best constant ones, beside any offsets
  std::vector<double> class_weights{};  // empty if classes are not weighted
};

// Collective. A null `fold` trains on all rows.
Baseline find_baseline(const Dataset& data, const Fold* fold, const Params& params);

}  // namespace shardboost
