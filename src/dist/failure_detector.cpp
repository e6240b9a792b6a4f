#include "dist/failure_detector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/params/wording.hpp"

namespace shardboost {

FailureDetector::FailureDetector(int own_rank, std::vector<std::string> hosts)
    : own_rank_(own_rank), hosts_(std::move(hosts)), entries_(own_rank == 0 ? hosts_.size() : 1) {}

void FailureDetector::pass_time(double seconds) {
  for (Entry& entry : entries_) {
    entry.silent += seconds;
    entry.waiting += seconds;
  }
}

// A wait counts only as far as this clock has seen it too, so a job may be suspended for any time.
void FailureDetector::hear(const Heartbeat& beat) {
  Entry& entry = entries_.at(beat.rank);
  entry = {.last = beat, .silent = 0, .waiting = std::min(entry.waiting, beat.seconds_waited)};
  entry.last.seconds_waited = entry.waiting;
}

std::optional<std::string> FailureDetector::verdict(double timeout_seconds) const {
  const bool link_failed =
      std::ranges::any_of(entries_, [](const Entry& each) { return each.last.link_failed; });
  const double patience = link_failed ? std::min(timeout_seconds, kSecondsToBlame) : timeout_seconds;
  const double longest = std::ranges::max(entries_, {}, &Entry::silent).silent;
  if (longest > patience) {
    std::vector<int> silent;  // the ranks of a lost host fall silent together, but not in the same instant
    for (int rank = 0; rank < std::ssize(entries_); ++rank) {
      if (entries_[rank].silent > patience / 2) silent.push_back(rank);
    }
    return fmt::format("{} {} silent for {} s{}: dead, stopped or cut off", names_of(silent),
                       silent.size() == 1 ? "was" : "were", patience,
                       link_failed ? "" : " (" + option_name("timeout") + ")");
  }
  if (own_rank_ != 0) return std::nullopt;

  for (const Entry& entry : entries_) {
    if (entry.last.seconds_waited <= timeout_seconds) continue;
    std::vector<int> peers(entry.last.peers);
    std::iota(peers.begin(), peers.end(), entry.last.first_peer);
    const auto is_stuck = [&](int rank) { return entries_[rank].last.seconds_waited > timeout_seconds; };
    if (!std::ranges::all_of(peers, is_stuck)) continue;
    return fmt::format(
        "{} are alive, but have all waited for each other for {} s ({}); a link between them has "
        "failed, or a GPU hangs",
        names_of(peers), timeout_seconds, option_name("timeout"));
  }
  return std::nullopt;
}

std::optional<std::string> FailureDetector::stragglers(double timeout_seconds) const {
  if (own_rank_ != 0) return std::nullopt;
  for (const Entry& entry : entries_) {
    if (entry.last.seconds_waited <= timeout_seconds) continue;
    if (const std::vector<int> busy = busy_peers(entry); !busy.empty()) {
      return fmt::format("rank {} has waited {:.0f} s for {}, alive but slow", entry.last.rank,
                         entry.last.seconds_waited, names_of(busy));
    }
  }
  return std::nullopt;
}

std::vector<int> FailureDetector::busy_peers(const Entry& waiter) const {
  std::vector<int> busy;
  for (int rank = waiter.last.first_peer; rank < waiter.last.first_peer + waiter.last.peers; ++rank) {
    const Entry& peer = entries_[rank];
    if (peer.last.seconds_waited == 0 && peer.silent < waiter.last.seconds_waited / 2) busy.push_back(rank);
  }
  return busy;
}

std::string FailureDetector::names_of(const std::vector<int>& ranks) const {
  constexpr std::size_t kMostNames = 8;
  std::string names;
  for (std::size_t i = 0; i < std::min(ranks.size(), kMostNames); ++i) {
    const char* joint = i == 0 ? "" : i + 1 == ranks.size() ? " and " : ", ";
    names += fmt::format("{}rank {} on {}", joint, ranks[i], hosts_[ranks[i]]);
  }
  return ranks.size() > kMostNames ? fmt::format("{} and {} more", names, ranks.size() - kMostNames) : names;
}

}  // namespace shardboost
