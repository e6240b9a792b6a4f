#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "run/runner.hpp"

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

struct ThreadsSpec {
  DeviceSpec devices{};
  int workers = 1;             // threads of this process, each with a device
  World* processes = nullptr;  // if set, this process is one rank of these, with one worker

  bool operator==(const ThreadsSpec&) const = default;
};

// What one thread holds.
struct Worker {
  WorkerContext context;
  std::map<const void*, Runner> runners{};  // by pool
};

// Whether this rank speaks for some of the ranks, or for all, to the callers in its process.
inline bool answers_for(const Communicator& ranks, const Runner& runner) {
  return !runner.world().is_one_process() || ranks.rank() == 0;
}
inline bool answers_for_all(const World& world) { return !world.is_one_process() || world.rank() == 0; }

// Threads that keep their devices open between calls. They, and never the caller's thread, select a GPU.
class WorkerThreads {
 public:
  using Task = std::function<void(Worker&)>;

  explicit WorkerThreads(ThreadsSpec spec);
  WorkerThreads(const WorkerThreads&) = delete;
  WorkerThreads& operator=(const WorkerThreads&) = delete;
  ~WorkerThreads();

  [[nodiscard]] const ThreadsSpec& spec() const { return spec_; }
  // After any exception from a task the workers are gone, and so is all that they held.
  [[nodiscard]] bool is_broken() const { return is_broken_; }
  // Whether the calling thread is in a callback of these threads', and so must not wait for it.
  [[nodiscard]] bool is_calling_back() const;

  // Waits for the tasks that have begun, and leaves them broken.
  void end();

  // Every worker runs the tasks in the order in which they were posted.
  void post(const Task& task);
  // Throws the caller's failure, or else what broke the threads.
  void wait_for(Caller& caller) const;
  // Posts and waits. An InputError, which a group's ranks throw alike, is rethrown and breaks nothing.
  void run(const std::function<void(Worker&, Caller&)>& task, Poll poll = {});

 private:
  void dismiss();
  void work(World& world);
  Task next_task(std::size_t worker);

  ThreadsSpec spec_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::deque<Task>> queues_;  // by worker
  bool is_ending_ = false;
  std::exception_ptr failure_;
  std::atomic<bool> is_broken_ = false;
  std::jthread thread_;  // last, so that it is joined first
};

}  // namespace shardboost
