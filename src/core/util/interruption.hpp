#pragma once

#include <chrono>
#include <functional>
#include <utility>

#include "core/communicator.hpp"

namespace shardboost {

// While it lasts, long work on this thread calls `check` several times a second, and `check` may end the work
// by throwing. That happens between the items of a parallel loop, and wherever poll() is called. A rank that
// `has_peers` would leave them waiting, so it checks only inside interruptibly().
class Interruption {
 public:
  explicit Interruption(std::function<void()> check, bool has_peers = false)
      : check_(std::move(check)), is_armed_(!has_peers), outer_(std::exchange(innermost, this)) {}
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { innermost = outer_; }

  static void poll() {
    if (innermost == nullptr || !innermost->is_armed_ || Clock::now() < innermost->next_check_) return;
    innermost->next_check_ = Clock::now() + kBetweenChecks;
    innermost->check_();
  }

  // Collective. As fail_together(), and an interruption of any rank ends the work of all.
  friend void interruptibly(Communicator& ranks, const std::function<void()>& work);

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kBetweenChecks{50};
  static inline thread_local Interruption* innermost = nullptr;

  std::function<void()> check_;
  bool is_armed_;
  Interruption* outer_;
  Clock::time_point next_check_ = Clock::now() + kBetweenChecks;
};

inline void interruptibly(Communicator& ranks, const std::function<void()>& work) {
  Interruption* const outer = Interruption::innermost;
  fail_together(ranks, [&] {
    if (outer == nullptr || outer->is_armed_) return work();
    Interruption armed(outer->check_);
    armed.next_check_ = outer->next_check_;
    Interruption::poll();
    work();
    outer->next_check_ = armed.next_check_;
  });
}

}  // namespace shardboost
