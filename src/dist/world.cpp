#include "dist/world.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <utility>

#include "dist/launcher.hpp"
#include "dist/mpi_world.hpp"
#include "dist/thread_communicator.hpp"
#include "shardboost/error.hpp"

namespace shardboost {

bool built_with_mpi() { return SHARDBOOST_HAS_MPI != 0; }

#if !SHARDBOOST_HAS_MPI
std::string mpi_version() { return {}; }
#endif

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

void on_first_rank(Communicator& ranks, const std::function<void()>& work) {
  fail_together(ranks, [&] {
    if (ranks.rank() == 0) work();
  });
}

std::vector<std::string> gather_text(Communicator& ranks, std::string_view mine) {
  std::vector<std::string> texts;
  for (const Bytes& part : ranks.allgather(std::as_bytes(std::span(mine)))) {
    texts.emplace_back(reinterpret_cast<const char*>(part.data()), part.size());
  }
  return texts;
}

std::unique_ptr<World> join_world([[maybe_unused]] Alarms alarms) {
  const std::optional<Launcher> launcher = find_launcher();
  if (!launcher || launcher->ranks == 1) return make_lone_world();

#if SHARDBOOST_HAS_MPI
  // Ranks that cannot see each other would each do the whole job, and write the same files.
  if (launcher->offers_mpi) {
    std::unique_ptr<World> world = make_mpi_world(std::move(alarms));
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
