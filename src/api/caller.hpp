#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>

namespace shardboost::api {

// Told several times a second what share of the work is done. It may throw, which cancels the work.
using Heartbeat = std::function<void(double share_done)>;

// The thread that has asked for work, and waits for it. Its callbacks run on it and not on the workers, so
// they see its thread-local state and its signals.
class Caller {
 public:
  Caller(std::size_t parts, Heartbeat heartbeat) : parts_left_(parts), heartbeat_(std::move(heartbeat)) {}

  // For the caller. Runs callbacks until every part is finished, or `abandoned` says that the workers are
  // gone. Then it rethrows the first failure, or else returns whether the work was finished.
  bool serve(const std::function<bool()>& abandoned);

  // The rest is for the workers. Once the work has failed, callbacks are skipped.
  void call(const std::function<void()>& callback);
  void finish_part();
  void fail(std::exception_ptr failure);
  [[nodiscard]] bool has_failed() const { return has_failed_; }

  std::atomic<double> share_done = 0;

 private:
  struct Call {
    const std::function<void()>* callback;
    bool done = false;
  };

  void attempt(const std::function<void()>& work);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Call*> calls_;
  std::size_t parts_left_;
  Heartbeat heartbeat_;
  std::exception_ptr failure_;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace shardboost::api
