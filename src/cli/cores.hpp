#pragma once

#include "dist/world.hpp"

namespace shardboost {

// Collective. The cores that this rank may run on, divided among the ranks of its host that may run on them
// too, and at most what a container's CPU quota or OMP_NUM_THREADS allows.
int share_of_cores(World& world);

}  // namespace shardboost
