#include "api/pool.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <stdexcept>
#include <utility>

#include "api/process.hpp"
#include "api/site.hpp"
#include "core/params/convert.hpp"
#include "shardboost/error.hpp"

namespace shardboost::api {
namespace {

// Below this many cells a device, summing histograms over GPUs costs more than it saves.
constexpr std::size_t kCellsWorthADevice = std::size_t{1} << 26;

// Rows that are on a GPU are trained on there.
DeviceChoice device_for(const PoolSpec& spec) {
  const DeviceChoice& asked = spec.switches.device;
  const int gpu = std::max(spec.training.features.gpu(), spec.validation.features.gpu());
  if (gpu < 0) return asked;
  const int other = std::min(spec.training.features.gpu(), spec.validation.features.gpu());
  if (asked.kind == DeviceKind::cpu || (other >= 0 && other != gpu) ||
      (!asked.ordinals.empty() && std::ranges::count(asked.ordinals, gpu) == 0)) {
    throw InputError(fmt::format(
        "rows are on cuda:{}, and training is asked of another device; move all rows there or to the host",
        gpu));
  }
  return {DeviceKind::cuda, {gpu}};
}

TeamSpec team_for(const PoolSpec& spec) {
  TeamSpec team{.device = device_for(spec),
                .threads = spec.switches.threads,
                .timeout_seconds = spec.timeout_seconds,
                .processes = launched_processes()};
  const int devices = devices_for(team.device);
  if (team.processes != nullptr) {
    const int ranks = team.processes->size();
    const bool spreads = spec.spreads_trials && !spec.local_rows;
    team.shards = spec.shards != 0 ? spec.shards : (spreads ? 1 : ranks);
    if (spreads ? ranks % team.shards == 0 : team.shards == ranks) return team;
    throw InputError(fmt::format("shards must be auto or {}the number of ranks, {}",
                                 spreads ? "a divisor of " : "", ranks));
  }
  if (spec.shards > devices)
    throw InputError(fmt::format("shards must be auto or at most the number of devices, {}", devices));
  const bool are_listed = team.device.kind == DeviceKind::cpu || !team.device.ordinals.empty();
  const std::size_t worthwhile = spec.training.size() * spec.schema.features.size() / kCellsWorthADevice;
  const int sharing =
      are_listed ? devices : static_cast<int>(std::clamp<std::size_t>(worthwhile, 1, devices));
  team.shards = spec.shards != 0 ? spec.shards : (spec.spreads_trials ? 1 : sharing);
  team.workers = spec.spreads_trials ? devices - devices % team.shards : team.shards;
  return team;
}

std::string text_of(std::span<const Trial> trials) {
  std::string text;
  for (const Trial& trial : trials) {
    for (const Setting& setting : settings_of(trial.request.params))
      text += fmt::format("{}={} ", setting.name, to_text(setting.value));
    text += fmt::format("{} {} {} {}\n", static_cast<int>(trial.request.rows), trial.request.keep_curve,
                        static_cast<bool>(trial.callbacks.after_round), trial.callbacks.wants_margins);
  }
  return text;
}

}  // namespace

void check_processes_agree(World& processes, const std::string& text, const std::string& what) {
  const std::vector<Bytes> all = processes.allgather(std::as_bytes(std::span(text)));
  const auto odd = std::ranges::find_if(all, [&](const Bytes& each) { return each != all.front(); });
  if (odd == all.end()) return;
  throw InputError(fmt::format("rank {} has other {} than rank 0; under mpirun every rank passes the same",
                               odd - all.begin(), what));
}

Pool::Pool(PoolSpec spec) : spec_(std::move(spec)), process_(getpid()) {
  spec_.training.check_lengths();
  spec_.validation.check_lengths();
  if (std::ranges::any_of(spec_.folds,
                          [&](const Fold& fold) { return fold.size() != spec_.training.size(); }))
    throw InputError("a fold needs a role for each training row");
  team();
}

Pool::~Pool() {
  if (getpid() != process_) {
    new (std::nothrow)
        std::shared_ptr(std::move(team_));  // its threads are the parent's, so it can never be ended
  } else if (team_ && team_->is_calling_back()) {
    team_->post([pool = this](Seat& seat) { seat.sites.erase(pool); });
  } else if (team_) {
    try {
      team_->run([&](Seat& seat, Caller&) { seat.sites.erase(this); });
    } catch (const std::exception&) {
      return;  // a broken team holds nothing
    }
  }
}

std::shared_ptr<Team> Pool::team() {
  if (getpid() != process_) {
    throw std::runtime_error(
        "this pool was opened before a fork, and only the parent can use it; open one in the child, or start "
        "processes by spawn or forkserver");
  }
  const std::lock_guard lock(mutex_);
  if (team_ && team_->is_calling_back())
    throw InputError("a callback cannot use the pool that is waiting for it; use it afterwards");
  if (team_ && !team_->is_broken()) return team_;
  const std::shared_ptr<Team> team = lease_team(team_for(spec_));
  if (team->is_calling_back()) throw InputError("under mpirun a callback cannot train; do it afterwards");
  team->run([&](Seat& seat, Caller&) { seat.sites[this] = std::make_shared<Site>(seat, spec_); });
  queue_ = std::make_shared<TrialQueue>();
  return team_ = team;
}

void Pool::on_sites(const std::function<void(Site&, Caller&)>& work, Heartbeat heartbeat) {
  team()->run([&](Seat& seat, Caller& caller) { work(*seat.sites.at(this), caller); }, std::move(heartbeat));
}

std::vector<Outcome> Pool::evaluate(std::span<const Trial> trials, Heartbeat heartbeat) {
  const std::shared_ptr<Team> workers = team();
  std::vector<Outcome> outcomes(trials.size());
  const auto caller = std::make_shared<Caller>(trials.size(), std::move(heartbeat));
  if (World* processes = workers->spec().processes) {
    // Ranks must see the same trials waiting, so each call has a queue of its own.
    workers->run([&](Seat&, Caller&) { check_processes_agree(*processes, text_of(trials), "parameters"); });
    const auto queue = std::make_shared<TrialQueue>();
    queue->add(trials, outcomes, caller);
    workers->post([this, queue](Seat& seat) { queue->drain(*seat.sites.at(this)); });
  } else {
    const std::lock_guard lock(mutex_);
    if (workers == team_) queue_->add(trials, outcomes, caller);  // else it is broken, which waiting reports
    workers->post([this, queue = queue_](Seat& seat) { queue->drain(*seat.sites.at(this)); });
  }
  workers->wait_for(*caller);
  return outcomes;
}

PoolStatus Pool::status() {
  PoolStatus status;
  on_sites([&](Site& site, Caller&) {
    const Seat& seat = site.seat();
    if (!seat.is_first_here()) return;
    status = {seat.gpu ? fmt::format("cuda:{}", seat.gpu->ordinal) : "cpu",
              seat.world.size(),
              seat.group->size(),
              site.plans_made(),
              {},
              seat.notes};
    if (site.trainer() != nullptr) status.memory = site.trainer()->memory();
  });
  return status;
}

std::vector<Fold> Pool::folds() {
  std::vector<Fold> folds;
  on_sites([&](Site& site, Caller&) {
    std::vector<Fold> gathered = site.gather_folds();
    if (site.seat().is_first_here()) folds = std::move(gathered);
  });
  return folds;
}

}  // namespace shardboost::api
