#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <string>

#include "core/util/parallel.hpp"
#include "dist/launcher.hpp"
#include "run/devices.hpp"

namespace shardboost {
namespace {

struct Affinity {
  std::array<char, HOST_NAME_MAX + 1> host{};
  cpu_set_t cores{};
};

bool share_cores(const Affinity& a, const Affinity& b) {
  cpu_set_t common;
  CPU_AND(&common, &a.cores, &b.cores);
  return a.host == b.host && CPU_COUNT(&common) > 0;
}

// Threads beyond a cgroup's quota only spend it on waiting for each other.
int cores_in_quota() {
  std::ifstream file("/sys/fs/cgroup/cpu.max");  // "200000 100000", or "max 100000" without a quota
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(file >> quota >> period) || period <= 0) return INT_MAX;
  return static_cast<int>((quota + period - 1) / period);
}

// Job scripts and joblib limit every library's threads through OpenMP's variable.
int threads_in_environment() {
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const int threads = setting != nullptr ? std::atoi(setting) : 0;
  return threads > 0 ? threads : INT_MAX;
}

int core_of(int processor) {
  int first_sibling = processor;
  std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", processor)) >>
      first_sibling;
  return first_sibling;
}

// The hardware threads of a core count as one.
bool is_on_one_core(pid_t process) {
  cpu_set_t allowed{};
  if (sched_getaffinity(process, sizeof allowed, &allowed) != 0) return false;
  int only = -1;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (!CPU_ISSET(processor, &allowed)) continue;
    if (only >= 0 && core_of(processor) != only) return false;
    only = core_of(processor);
  }
  return true;
}

}  // namespace

std::optional<std::string> binding_warning(World& world) {
  const std::optional<Launcher> launcher = find_launcher();
  const bool was_bound =
      std::getenv("OMPI_MCA_orte_bound_at_launch") != nullptr || !is_on_one_core(getppid());
  const bool is_bound = launcher && was_bound && is_on_one_core(0);
  const std::int64_t bound = reduce_over_ranks(world, is_bound ? 1 : 0, Reduction::sum);
  if (bound == 0 || !launcher) return std::nullopt;
  return fmt::format(
      "{} has bound {} of {} ranks to one core each, which slows reading and training; give it {}",
      launcher->name, bound, world.size(), launcher->name == "srun" ? "--cpus-per-task N" : "--bind-to none");
}

int share_of_cores(World& world) {
  Affinity mine;
  gethostname(mine.host.data(), mine.host.size() - 1);
  sched_getaffinity(0, sizeof mine.cores, &mine.cores);
  const std::vector<Affinity> affinities = concatenate_over_ranks(world, std::span<const Affinity>(&mine, 1));
  const auto sharers =
      std::ranges::count_if(affinities, [&](const Affinity& other) { return share_cores(mine, other); });

  const int share = allowed_cores() / std::max(static_cast<int>(sharers), 1);
  return std::max(1, std::min({share, threads_in_environment(), cores_in_quota() / world.local_size()}));
}

int take_cores(World& world, int threads) {
  const int share = share_of_cores(world);
  set_default_threads(threads != 0 ? threads : share);
  return threads != 0 ? threads : share;
}

}  // namespace shardboost
