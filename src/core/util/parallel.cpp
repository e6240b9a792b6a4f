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

// An OpenMP loop ends only when every thread of its team has turned up. Training runs thousands of short
// loops a second, so one busy core made it thirty times slower. Here a loop waits only for items that were
// begun.
namespace shardboost {
namespace {

thread_local int chosen_threads = 0;
thread_local bool inside_loop = false;

class Loop {
 public:
  Loop(std::size_t items, int threads, const std::function<void(std::size_t, int)>& work)
      : items_(items), threads_(threads), work_(&work), failed_item_(items) {}

  void take_part(int worker) noexcept {
    if (worker >= threads_) return;
    inside_loop = true;
    for (std::size_t item = next_++; item < items_; item = next_++) {
      try {
        (*work_)(item, worker);
      } catch (...) {
        const std::lock_guard lock(mutex_);
        if (item < failed_item_) failure_ = std::current_exception();
        failed_item_ = std::min(failed_item_, item);
        next_ = items_;  // every lower item has been begun
      }
    }
    inside_loop = false;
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

// Spins for about the time that sleeping and waking would take. False if `condition` is still false then.
template <class Condition>
bool comes_soon(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(150);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

// The helpers of one calling thread.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  ~ThreadPool() {
    dismissed_ = true;
    announce();
  }

  void run(Loop& loop, int threads) {
    for (int worker = static_cast<int>(helpers_.size()) + 1; worker < threads; ++worker) {
      helpers_.emplace_back([this, worker] { help(worker); });
    }
    open_loop_ = &loop;
    announce();
    loop.take_part(0);
    open_loop_ = nullptr;
    if (comes_soon([&] { return visitors_ == 0; })) return;
    for (int seen = visitors_; seen != 0; seen = visitors_) visitors_.wait(seen);
  }

 private:
  void announce() {
    ++announcements_;
    announcements_.notify_all();
  }

  void help(int worker) {
    for (int heard = 0; !dismissed_;) {
      if (!comes_soon([&] { return announcements_ != heard; })) announcements_.wait(heard);
      heard = announcements_;
      ++visitors_;
      if (Loop* loop = open_loop_) loop->take_part(worker);
      if (--visitors_ == 0) visitors_.notify_one();
    }
  }

  std::atomic<Loop*> open_loop_ = nullptr;
  std::atomic<int> announcements_ = 0;
  std::atomic<int> visitors_ = 0;  // helpers that may hold a pointer to the loop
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

}  // namespace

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
    for (std::size_t item = 0; item < items; ++item) work(item, 0);
    return;
  }
  Loop loop(items, threads, work);
  thread_pool().run(loop, threads);
  loop.rethrow_failure();
}

}  // namespace shardboost
