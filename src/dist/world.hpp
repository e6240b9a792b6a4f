#pragma once

#include <memory>

#include "core/communicator.hpp"
#include "dist/mailbox.hpp"

namespace shardboost {

// The ranks that were started together: processes under MPI, or else threads. Destroying it is collective,
// so a rank that fails alone calls abort() instead.
class World : public Communicator, public Mailbox {
 public:
  // This rank's place among those on its host, for dividing the host's GPUs and cores.
  [[nodiscard]] virtual int local_rank() const = 0;
  [[nodiscard]] virtual int local_size() const = 0;
  [[nodiscard]] virtual bool is_one_process() const = 0;

  // Collective. Cuts the ranks into runs of `group_size`, which must divide their number, and returns this
  // rank's. It must not outlive the world.
  virtual std::unique_ptr<Communicator> split(int group_size) = 0;

  // Between processes, a collective that waits longer than this throws std::runtime_error. 300 at first.
  virtual void set_timeout(double seconds) = 0;

  // Ends every rank now, with this exit status.
  [[noreturn]] virtual void abort(int status) = 0;
};

// Call once. Starts MPI only under mpirun or srun; a process started in any other way is a world of one.
// A build without MPI throws InputError under a launcher.
std::unique_ptr<World> join_world();

bool built_with_mpi();

// Collective, among threads of one process. Gives every rank the object that rank 0 passes.
template <class T>
std::shared_ptr<T> share_from_first_thread(Communicator& threads, const std::shared_ptr<T>& object) {
  struct Address {
    const std::shared_ptr<T>* of;
  } const mine{&object};
  std::shared_ptr<T> shared = *concatenate_over_ranks<Address>(threads, {&mine, 1}).front().of;
  threads.allgather({});  // rank 0's pointer must last until all have copied it
  return shared;
}

}  // namespace shardboost
