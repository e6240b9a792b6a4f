#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "run/pool/callbacks.hpp"

namespace shardboost {

struct PoolTrial {
  TrialRequest request{};  // the pool sets its id and its custom objective
  Callbacks callbacks{};
};

// The trials that wait for a pool's workers, from any number of callers.
class TrialQueue {
 public:
  // Either each group takes trials of its own, or all take every trial and divide its folds.
  explicit TrialQueue(Spread spreads = Spread::trials) : spreads_folds_(spreads == Spread::folds) {}

  // The trials and their outcomes must last until the caller has seen one part finished for each.
  void add(std::span<const PoolTrial> trials, std::span<Outcome> outcomes,
           const std::shared_ptr<Caller>& caller);

  // For each worker, collectively in its group. Runs trials, as many at once as fit, until none is left.
  void drain(Runner& runner, const Arrays& arrays);

 private:
  struct Order {
    std::int64_t id = 0;
    const PoolTrial* trial = nullptr;
    Outcome* outcome = nullptr;
    std::shared_ptr<Caller> caller;
    double share_per_round = 0;
    int rounds_counted = 0;
    std::vector<Params> waiting{};  // behind it, when an idle group took it
  };
  class Source;

  std::shared_ptr<Order> take(const Runner& runner, std::size_t running);

  bool spreads_folds_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Order>> orders_;
  std::int64_t added_ = 0;
};

}  // namespace shardboost
