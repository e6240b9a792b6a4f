#pragma once

#include <memory>

#include "core/communicator.hpp"

namespace shardboost {

// The processes that were started together. Destroying it is collective, so a rank that fails alone
// calls abort() instead.
class World : public Communicator {
 public:
  // This rank's place among those on its host, for dividing the host's GPUs and cores.
  [[nodiscard]] virtual int local_rank() const = 0;
  [[nodiscard]] virtual int local_size() const = 0;

  // A collective that waits longer than this throws std::runtime_error. 300 at first.
  virtual void set_timeout(double seconds) = 0;

  // Ends every rank now, with this exit status.
  [[noreturn]] virtual void abort(int status) = 0;
};

// Call once, from the thread that will communicate. Starts MPI only under mpirun or srun; a process
// started in any other way is a world of one. A build without MPI throws InputError under a launcher.
std::unique_ptr<World> join_world();

bool built_with_mpi();

}  // namespace shardboost
