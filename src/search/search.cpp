#include "search/search.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>

#include "search/coordinator.hpp"
#include "search/worker.hpp"

namespace shardboost {
namespace {

// Collective. Starts at about the same moment on every rank.
SearchClock start_clock(World& world, const History& history) {
  double earlier = 0;
  for (const auto& [number, trial] : history.trials()) earlier = std::max(earlier, trial.run.finished);
  return SearchClock(concatenate_over_ranks<double>(world, {&earlier, 1}).front());
}

}  // namespace

SearchOutcome run_search(const Station& station, const Strategy& strategy, History history,
                         const SearchObserver& observer) {
  const std::vector<int> room = concatenate_over_ranks<int>(
      station.world, {&station.trainer.plan().trials_at_once, station.group.rank() == 0 ? 1U : 0U});
  const SearchClock clock = start_clock(station.world, history);

  // On a thread of its own, so that no group waits for rank 0's round, nor rank 0's device for the disk.
  SearchOutcome outcome;
  std::exception_ptr failure;
  std::atomic<bool> has_failed = false;
  std::jthread coordinator;
  if (station.world.rank() == 0) {
    coordinator = std::jthread([&](const std::stop_token& abandoned) {
      try {
        outcome = coordinate(station, strategy, room, clock, std::move(history), observer, abandoned);
      } catch (...) {
        failure = std::current_exception();
        has_failed = true;
      }
    });
  }
  try {
    run_worker(station, strategy, clock, has_failed);
  } catch (const std::exception&) {
    if (!has_failed) throw;  // else the coordinator's failure is the cause
  }
  if (coordinator.joinable()) coordinator.join();
  if (failure) std::rethrow_exception(failure);
  return outcome;
}

}  // namespace shardboost
