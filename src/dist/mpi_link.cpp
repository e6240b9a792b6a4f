#include "dist/mpi_link.hpp"

#include <array>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

#include "dist/stopwatch.hpp"

namespace shardboost {

void MpiLink::close() {
  const std::lock_guard lock(turn);
  closed = true;
}

void MpiLink::call(const std::function<int()>& into_mpi) {
  const std::lock_guard lock(turn);
  if (closed) {
    if (watchdog != nullptr) watchdog->check();
    throw std::runtime_error("the ranks have lost contact");
  }
  const int status = into_mpi();
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  IN_MPI(MPI_Error_string)(status, text.data(), &length);
  throw std::runtime_error(std::string("MPI failed: ") + text.data());
}

void MpiLink::wait_for(MPI_Request& request, const std::function<void(double)>& while_waiting) {
  // A wait spins this long, for the sake of latency, and then leaves the core to others.
  constexpr double kSpinSeconds = 0.02;
  constexpr std::chrono::microseconds kNap{100};
  const Stopwatch clock;
  for (int done = 0;;) {
    call([&] { return IN_MPI(MPI_Test)(&request, &done, MPI_STATUS_IGNORE); });
    if (done != 0) return;
    const double waited = clock.seconds();
    while_waiting(waited);
    if (waited > kSpinSeconds) {
      std::this_thread::sleep_for(kNap);
    } else {
      std::this_thread::yield();
    }
  }
}

}  // namespace shardboost
