#pragma once

#include <span>
#include <vector>

#include "core/folds.hpp"

// Models' margins for a dataset's own rows, with the bits that training gives them.
namespace shardboost {

// [output][row], for this rank's training rows and then its validation rows.
std::vector<double> replay_margins(const Dataset& data, const Model& model);

}  // namespace shardboost
