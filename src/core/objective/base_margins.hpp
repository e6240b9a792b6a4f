#pragma once

#include <vector>

#include "core/data/folds.hpp"
#include "core/objective/outputs.hpp"

namespace shardboost {

// What a job takes from the labels of the rows that it trains on.
struct Baseline {
  std::vector<double> margins;          // the best constant ones, beside any offsets
  std::vector<double> class_weights{};  // empty if classes are not weighted
};

// Collective. A null `fold` trains on all rows.
Baseline find_baseline(const Dataset& data, const Fold* fold, const Params& params);

// The margin at which an objective predicts `score`; for multiclass, the score itself. NaN if there is none.
double margin_for(Objective objective, double score);

}  // namespace shardboost
