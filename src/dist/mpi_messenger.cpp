#include "dist/mpi_messenger.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

#include "dist/stopwatch.hpp"

namespace shardboost {

void MpiMessenger::send(int rank, Box box, std::string message) {
  link_.call([&] {
    outbox_.remove_if([](Posted& posted) {
      int done = 0;
      return IN_MPI(MPI_Test)(&posted.request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done != 0;
    });
    Posted& posted = outbox_.emplace_back(Posted{std::move(message)});
    return IN_MPI(MPI_Isend)(posted.message.data(), static_cast<int>(posted.message.size()), MPI_CHAR, rank,
                             static_cast<int>(box), handle_, &posted.request);
  });
}

std::optional<std::string> MpiMessenger::receive(Box box, double seconds) {
  // Looking slows down, since the coordinator may share its core with a worker.
  constexpr double kShortestNap = 0.0001;
  constexpr double kLongestNap = 0.001;
  for (const Stopwatch clock;;) {
    if (box != Box::watchdog) link_.watchdog->check();
    std::optional<std::string> message = take_message(box);
    const double waited = clock.seconds();
    if (message || waited >= seconds) return message;
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::clamp(waited / 4, kShortestNap, kLongestNap)));
  }
}

void MpiMessenger::drop_unsent() {
  for (Posted& posted : outbox_) {
    if (posted.request != MPI_REQUEST_NULL)
      link_.call([&] { return IN_MPI(MPI_Request_free)(&posted.request); });
  }
}

std::optional<std::string> MpiMessenger::take_message(Box box) {
  int found = 0;
  int length = 0;
  MPI_Message matched = MPI_MESSAGE_NULL;
  MPI_Status status{};
  // A probe that finds nothing takes in what has arrived, which only the next one sees.
  for (int attempt = 0; attempt < 2 && found == 0; ++attempt) {
    link_.call([&] {
      return IN_MPI(MPI_Improbe)(MPI_ANY_SOURCE, static_cast<int>(box), handle_, &found, &matched, &status);
    });
  }
  if (found == 0) return std::nullopt;
  link_.call([&] { return IN_MPI(MPI_Get_count)(&status, MPI_CHAR, &length); });

  auto message = std::make_unique<std::string>(length, '\0');
  MPI_Request request = MPI_REQUEST_NULL;
  link_.call([&] { return IN_MPI(MPI_Imrecv)(message->data(), length, MPI_CHAR, &matched, &request); });
  try {
    link_.wait_for(request, [&](double /*seconds*/) { link_.watchdog->check(); });
  } catch (...) {
    const std::lock_guard lock(link_.turn);
    half_received_.push_back(std::move(message));
    throw;
  }
  return std::move(*message);
}

}  // namespace shardboost
