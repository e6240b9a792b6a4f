#include "dist/world.hpp"

#include <fmt/core.h>

#include "dist/launcher.hpp"
#include "dist/mpi_world.hpp"
#include "dist/thread_communicator.hpp"
#include "shardboost/error.hpp"

namespace shardboost {

bool built_with_mpi() { return SHARDBOOST_HAS_MPI != 0; }

std::unique_ptr<World> join_world() {
  const std::optional<Launcher> launcher = find_launcher();
  if (!launcher || launcher->ranks == 1) return make_lone_world();

#if SHARDBOOST_HAS_MPI
  // Ranks that cannot see each other would each do the whole job, and write the same files.
  if (launcher->offers_mpi) {
    std::unique_ptr<World> world = make_mpi_world();
    if (launcher->ranks == 0 || world->size() == launcher->ranks) return world;
  }
  throw InputError(fmt::format(
      "{} started {} ranks, but MPI does not join them; use srun --mpi=pmix, or the mpirun of the MPI that "
      "shardboost was built with",
      launcher->name, launcher->ranks));
#else
  throw InputError(fmt::format(
      "this build of shardboost lacks MPI, so it cannot run under {}; install Open MPI (libopenmpi-dev) and "
      "build again, or start it alone",
      launcher->name));
#endif
}

}  // namespace shardboost
