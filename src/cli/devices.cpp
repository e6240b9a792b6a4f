#include "cli/devices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cpu/backend.hpp"
#include "dist/nccl_communicator.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// The usable GPUs among those asked for. None if one that was named is not usable.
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

void require_gpu_on_every_rank(World& world, const GpuSurvey& survey) {
  fail_together(world, [&] {
    if (!survey.usable.empty()) return;
    const std::string where = world.size() > 1 ? fmt::format(" on rank {}", world.rank()) : "";
    throw InputError(fmt::format("no GPU{}: {}", where, fmt::join(survey.notes, "; ")));
  });
}

}  // namespace

int count_devices(const DeviceChoice& choice) {
  if (choice.kind == DeviceKind::cpu) return choice.cpu_workers;
  return std::max(static_cast<int>(survey_chosen(choice).usable.size()), 1);
}

std::optional<Gpu> choose_gpu(const Invocation& invocation) {
  const DeviceChoice& choice = invocation.switches.device;
  if (choice.kind == DeviceKind::cpu) return std::nullopt;

  World& world = invocation.world;
  const GpuSurvey survey = survey_chosen(choice);
  try {
    require_gpu_on_every_rank(world, survey);
  } catch (const InputError& lack) {
    if (choice.kind == DeviceKind::cuda) {
      throw InputError(
          fmt::format("cuda was asked for, but there is {}; use --device cpu or auto", lack.what()));
    }
    invocation.console.note(fmt::format("using the CPU, as there is {}", lack.what()));
    return std::nullopt;
  }

  for (const std::string& note : survey.notes) invocation.console.note(note);
  const auto gpus = static_cast<int>(survey.usable.size());
  const Gpu& gpu = survey.usable[world.local_rank() % gpus];
  if (gpus > world.local_size() && !world.is_one_process()) {
    invocation.console.note(fmt::format(
        "using {} of this host's {} GPUs, one per rank; start {} ranks on it with mpirun to use all",
        world.local_size(), gpus, gpus));
  }
  return gpu;
}

int ranks_on_device(World& world, const std::optional<Gpu>& gpu) {
  if (!gpu) return world.local_size();
  const std::vector<Bytes> uuids = world.allgather(std::as_bytes(std::span(gpu->uuid)));
  return static_cast<int>(std::ranges::count(uuids, uuids[world.rank()]));
}

OpenedBackend open_backend(const Invocation& invocation, Communicator& group, const std::optional<Gpu>& gpu) {
  const std::string over_host = group.size() == 1                   ? "none"
                                : invocation.world.is_one_process() ? "threads"
                                                                    : "mpi";
  if (!gpu) return {make_cpu_backend(group, invocation.threads), over_host};

  fail_together(group, [&] { select_gpu(gpu->ordinal); });
  std::unique_ptr<DeviceCommunicator> peers;
  if (group.size() > 1) {
    std::string why_not;
    peers = make_nccl_communicator(group, gpu->uuid, invocation.timeout_seconds, why_not);
    if (!peers)
      invocation.console.warn("sums over GPUs pass through the host, which is slower than NCCL: " + why_not);
  }
  std::string collectives = peers ? "nccl" : over_host;
  return {make_cuda_backend(group, gpu->ordinal, std::move(peers)), std::move(collectives)};
}

}  // namespace shardboost
