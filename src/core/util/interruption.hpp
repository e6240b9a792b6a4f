#pragma once

#include <chrono>
#include <functional>
#include <utility>

namespace shardboost {

// While it lasts, long work on this thread calls `check` several times a second, and `check` may end the work
// by throwing. That happens between the items of a parallel loop, and wherever poll() is called.
class Interruption {
 public:
  explicit Interruption(std::function<void()> check)
      : check_(std::move(check)), outer_(std::exchange(innermost, this)) {}
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { innermost = outer_; }

  static void poll() {
    if (innermost == nullptr || Clock::now() < innermost->next_check_) return;
    innermost->next_check_ = Clock::now() + kBetweenChecks;
    innermost->check_();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kBetweenChecks{50};
  static inline thread_local Interruption* innermost = nullptr;

  std::function<void()> check_;
  Interruption* outer_;
  Clock::time_point next_check_ = Clock::now() + kBetweenChecks;
};

}  // namespace shardboost
