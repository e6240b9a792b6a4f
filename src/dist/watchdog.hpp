#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "dist/failure_detector.hpp"
#include "dist/messenger.hpp"
#include "dist/world.hpp"

namespace shardboost {

// Trades heartbeats on a thread of its own, so that a rank that is busy still shows that it is alive.
class Watchdog {
 public:
  // `hosts` is by rank.
  Watchdog(Messenger& messenger, int rank, const std::vector<std::string>& hosts, Alarms alarms);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() = default;

  [[nodiscard]] double timeout() const { return timeout_seconds_; }
  void set_timeout(double seconds) { timeout_seconds_ = seconds; }

  // Call it often during a wait for these ranks, this one among them.
  void note_wait(double seconds, int first_peer, int peers);
  // Throws LostRank once the job cannot go on.
  void check() const;
  // After a link has failed: waits a moment for a rank to prove lost, and throws LostRank if one does.
  void look_for_lost_rank();
  // Ends the job, although this rank's heartbeats go on.
  void report_failure(const std::string& why);

  // Collective, once all ranks are done. Stops, and leaves no heartbeat under way.
  void take_leave();

 private:
  void watch(const std::stop_token& stop);
  void trade_heartbeats();
  void tell_contacts(const std::string& message);
  void conclude(const std::string& verdict);

  Messenger& messenger_;
  int rank_;
  std::vector<int> contacts_;
  Alarms alarms_;
  std::atomic<double> timeout_seconds_ = kDefaultTimeoutSeconds;
  std::mutex mutex_;
  Heartbeat next_beat_;  // under the mutex
  FailureDetector detector_;
  std::size_t farewells_ = 0;
  std::string verdict_;  // fixed once has_verdict_ is set
  std::atomic<bool> has_verdict_ = false;
  std::jthread thread_;
};

// Runs `call`, which blocks without a deadline of its own, and raises the alarm if it takes too long.
void call_with_deadline(double seconds, const Alarms& alarms, const std::string& doing,
                        const std::function<void()>& call);

}  // namespace shardboost
