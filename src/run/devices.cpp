#include "run/devices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "core/params/wording.hpp"
#include "core/params/words.hpp"
#include "cpu/backend.hpp"
#include "dist/nccl_communicator.hpp"
#include "dist/thread_communicator.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

void require_gpu_on_every_rank(World& world, const GpuSurvey& survey) {
  fail_together(world, [&] {
    if (!survey.usable.empty()) return;
    const std::string where =
        world.size() > 1 ? fmt::format(" on rank {} ({})", world.rank(), host_name()) : "";
    throw InputError(fmt::format("no GPU{}: {}", where, fmt::join(survey.notes, "; ")));
  });
}

// Collective. How many ranks, this one included, take their memory from its GPU, or else from its host.
int ranks_on_device(World& world, const std::optional<Gpu>& gpu) {
  if (!gpu) return world.local_size();
  const std::vector<Bytes> uuids = world.allgather(std::as_bytes(std::span(gpu->uuid)));
  return static_cast<int>(std::ranges::count(uuids, uuids[world.rank()]));
}

void note_idle_gpus(const std::vector<GpuOffer>& offers, const std::vector<std::size_t>& taken, Log& log) {
  std::set<std::string> seen;
  std::set<std::string> used;
  for (std::size_t rank = 0; rank < offers.size(); ++rank) {
    seen.insert(offers[rank].begin(), offers[rank].end());
    used.insert(offers[rank][taken[rank]]);
  }
  if (used.size() == seen.size()) return;
  log.note(fmt::format(
      "using {} of {} GPUs, since a rank drives one; start on each host as many ranks as it has GPUs",
      used.size(), seen.size()));
}

// Collective. Null if sums are to pass through the host.
std::unique_ptr<DeviceCommunicator> connect_gpus(Group& group, const std::optional<Gpu>& gpu,
                                                 const DeviceSpec& spec, Log& log) {
  constexpr double kSecondsToConnect = 60;  // however short the timeout is
  if (spec.collectives == Collectives::host) return nullptr;
  std::string why_not = "the workers are not GPUs";
  if (gpu) {
    const NcclStart start{gpu->uuid, [ordinal = gpu->ordinal] { return make_warm_up_buffer(ordinal); },
                          std::max(spec.timeout_seconds, kSecondsToConnect)};
    if (auto peers = make_nccl_communicator(group, start, why_not)) return peers;
  }
  if (spec.collectives == Collectives::nccl) {
    throw InputError(fmt::format("NCCL was asked for, but {}; {} sums through the host instead", why_not,
                                 option_set_to("collectives", "auto")),
                     ErrorCode::bad_value, "collectives");
  }
  if (gpu) log.warn("sums over GPUs pass through the host, which is slower than NCCL: " + why_not);
  return nullptr;
}

}  // namespace

std::vector<std::size_t> divide_gpus(const std::vector<GpuOffer>& offers) {
  // Those with the least choice go first.
  std::vector<std::size_t> order(offers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t rank) { return offers[rank].size(); });

  std::map<std::pair<std::string, std::ptrdiff_t>, int> takers;
  std::vector<std::size_t> taken(offers.size());
  for (const std::size_t rank : order) {
    const GpuOffer& offer = offers[rank];
    const auto takers_of = [&](std::size_t index) -> int& {
      return takers[{offer[index], std::count(offer.data(), &offer[index], offer[index])}];
    };
    for (std::size_t index = 1; index < offer.size(); ++index) {
      if (takers_of(index) < takers_of(taken[rank])) taken[rank] = index;
    }
    ++takers_of(taken[rank]);
  }
  return taken;
}

std::optional<std::pair<int, int>> find_hidden_gpu(const std::vector<GpuPlacement>& placements) {
  for (int rank = 0; rank < std::ssize(placements); ++rank) {
    for (int other = 0; other < std::ssize(placements); ++other) {
      const GpuPlacement& theirs = placements[other];
      if (theirs.host != placements[rank].host || theirs.uuid.empty()) continue;
      if (std::ranges::count(placements[rank].visible, theirs.uuid) == 0) return std::pair(rank, other);
    }
  }
  return std::nullopt;
}

GpuSurvey survey_chosen(const DeviceChoice& choice) {
  GpuSurvey survey = survey_gpus();
  if (choice.ordinals.empty() || survey.usable.empty()) return survey;
  std::vector<Gpu> chosen;
  for (const int ordinal : choice.ordinals) {
    const auto gpu = std::ranges::find(survey.usable, ordinal, &Gpu::ordinal);
    if (gpu == survey.usable.end()) {
      survey.notes.push_back(fmt::format("there is no usable cuda:{} (the first is cuda:{})", ordinal,
                                         survey.usable.front().ordinal));
      return {{}, std::move(survey.notes)};
    }
    chosen.push_back(*gpu);
  }
  survey.usable = std::move(chosen);
  return survey;
}

