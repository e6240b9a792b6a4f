#include "run/pool/worker_threads.hpp"

#include <algorithm>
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
    while (const Task task = next_task(world.is_one_process() ? world.rank() : 0)) task(worker);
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
