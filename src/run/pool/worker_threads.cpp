#include "run/pool/worker_threads.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

#include "dist/thread_communicator.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// The sets of threads that this thread waits for, from the outermost call to the innermost.
thread_local std::vector<const WorkerThreads*> awaited_workers;

class Awaiting {
 public:
  explicit Awaiting(const WorkerThreads& threads) { awaited_workers.push_back(&threads); }
  Awaiting(const Awaiting&) = delete;
  Awaiting& operator=(const Awaiting&) = delete;
  ~Awaiting() { awaited_workers.pop_back(); }
};

}  // namespace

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

WorkerThreads::WorkerThreads(ThreadsSpec spec) : spec_(std::move(spec)), queues_(spec_.workers) {
  thread_ = std::jthread([this] {
    try {
      if (spec_.processes != nullptr) {
        work(*spec_.processes);
      } else {
        run_on_threads(spec_.workers, [this](World& world) { work(world); });
      }
      failure_ = std::make_exception_ptr(std::runtime_error("the devices have been closed"));
    } catch (...) {
      failure_ = std::current_exception();
    }
    is_broken_ = true;
  });
}

WorkerThreads::~WorkerThreads() { end(); }

void WorkerThreads::end() {
  dismiss();
  if (thread_.joinable()) thread_.join();
}

void WorkerThreads::dismiss() {
  const std::lock_guard lock(mutex_);
  is_ending_ = true;
  changed_.notify_all();
}

void WorkerThreads::work(World& world) {
  try {
    Worker worker{{world, spec_.devices}};
    while (const Task task = next_task(world.is_one_process() ? world.rank() : 0)) {
      try {
        task(worker);
      } catch (const std::exception& failure) {
        worker.context.abandon_after(failure);
        throw;
      }
    }
  } catch (...) {
    dismiss();  // the other workers may be idle
    throw;
  }
}

WorkerThreads::Task WorkerThreads::next_task(std::size_t worker) {
  std::unique_lock lock(mutex_);
  std::deque<Task>& queue = queues_[worker];
  changed_.wait(lock, [&] { return is_ending_ || !queue.empty(); });
  if (is_ending_) return {};
  Task task = std::move(queue.front());
  queue.pop_front();
  return task;
}

void WorkerThreads::post(const Task& task) {
  const std::lock_guard lock(mutex_);
  for (std::deque<Task>& queue : queues_) queue.push_back(task);
  changed_.notify_all();
}

bool WorkerThreads::is_calling_back() const { return std::ranges::count(awaited_workers, this) != 0; }

void WorkerThreads::wait_for(Caller& caller) const {
  const Awaiting awaiting(*this);
  if (!caller.serve([&] { return is_broken(); })) std::rethrow_exception(failure_);
}

void WorkerThreads::run(const std::function<void(Worker&, Caller&)>& task, Poll poll) {
  const auto caller = std::make_shared<Caller>(spec_.workers, std::move(poll));
  post([&task, caller](Worker& worker) {
    try {
      task(worker, *caller);
    } catch (const InputError&) {
      caller->fail(std::current_exception());
    }
    caller->finish_part();
  });
  wait_for(*caller);
}

}  // namespace shardboost
