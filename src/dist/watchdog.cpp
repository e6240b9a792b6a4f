#include "dist/watchdog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <utility>

namespace shardboost {
namespace {

constexpr double kLongestBeatSeconds = 0.1;

// A message's first byte.
constexpr char kBeatMark = 'b';
constexpr char kVerdictMark = 'v';
constexpr char kFarewellMark = 'f';

// False if it was told to stop.
bool sleep_unless_stopped(double seconds, const std::stop_token& stop) {
  constexpr double kAsGoodAsForever = 1e8;  // the clock counts nanoseconds in 64 bits
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(
      lock, stop, std::chrono::duration<double>(std::min(seconds, kAsGoodAsForever)), [] { return false; });
  return !stop.stop_requested();
}

}  // namespace

Watchdog::Watchdog(Messenger& messenger, int rank, const std::vector<std::string>& hosts, Alarms alarms)
    : messenger_(messenger),
      rank_(rank),
      alarms_(std::move(alarms)),
      next_beat_{.rank = rank},
      detector_(rank, hosts) {
  for (int other = 0; other < std::ssize(hosts); ++other) {
    if ((rank == 0) != (other == 0)) contacts_.push_back(other);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void Watchdog::note_wait(double seconds, int first_peer, int peers) {
  const std::lock_guard lock(mutex_);
  next_beat_ = {rank_, seconds, first_peer, peers, next_beat_.link_failed};
}

void Watchdog::check() const {
  if (has_verdict_) throw LostRank(verdict_);
}

void Watchdog::look_for_lost_rank() {
  {
    const std::lock_guard lock(mutex_);
    next_beat_.link_failed = true;
  }
  for (double waited = 0; waited < 2 * FailureDetector::kSecondsToBlame && !has_verdict_;
       waited += kLongestBeatSeconds) {
    std::this_thread::sleep_for(std::chrono::duration<double>(kLongestBeatSeconds));
  }
  check();
}

void Watchdog::report_failure(const std::string& why) {
  if (has_verdict_) return;
  try {
    messenger_.send(0, Box::watchdog,
                    fmt::format("{}rank {} on {}: {}", kVerdictMark, rank_, host_name(), why));
  } catch (const std::runtime_error&) {
    return;  // a broken link shows as silence
  }
}

void Watchdog::take_leave() {
  thread_ = {};
  tell_contacts({kFarewellMark});
  while (farewells_ < contacts_.size()) {
    const auto message = messenger_.receive(Box::watchdog, timeout());
    if (!message) throw LostRank("a rank fell silent as the job was ending");
    if (message->front() == kFarewellMark) ++farewells_;
  }
}

void Watchdog::watch(const std::stop_token& stop) {
  const auto interval = [&] { return std::min(kLongestBeatSeconds, timeout() / 8); };
  auto last = std::chrono::steady_clock::now();
  double since_warning = 0;
  while (!has_verdict_ && sleep_unless_stopped(interval(), stop)) {
    // Time in which this thread could not run is nobody else's silence.
    const auto now = std::chrono::steady_clock::now();
    const double seconds =
        std::min(std::chrono::duration<double>(now - std::exchange(last, now)).count(), 2 * interval());
    detector_.pass_time(seconds);
    since_warning += seconds;
    trade_heartbeats();
    if (const auto verdict = detector_.verdict(timeout()); verdict && !has_verdict_) conclude(*verdict);
    if (has_verdict_ || since_warning < timeout()) continue;
    if (const auto news = detector_.stragglers(timeout()); news && alarms_.on_slow_rank) {
      alarms_.on_slow_rank(*news);
      since_warning = 0;
    }
  }
  if (has_verdict_ && alarms_.on_lost_rank) alarms_.on_lost_rank(verdict_);
}

void Watchdog::trade_heartbeats() {
  Heartbeat beat;
  {
    const std::lock_guard lock(mutex_);
    beat = next_beat_;
    next_beat_.seconds_waited = 0;  // a wait that goes on is noted again
  }
  if (rank_ == 0) detector_.hear(beat);
  tell_contacts(kBeatMark + std::string(reinterpret_cast<const char*>(&beat), sizeof beat));
  try {
    while (const auto message = messenger_.receive(Box::watchdog, 0)) {
      if (message->front() == kVerdictMark) return conclude(message->substr(1));
      if (message->front() == kFarewellMark) {
        ++farewells_;
        continue;
      }
      std::memcpy(&beat, message->data() + 1, sizeof beat);
      detector_.hear(beat);
    }
  } catch (const std::runtime_error&) {
    return;  // a broken link shows as silence
  }
}

void Watchdog::tell_contacts(const std::string& message) {
  for (const int contact : contacts_) {
    try {
      messenger_.send(contact, Box::watchdog, message);
    } catch (const std::runtime_error&) {
      continue;  // the others must still hear from this rank
    }
  }
}

void Watchdog::conclude(const std::string& verdict) {
  if (rank_ == 0) tell_contacts(kVerdictMark + verdict);
  verdict_ = verdict;
  has_verdict_ = true;
}

void call_with_deadline(double seconds, const Alarms& alarms, const std::string& doing,
                        const std::function<void()>& call) {
  const std::jthread timer([&](const std::stop_token& done) {
    if (sleep_unless_stopped(seconds, done) && alarms.on_lost_rank)
      alarms.on_lost_rank(fmt::format("not every rank answered within {} s while {}", seconds, doing));
  });
  call();
}

}  // namespace shardboost
