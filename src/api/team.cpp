#include "api/team.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "api/site.hpp"
#include "core/util/parallel.hpp"
#include "dist/thread_communicator.hpp"
#include "rig/cores.hpp"
#include "rig/devices.hpp"
#include "shardboost/error.hpp"

namespace shardboost::api {
namespace {

// The teams that this thread waits for, from the outermost call to the innermost.
thread_local std::vector<const Team*> awaited_teams;

class Awaiting {
 public:
  explicit Awaiting(const Team& team) { awaited_teams.push_back(&team); }
  Awaiting(const Awaiting&) = delete;
  Awaiting& operator=(const Awaiting&) = delete;
  ~Awaiting() { awaited_teams.pop_back(); }
};

void take_seat(Seat& seat, const TeamSpec& spec) {
  const Tell note = [&](const std::string& line) { seat.notes.push_back(line); };
  const int share = share_of_cores(seat.world);
  const int threads = spec.threads != 0 ? spec.threads : share;
  set_default_threads(threads);
  seat.world.set_timeout(spec.timeout_seconds);
  seat.group = seat.world.split(spec.shards);
  seat.gpu = choose_gpu(seat.world, spec.device, note);
  seat.sharers = ranks_on_device(seat.world, seat.gpu);
  seat.threads = threads;
}

}  // namespace

void Seat::open_device() {
  if (backend) return;
  const Tell note = [&](const std::string& line) { notes.push_back(line); };
  backend = open_backend(world, *group, gpu, threads, note).backend;
}

Team::Team(TeamSpec spec) : spec_(std::move(spec)), queues_(spec_.workers) {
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

Team::~Team() { end(); }

void Team::end() {
  dismiss();
  if (thread_.joinable()) thread_.join();
}

void Team::dismiss() {
  const std::lock_guard lock(mutex_);
  is_ending_ = true;
  changed_.notify_all();
}

void Team::work(World& world) {
  Seat seat{world, spec_.timeout_seconds};
  try {
    take_seat(seat, spec_);
    while (const Task task = next_task(world.is_one_process() ? world.rank() : 0)) task(seat);
  } catch (...) {
    dismiss();  // the other workers may be idle
    throw;
  }
}

Team::Task Team::next_task(std::size_t worker) {
  std::unique_lock lock(mutex_);
  std::deque<Task>& queue = queues_[worker];
  changed_.wait(lock, [&] { return is_ending_ || !queue.empty(); });
  if (is_ending_) return {};
  Task task = std::move(queue.front());
  queue.pop_front();
  return task;
}

void Team::post(const Task& task) {
  const std::lock_guard lock(mutex_);
  for (std::deque<Task>& queue : queues_) queue.push_back(task);
  changed_.notify_all();
}

bool Team::is_calling_back() const { return std::ranges::count(awaited_teams, this) != 0; }

void Team::wait_for(Caller& caller) const {
  const Awaiting awaiting(*this);
  if (!caller.serve([&] { return is_broken(); })) std::rethrow_exception(failure_);
}

void Team::run(const std::function<void(Seat&, Caller&)>& task, Heartbeat heartbeat) {
  const auto caller = std::make_shared<Caller>(spec_.workers, std::move(heartbeat));
  post([&task, caller](Seat& seat) {
    try {
      task(seat, *caller);
    } catch (const InputError&) {
      caller->fail(std::current_exception());
    }
    caller->finish_part();
  });
  wait_for(*caller);
}

}  // namespace shardboost::api
