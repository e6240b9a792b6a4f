#pragma once

#include <optional>
#include <string>

#include "dist/world.hpp"

namespace shardboost {

// Collective. The cores that this rank may run on, divided among the ranks of its host that may run on them
// too, and at most what a container's CPU quota or OMP_NUM_THREADS allows.
int share_of_cores(World& world);
// Collective. Makes `threads`, or that share if it is 0, the calling thread's count, and returns it.
int take_cores(World& world, int threads);

// Collective. What to tell the user if the launcher has confined a rank to one core of several.
std::optional<std::string> binding_warning(World& world);

}  // namespace shardboost
