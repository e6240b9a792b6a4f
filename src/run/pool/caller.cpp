#include "run/pool/caller.hpp"

#include <cxxabi.h>

#include <chrono>
#include <stdexcept>
#include <utility>

namespace shardboost {

bool Caller::serve(const std::function<bool()>& abandoned) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kBetweenPolls{50};
  Clock::time_point next_poll = Clock::now() + kBetweenPolls;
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
    changed_.wait_until(lock, next_poll, [&] { return parts_left_ == 0 || !calls_.empty(); });
    if (Clock::now() < next_poll) continue;
    const std::string status = status_;
    wants_status_ = true;
    lock.unlock();
    if (poll_) attempt([&] { poll_(share_done, status); });
    next_poll = Clock::now() + kBetweenPolls;
    lock.lock();
  }
  // A worker may be the last to hold this object, and must not be the one to release what is the caller's.
  poll_ = nullptr;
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

bool Caller::call(const std::function<void()>& callback) {
  Call call{&callback};
  std::unique_lock lock(mutex_);
  calls_.push_back(&call);
  changed_.notify_all();
  changed_.wait(lock, [&] { return call.done; });
  return !has_failed_;
}

void Caller::set_status(const std::function<std::string()>& status) {
  if (!wants_status_.exchange(false)) return;
  const std::lock_guard lock(mutex_);
  status_ = status();
}

void Caller::fail_with_others() {
  fail(std::make_exception_ptr(std::runtime_error("another rank failed or was interrupted")));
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

}  // namespace shardboost
