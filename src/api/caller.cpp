#include "api/caller.hpp"

#include <cxxabi.h>

#include <chrono>
#include <utility>

namespace shardboost::api {

bool Caller::serve(const std::function<bool()>& abandoned) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kBetweenBeats{50};
  Clock::time_point next_beat = Clock::now() + kBetweenBeats;
  std::unique_lock lock(mutex_);
  while (parts_left_ > 0 && !abandoned()) {
    if (!calls_.empty()) {
      Call* call = calls_.front();
      calls_.pop_front();
      lock.unlock();
      attempt(*call->callback);
      lock.lock();
      call->done = true;
      changed_.notify_all();
    }
    changed_.wait_until(lock, next_beat, [&] { return parts_left_ == 0 || !calls_.empty(); });
    if (Clock::now() < next_beat) continue;
    lock.unlock();
    if (heartbeat_) attempt([&] { heartbeat_(share_done); });
    next_beat = Clock::now() + kBetweenBeats;
    lock.lock();
  }
  // A worker may be the last to hold this object, and must not be the one to release what is the caller's.
  heartbeat_ = nullptr;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return parts_left_ == 0;
}

void Caller::attempt(const std::function<void()>& work) {
  if (has_failed_) return;
  try {
    work();
  } catch (const abi::__forced_unwind&) {  // the thread is being ended
    throw;
  } catch (...) {
    fail(std::current_exception());
  }
}

void Caller::call(const std::function<void()>& callback) {
  Call call{&callback};
  std::unique_lock lock(mutex_);
  calls_.push_back(&call);
  changed_.notify_all();
  changed_.wait(lock, [&] { return call.done; });
}

void Caller::finish_part() {
  const std::lock_guard lock(mutex_);
  --parts_left_;
  changed_.notify_all();
}

void Caller::fail(std::exception_ptr failure) {
  const std::lock_guard lock(mutex_);
  if (!has_failed_.exchange(true)) failure_ = std::move(failure);
}

}  // namespace shardboost::api
