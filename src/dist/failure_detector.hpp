#pragma once

#include <optional>
#include <string>
#include <vector>

namespace shardboost {

// What a rank says of itself, several times a second.
struct Heartbeat {
  int rank = 0;
  // If it is waiting for other ranks: for how long, and for which run of them.
  double seconds_waited = 0;
  int first_peer = 0;
  int peers = 0;
  bool link_failed = false;
};

// Tells lost ranks from slow ones, by their heartbeats. Rank 0 watches all, and the others watch rank 0.
class FailureDetector {
 public:
  // After a link has failed, a rank that is silent for this long is taken to be the reason.
  static constexpr double kSecondsToBlame = 1.5;

  // `hosts` is by rank.
  FailureDetector(int own_rank, std::vector<std::string> hosts);

  void pass_time(double seconds);
  void hear(const Heartbeat& beat);

  // Why the job cannot go on: a rank is silent, or ranks are all waiting for each other.
  [[nodiscard]] std::optional<std::string> verdict(double timeout_seconds) const;
  // Names the live ranks that others have waited for beyond the timeout.
  [[nodiscard]] std::optional<std::string> stragglers(double timeout_seconds) const;

 private:
  struct Entry {
    Heartbeat last{};
    double silent = 0;
    double waiting = 0;
  };

  [[nodiscard]] std::vector<int> busy_peers(const Entry& waiter) const;
  [[nodiscard]] std::string names_of(const std::vector<int>& ranks) const;

  int own_rank_;
  std::vector<std::string> hosts_;
  std::vector<Entry> entries_;  // by rank, of those watched
};

}  // namespace shardboost
