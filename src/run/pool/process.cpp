#include "run/pool/process.hpp"

#include <pthread.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/util/parallel.hpp"
#include "dist/thread_communicator.hpp"
#include "run/devices.hpp"

namespace shardboost {
namespace {

thread_local bool has_thread_limit = false;

constexpr std::size_t kMostIdleSets = 4;

struct Process {
  std::mutex mutex;
  std::unique_ptr<World> world;
  bool has_left_world = false;
  bool parent_had_ranks = false;
  bool has_started_cuda = false;
  bool parent_started_cuda = false;
  std::vector<std::pair<std::vector<int>, int>> gpu_counts;  // by the ordinals asked for
  std::list<std::unique_ptr<WorkerThreads>> idle_workers;    // the most recently used first
  // Under mpirun opening a set is collective, so whether one is free must not decide on it: they are shared.
  std::vector<std::shared_ptr<WorkerThreads>> shared_workers;
  std::vector<std::weak_ptr<WorkerThreads>> workers_in_world;
};

// Never destroyed: a child has none of its parent's threads to join, and at exit CUDA may be gone already.
Process* current_process = nullptr;

void start_afresh() {
  const Process& parent = *current_process;
  current_process = new Process;
  current_process->parent_started_cuda = parent.has_started_cuda || parent.parent_started_cuda;
  current_process->parent_had_ranks = parent.parent_had_ranks || (parent.world && parent.world->size() > 1);
}

Process& this_process() {
  [[maybe_unused]] static const int registered = [] {
    current_process = new Process;
    return pthread_atfork(nullptr, nullptr, start_afresh);
  }();
  return *current_process;
}

int count_gpus(const DeviceChoice& choice) {
  if (choice.kind == DeviceKind::cpu) return 0;
  Process& process = this_process();
  const std::lock_guard lock(process.mutex);
  if (process.parent_started_cuda) {
    throw std::runtime_error(
        "CUDA cannot be used after a fork, since the parent process had started it; start processes by spawn "
        "or forkserver, as joblib does, or give device=\"cpu\"");
  }
  for (const auto& [ordinals, count] : process.gpu_counts) {
    if (ordinals == choice.ordinals) return count;
  }
  const auto count = static_cast<int>(survey_chosen(choice).usable.size());
  process.gpu_counts.emplace_back(choice.ordinals, count);
  process.has_started_cuda = process.has_started_cuda || count > 0;
  return count;
}

void give_back(WorkerThreads* returned) {
  std::unique_ptr<WorkerThreads> threads(returned);  // if it is to end, then outside the lock
  if (threads->is_broken()) return;
  Process& process = this_process();
  const std::lock_guard lock(process.mutex);
  process.idle_workers.push_front(std::move(threads));
  if (process.idle_workers.size() <= kMostIdleSets) return;
  threads = std::move(process.idle_workers.back());
  process.idle_workers.pop_back();
}

std::shared_ptr<WorkerThreads> share_workers(Process& process, const ThreadsSpec& spec) {
  for (const std::shared_ptr<WorkerThreads>& threads : process.shared_workers) {
    if (threads->spec() == spec && !threads->is_broken()) return threads;
  }
  process.workers_in_world.push_back(
      process.shared_workers.emplace_back(std::make_shared<WorkerThreads>(spec)));
  return process.shared_workers.back();
}

}  // namespace

World* launched_processes() {
  Process& process = this_process();
  const std::lock_guard lock(process.mutex);
  if (process.parent_had_ranks) return nullptr;
  if (process.has_left_world) throw std::runtime_error("this process has left the other ranks");
  if (!process.world) process.world = join_world();
  return process.world->size() > 1 ? process.world.get() : nullptr;
}

void leave_processes(bool failed) {
  Process& process = this_process();
  release_idle_workers();
  const std::lock_guard lock(process.mutex);
  if (!process.world || process.world->size() == 1) return;
  if (failed) process.world->abort(1);
  for (const std::weak_ptr<WorkerThreads>& each : process.workers_in_world) {
    if (const std::shared_ptr<WorkerThreads> threads = each.lock()) threads->end();
  }
  process.world.reset();
  process.has_left_world = true;
}

int devices_for(const DeviceChoice& choice) {
  return choice.kind == DeviceKind::cpu ? choice.cpu_workers : std::max(count_gpus(choice), 1);
}

bool has_gpu_for(const DeviceChoice& choice) {
  return !this_process().parent_started_cuda && count_gpus(choice) > 0;
}

void keep_thread_limit() {
  if (!has_thread_limit) limit_threads(0);
}

void limit_threads(int threads) {
  static const int share = share_of_cores(*make_lone_world());
  set_default_threads(threads != 0 ? threads : share);
  has_thread_limit = true;
}

std::shared_ptr<WorkerThreads> lease_workers(const ThreadsSpec& spec) {
  count_gpus(spec.devices.choice);
  Process& process = this_process();
  std::unique_ptr<WorkerThreads> threads;
  {
    const std::lock_guard lock(process.mutex);
    if (spec.processes != nullptr) return share_workers(process, spec);
    const auto idle = std::ranges::find(process.idle_workers, spec, &WorkerThreads::spec);
    if (idle != process.idle_workers.end()) {
      threads = std::move(*idle);
      process.idle_workers.erase(idle);
    }
  }
  if (!threads) threads = std::make_unique<WorkerThreads>(spec);
  return {threads.release(), give_back};
}

void release_idle_workers() {
  Process& process = this_process();
  std::list<std::unique_ptr<WorkerThreads>> idle;
  std::vector<std::shared_ptr<WorkerThreads>> shared;
  const std::lock_guard lock(process.mutex);
  idle.swap(process.idle_workers);
  shared.swap(process.shared_workers);
}

}  // namespace shardboost
