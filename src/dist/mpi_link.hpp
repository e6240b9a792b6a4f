#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "dist/mpi_library.hpp"
#include "dist/watchdog.hpp"

namespace shardboost {

// What the communicators of one process have in common. Any thread may use it.
struct MpiLink {
  // Calls into MPI, which never block, take turns: Open MPI's own locking would slow some networks.
  std::timed_mutex turn;
  Watchdog* watchdog = nullptr;  // null only while the ranks are joining
  std::atomic<bool> closed = false;

  // After a failure MPI may still hold a freed buffer, and any further call would let it write there.
  void close();
  // Throws std::runtime_error if the call fails, or the link is closed.
  void call(const std::function<int()>& into_mpi);
  // Calls `while_waiting` with the seconds so far; it ends the wait by throwing.
  void wait_for(MPI_Request& request, const std::function<void(double)>& while_waiting);
};

}  // namespace shardboost
