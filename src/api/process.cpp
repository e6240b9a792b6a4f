#include "api/process.hpp"

#include <pthread.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/util/parallel.hpp"
#include "dist/thread_communicator.hpp"
#include "rig/cores.hpp"
#include "rig/devices.hpp"

namespace shardboost::api {
namespace {

constexpr std::size_t kMostIdleTeams = 4;

struct Process {
  std::mutex mutex;
  std::unique_ptr<World> world;
  bool has_left_world = false;
  bool parent_had_ranks = false;
  bool has_started_cuda = false;
  bool parent_started_cuda = false;
  std::vector<std::pair<std::vector<int>, int>> gpu_counts;  // by the ordinals asked for
  std::list<std::unique_ptr<Team>> idle_teams;               // the most recently used first
  // Under mpirun opening a team is collective, so whether one is free must not decide on it: they are shared.
  std::vector<std::shared_ptr<Team>> shared_teams;
  std::vector<std::weak_ptr<Team>> teams_in_world;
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

void give_back(Team* returned) {
  std::unique_ptr<Team> team(returned);  // if it is to end, then outside the lock
  if (team->is_broken()) return;
  Process& process = this_process();
  const std::lock_guard lock(process.mutex);
  process.idle_teams.push_front(std::move(team));
  if (process.idle_teams.size() <= kMostIdleTeams) return;
  team = std::move(process.idle_teams.back());
  process.idle_teams.pop_back();
}

std::shared_ptr<Team> share_team(Process& process, const TeamSpec& spec) {
  for (const std::shared_ptr<Team>& team : process.shared_teams) {
    if (team->spec() == spec && !team->is_broken()) return team;
  }
  process.teams_in_world.push_back(process.shared_teams.emplace_back(std::make_shared<Team>(spec)));
  return process.shared_teams.back();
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
  release_idle_teams();
  const std::lock_guard lock(process.mutex);
  if (!process.world || process.world->size() == 1) return;
  if (failed) process.world->abort(1);
  for (const std::weak_ptr<Team>& each : process.teams_in_world) {
    if (const std::shared_ptr<Team> team = each.lock()) team->end();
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

void limit_threads(int threads) {
  static const int share = share_of_cores(*make_lone_world());
  set_default_threads(threads != 0 ? threads : share);
}

std::shared_ptr<Team> lease_team(const TeamSpec& spec) {
  count_gpus(spec.device);
  Process& process = this_process();
  std::unique_ptr<Team> team;
  {
    const std::lock_guard lock(process.mutex);
    if (spec.processes != nullptr) return share_team(process, spec);
    const auto idle = std::ranges::find(process.idle_teams, spec, &Team::spec);
    if (idle != process.idle_teams.end()) {
      team = std::move(*idle);
      process.idle_teams.erase(idle);
    }
  }
  if (!team) team = std::make_unique<Team>(spec);
  return {team.release(), give_back};
}

void release_idle_teams() {
  Process& process = this_process();
  std::list<std::unique_ptr<Team>> idle;
  std::vector<std::shared_ptr<Team>> shared;
  const std::lock_guard lock(process.mutex);
  idle.swap(process.idle_teams);
  shared.swap(process.shared_teams);
}

}  // namespace shardboost::api
