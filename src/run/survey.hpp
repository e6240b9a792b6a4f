#pragma once

#include "dist/world.hpp"
#include "run/spec.hpp"

namespace shardboost {

// Collective. Completes the spec of a built-in search by a first look at its files, which gives the table's
// size and, unless it was given, the objective.
RunSpec fit_to_files(const RunSpec& unfitted, World& world, int threads);

}  // namespace shardboost
