#pragma once

#include <memory>

#include "dist/world.hpp"

namespace shardboost {

// Starts MPI. Defined only in a build with it.
std::unique_ptr<World> make_mpi_world(Alarms alarms);

}  // namespace shardboost
