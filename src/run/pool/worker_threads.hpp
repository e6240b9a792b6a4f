#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "run/pool/caller.hpp"
#include "run/runner.hpp"

namespace shardboost {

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

// Whether this rank speaks for its group, or for all groups, to the callers in its process.
inline bool answers_for_group(const Runner& runner) {
  return !runner.world().is_one_process() || runner.group().rank() == 0;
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
