#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dist/group.hpp"
#include "dist/messenger.hpp"

namespace shardboost {

inline constexpr double kDefaultTimeoutSeconds = 300;

// Each is called on another thread, with a message for the user. Either may be empty.
struct Alarms {
  // Every wait throws LostRank by now, but this rank may be busy, or inside a call that never returns.
  std::function<void(const std::string&)> on_lost_rank{};
  std::function<void(const std::string&)> on_slow_rank{};  // on rank 0, at most once per timeout
};

// The ranks that were started together: processes under MPI, or else threads. Destroying it is collective,
// so a rank that fails alone calls abort() instead.
class World : public Group, public Messenger {
 public:
  // This rank's place among those on its host, for dividing the host's GPUs and cores.
  [[nodiscard]] virtual int local_rank() const = 0;
  [[nodiscard]] virtual int local_size() const = 0;
  [[nodiscard]] virtual bool is_one_process() const = 0;

  // Collective. Cuts the ranks into runs of `group_size`, which must divide their number, and returns this
  // rank's. It must not outlive the world.
  virtual std::unique_ptr<Group> split(int group_size) = 0;

  // How long a process may be silent, or ranks may all wait for each other, before every wait throws
  // LostRank. A rank that is alive and busy is waited for. Call it before split().
  virtual void set_timeout(double seconds) = 0;

  // Ends every rank now, with this exit status.
  [[noreturn]] virtual void abort(int status) = 0;
};

// Call once. Starts MPI only under mpirun or srun; a process started in any other way is a world of one.
// A build or a host without MPI throws InputError under a launcher.
std::unique_ptr<World> join_world(Alarms alarms = {});

bool built_with_mpi();
std::string mpi_version();  // loads it; empty in a build or on a host without it

std::string host_name();

// Collective. Runs `work` on rank 0 alone. If it throws, all ranks do.
void on_first_rank(Communicator& ranks, const std::function<void()>& work);

// Collective. Every rank's text, in rank order.
std::vector<std::string> gather_text(Communicator& ranks, std::string_view mine);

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
