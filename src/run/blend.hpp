#pragma once

#include <cstddef>
#include <vector>

#include "run/runner.hpp"

namespace shardboost {

// One trial, trained again for the ensemble.
struct Candidate {
  std::vector<Model> scored;  // one for each fold, or one for the validation set
  Model whole;                // of all training rows
};

struct Blend {
  Model model;
  std::vector<double> weights;  // by candidate
  double score = 0;             // as a trial's
};

// Collective in the group. The weighted mean of the candidates whose held-out margins score best by the first
// candidate's metric, as choose_weights() finds it. Each enters as the mean of its folds' models if all of
// those have at most `most_nodes`, and otherwise as its whole model.
Blend blend(const Runner& runner, std::vector<Candidate> candidates, std::size_t most_nodes);

}  // namespace shardboost
