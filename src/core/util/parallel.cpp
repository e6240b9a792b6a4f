#include "core/util/parallel.hpp"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "core/util/interruption.hpp"

// An OpenMP loop ends only when every thread of its team has turned up. Training runs thousands of short
// loops a second, so one busy core made it thirty times slower. Here a loop waits only for items that were
// begun.
namespace shardboost {
inline namespace threading {  // named, since TaskBoard is, and holds its types

thread_local int chosen_threads = 0;
thread_local bool inside_loop = false;

class Loop {
 public:
  Loop(std::size_t items, int threads, const std::function<void(std::size_t, int)>& work)
      : items_(items), threads_(threads), work_(&work), failed_item_(items) {}

  void take_part(int worker) noexcept {
    if (worker >= threads_) return;
    const bool was_inside = std::exchange(inside_loop, true);
    for (std::size_t item = next_++; item < items_; item = next_++) {
      try {
        Interruption::poll();
        (*work_)(item, worker);
      } catch (...) {
        const std::lock_guard lock(mutex_);
        if (item < failed_item_) failure_ = std::current_exception();
        failed_item_ = std::min(failed_item_, item);
        next_ = items_;  // every lower item has been begun
      }
    }
    inside_loop = was_inside;
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::size_t items_;
  int threads_;
  const std::function<void(std::size_t, int)>* work_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  std::size_t failed_item_;
  std::exception_ptr failure_;
};

// Spins, since waking a thread takes longer than many a loop, above all in a virtual machine. After a moment
// it lets others have the core. False if `condition` is still false when it gives up.
template <class Condition>
bool comes_soon(Condition condition) {
  constexpr std::chrono::microseconds kAlone{150};
  constexpr std::chrono::microseconds kInAll{2000};
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kInAll) return false;
    if (waited > kAlone) std::this_thread::yield();
  }
  return true;
}

constexpr std::size_t kCacheLineBytes = 64;

// Tells threads that wait for work to look for it.
class alignas(kCacheLineBytes) Announcer {
 public:
  void announce() {
    ++count_;
    count_.notify_all();
  }

  [[nodiscard]] int count() const { return count_; }

  void wait_for_more_than(int heard) const {
    if (!comes_soon([&] { return count_ != heard; })) count_.wait(heard);
  }

 private:
  std::atomic<int> count_ = 0;
};

// Where one thread offers its loops to others.
class alignas(kCacheLineBytes) OpenLoop {
 public:
  void run(Loop& loop, int worker, Announcer& announcer) {
    loop_ = &loop;
    announcer.announce();
    loop.take_part(worker);
    loop_ = nullptr;
    if (comes_soon([&] { return visitors_ == 0; })) return;
    for (int seen = visitors_; seen != 0; seen = visitors_) visitors_.wait(seen);
  }

  void help(int worker) {
    if (loop_ == nullptr) return;
    ++visitors_;
    if (Loop* loop = loop_) loop->take_part(worker);
    if (--visitors_ == 0) visitors_.notify_one();
  }

 private:
  std::atomic<Loop*> loop_ = nullptr;
  std::atomic<int> visitors_ = 0;  // helpers that may hold a pointer to the loop
};

// The helpers of one calling thread.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  ~ThreadPool() {
    dismissed_ = true;
    announcer_.announce();
  }

  void run(Loop& loop, int threads) {
    for (int worker = static_cast<int>(helpers_.size()) + 1; worker < threads; ++worker) {
      helpers_.emplace_back([this, worker] { help(worker); });
    }
    open_loop_.run(loop, 0, announcer_);
  }

 private:
  void help(int worker) {
    for (int heard = announcer_.count(); !dismissed_; heard = announcer_.count()) {
      open_loop_.help(worker);
      announcer_.wait_for_more_than(heard);
    }
  }

  OpenLoop open_loop_;
  Announcer announcer_;
  std::atomic<bool> dismissed_ = false;
  std::vector<std::jthread> helpers_;  // last, so that they are joined first
};

thread_local std::unique_ptr<ThreadPool> own_pool;

// The child of a fork has none of the helpers, so it can neither use their pool nor join them.
void forget_pool() { [[maybe_unused]] const ThreadPool* orphan = own_pool.release(); }

ThreadPool& thread_pool() {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, forget_pool);
  if (!own_pool) own_pool = std::make_unique<ThreadPool>();
  return *own_pool;
}

}  // namespace threading

// What the threads of one parallel_tasks() share.
class TaskBoard {
 public:
  TaskBoard(std::size_t tasks, int threads) : tasks_(tasks), unfinished_(tasks), open_loops_(threads) {}

  // Takes tasks while there are any, and then helps with the others' loops.
  void take_part(int worker, const std::function<void(std::size_t, const TaskThreads&)>& work) {
    for (std::size_t task = next_++; task < tasks_; task = next_++) {
      try {
        work(task, {this, static_cast<int>(open_loops_.size()), worker});
      } catch (...) {
        finish_task();
        throw;
      }
      finish_task();
    }
    for (int heard = announcer_.count(); unfinished_ != 0; heard = announcer_.count()) {
      for (std::size_t i = 1; i < open_loops_.size(); ++i)
        open_loops_[(worker + i) % open_loops_.size()].help(worker);
      announcer_.wait_for_more_than(heard);
    }
  }

  [[nodiscard]] int share() const {
    return static_cast<int>(divide_up<std::size_t>(open_loops_.size(), unfinished_));
  }

  void run(Loop& loop, int worker) { open_loops_[worker].run(loop, worker, announcer_); }

 private:
  void finish_task() {
    if (--unfinished_ == 0) announcer_.announce();
  }

  std::size_t tasks_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> unfinished_;
  std::vector<OpenLoop> open_loops_;  // by worker
  Announcer announcer_;
};

int TaskThreads::share() const { return board_ != nullptr ? board_->share() : threads_; }

void TaskThreads::share_out(std::size_t items, const std::function<void(std::size_t, int)>& work) const {
  if (board_ == nullptr) return parallel_for(items, threads_, work);
  Loop loop(items, threads_, work);
  board_->run(loop, worker_);
  loop.rethrow_failure();
}

void parallel_tasks(std::size_t tasks, int threads,
                    const std::function<void(std::size_t, const TaskThreads&)>& work) {
  if (tasks <= 1 || threads <= 1 || inside_loop) {
    for (std::size_t task = 0; task < tasks; ++task)
      work(task, {nullptr, inside_loop ? 1 : std::max(threads, 1), 0});
    return;
  }
  TaskBoard board(tasks, threads);
  parallel_for(threads, threads, [&](std::size_t, int worker) { board.take_part(worker, work); });
}

int allowed_cores() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

int default_threads() {
  if (chosen_threads == 0) chosen_threads = allowed_cores();
  return chosen_threads;
}

void set_default_threads(int threads) { chosen_threads = std::max(threads, 1); }

void parallel_for(std::size_t items, int threads, const std::function<void(std::size_t, int)>& work) {
  if (items <= 1 || threads <= 1 || inside_loop) {
    for (std::size_t item = 0; item < items; ++item) {
      Interruption::poll();
      work(item, 0);
    }
    return;
  }
  Loop loop(items, threads, work);
  thread_pool().run(loop, threads);
  loop.rethrow_failure();
}

}  // namespace shardboost
