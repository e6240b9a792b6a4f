#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <string>

namespace shardboost {

// Told several times a second how far the work has come. It may throw, which cancels the work.
using Poll = std::function<void(double share_done, const std::string& status)>;

// The thread that has asked for work, and waits for it. Its callbacks run on it and not on the workers, so
// they see its thread-local state and its signals.
class Caller {
 public:
  Caller(std::size_t parts, Poll poll) : parts_left_(parts), poll_(std::move(poll)) {}

  // For the caller. Runs callbacks until every part is finished, or `abandoned` says that the workers are
  // gone. Then it rethrows the first failure, or else returns whether the work was finished.
  bool serve(const std::function<bool()>& abandoned);

  // The rest is for the workers. Once the work has failed, callbacks are skipped, and call() returns false.
  bool call(const std::function<void()>& callback);
  void finish_part();
  void fail(std::exception_ptr failure);
  // For a caller who is not to blame. Only the first failure counts.
  void fail_with_others();
  // Calls `status` only if the last one has been shown.
  void set_status(const std::function<std::string()>& status);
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
  Poll poll_;
  std::string status_;
  std::atomic<bool> wants_status_ = true;
  std::exception_ptr failure_;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace shardboost
