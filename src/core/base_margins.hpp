#pragma once

#include <vector>

#include "core/folds.hpp"

namespace shardboost {

// How many trees a round adds.
std::uint32_t outputs_of(Objective objective, const Schema& schema);

// Collective. The best constant margins for the rows that `fold` trains on, or for all if it is null.
std::vector<double> base_margins(const Dataset& data, const Fold* fold, Objective objective);

}  // namespace shardboost