int count_devices(const DeviceChoice& choice) {
  if (choice.kind == DeviceKind::cpu) return choice.cpu_workers;
  return std::max(static_cast<int>(survey_chosen(choice).usable.size()), 1);
}

std::optional<Gpu> choose_gpu(World& world, const DeviceChoice& choice, Log& log) {
  if (choice.kind == DeviceKind::cpu) return std::nullopt;

  const GpuSurvey survey = survey_chosen(choice);
  try {
    require_gpu_on_every_rank(world, survey);
  } catch (const InputError& lack) {
    if (choice.kind == DeviceKind::cuda) {
      throw InputError(fmt::format("cuda was asked for, but there is {}; use {} or auto", lack.what(),
                                   option_set_to("device", "cpu")));
    }
    log.note(fmt::format("using the CPU, as there is {}", lack.what()));
    return std::nullopt;
  }

  for (const std::string& line : survey.notes) log.note(line);
  GpuOffer mine;
  for (const Gpu& gpu : survey.usable) mine.push_back(gpu.uuid);
  std::vector<GpuOffer> offers;
  for (const std::string& text : gather_text(world, fmt::format("{}", fmt::join(mine, " ")))) {
    const std::vector<std::string_view> uuids = split(text);
    offers.emplace_back(uuids.begin(), uuids.end());
  }
  const std::vector<std::size_t> taken = divide_gpus(offers);
  if (!world.is_one_process()) note_idle_gpus(offers, taken, log);
  return survey.usable[taken[world.rank()]];
}

void OpenedBackend::abandon_after(const std::exception& failure) const {
  const bool is_on_all_ranks = dynamic_cast<const InputError*>(&failure) != nullptr ||
                               dynamic_cast<const OutOfDeviceMemory*>(&failure) != nullptr ||
                               dynamic_cast<const SharedFailure*>(&failure) != nullptr;
  if (peers != nullptr && !is_on_all_ranks) peers->abandon(failure.what());
}

OpenedBackend open_backend(const World& world, Group& group, const std::optional<Gpu>& gpu,
                           const DeviceSpec& spec, int threads, Log& log) {
  std::unique_ptr<DeviceCommunicator> peers;
  if (gpu) fail_together(group, [&] { select_gpu(gpu->ordinal); });
  if (group.size() > 1) peers = connect_gpus(group, gpu, spec, log);

  const char* over_host = group.size() == 1 ? "none" : world.is_one_process() ? "threads" : "mpi";
  OpenedBackend opened{nullptr, peers ? "nccl" : over_host, peers.get()};
  fail_together(group, [&] {
    opened.backend =
        gpu ? make_cuda_backend(group, gpu->ordinal, std::move(peers)) : make_cpu_backend(group, threads);
  });
  return opened;
}

WorkerContext::WorkerContext(World& world, const DeviceSpec& spec)
    : world_(&world), spec_(spec), threads_(take_cores(world, spec.threads)) {
  world.set_timeout(spec.timeout_seconds);
  StoredLog log;
  gpu_ = choose_gpu(world, spec.choice, log);
  sharers_ = ranks_on_device(world, gpu_);
  notes_ = log.take();
}

bool WorkerContext::keep_first_threads(int count) {
  fewer_threads_ = world_of_first_threads(*world_, count);
  if (!fewer_threads_) return false;
  world_ = fewer_threads_.get();
  world_->set_timeout(spec_.timeout_seconds);
  threads_ = take_cores(*world_, spec_.threads);
  sharers_ = ranks_on_device(*world_, gpu_);
  return true;
}

std::shared_ptr<DeviceGroup> WorkerContext::group_of(int shards) {
  if (group_ && group_->ranks->size() == shards) return group_;
  group_.reset();
  return group_ = std::make_shared<DeviceGroup>(DeviceGroup{world_->split(shards)});
}

Backend& WorkerContext::open(DeviceGroup& group, Log& log) const {
  if (!group.opened.backend) group.opened = open_backend(*world_, *group.ranks, gpu_, spec_, threads_, log);
  return *group.opened.backend;
}

void WorkerContext::abandon_after(const std::exception& failure) const {
  if (group_) group_->opened.abandon_after(failure);
}

std::size_t WorkerContext::budget_on(const Backend& backend, std::size_t budget_bytes) const {
  if (sharers_ == 1) return budget_bytes;
  const std::size_t share = share_of(backend.free_bytes()) + 1;  // never 0
  return budget_bytes == 0 ? share : std::min(budget_bytes, share);
}

}  // namespace shardboost
