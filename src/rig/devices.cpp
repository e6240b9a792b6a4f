#include "rig/devices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/params/wording.hpp"
#include "core/params/words.hpp"
#include "cpu/backend.hpp"
#include "dist/nccl_communicator.hpp"
#include "rig/gpu_division.hpp"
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

void note_idle_gpus(const std::vector<GpuOffer>& offers, const std::vector<std::size_t>& taken,
                    const Tell& note) {
  std::set<std::string> seen;
  std::set<std::string> used;
  for (std::size_t rank = 0; rank < offers.size(); ++rank) {
    seen.insert(offers[rank].begin(), offers[rank].end());
    used.insert(offers[rank][taken[rank]]);
  }
  if (used.size() == seen.size()) return;
  note(fmt::format(
      "using {} of {} GPUs, since a rank drives one; start on each host as many ranks as it has GPUs",
      used.size(), seen.size()));
}

}  // namespace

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

std::optional<Gpu> choose_gpu(World& world, const DeviceChoice& choice, const Tell& note) {
  if (choice.kind == DeviceKind::cpu) return std::nullopt;

  const GpuSurvey survey = survey_chosen(choice);
  try {
    require_gpu_on_every_rank(world, survey);
  } catch (const InputError& lack) {
    if (choice.kind == DeviceKind::cuda) {
      throw InputError(fmt::format("cuda was asked for, but there is {}; use {} or auto", lack.what(),
                                   option_set_to("device", "cpu")));
    }
    note(fmt::format("using the CPU, as there is {}", lack.what()));
    return std::nullopt;
  }

  for (const std::string& line : survey.notes) note(line);
  GpuOffer mine;
  for (const Gpu& gpu : survey.usable) mine.push_back(gpu.uuid);
  std::vector<GpuOffer> offers;
  for (const std::string& text : gather_text(world, fmt::format("{}", fmt::join(mine, " ")))) {
    const std::vector<std::string_view> uuids = split(text);
    offers.emplace_back(uuids.begin(), uuids.end());
  }
  const std::vector<std::size_t> taken = divide_gpus(offers);
  if (!world.is_one_process()) note_idle_gpus(offers, taken, note);
  return survey.usable[taken[world.rank()]];
}

int ranks_on_device(World& world, const std::optional<Gpu>& gpu) {
  if (!gpu) return world.local_size();
  const std::vector<Bytes> uuids = world.allgather(std::as_bytes(std::span(gpu->uuid)));
  return static_cast<int>(std::ranges::count(uuids, uuids[world.rank()]));
}

std::size_t budget_among(int ranks, const Backend& backend, std::size_t budget_bytes) {
  if (ranks == 1) return budget_bytes;
  const std::size_t share = backend.free_bytes() / ranks + 1;  // never 0
  return budget_bytes == 0 ? share : std::min(budget_bytes, share);
}

OpenedBackend open_backend(const World& world, Group& group, const std::optional<Gpu>& gpu, int threads,
                           const Tell& warn) {
  const std::string over_host = group.size() == 1 ? "none" : world.is_one_process() ? "threads" : "mpi";
  if (!gpu) return {make_cpu_backend(group, threads), over_host};

  fail_together(group, [&] { select_gpu(gpu->ordinal); });
  std::unique_ptr<DeviceCommunicator> peers;
  if (group.size() > 1) {
    std::string why_not;
    peers = make_nccl_communicator(group, gpu->uuid, why_not);
    if (!peers) warn("sums over GPUs pass through the host, which is slower than NCCL: " + why_not);
  }
  std::string collectives = peers ? "nccl" : over_host;
  return {make_cuda_backend(group, gpu->ordinal, std::move(peers)), std::move(collectives)};
}

}  // namespace shardboost
