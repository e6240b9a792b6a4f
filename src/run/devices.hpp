#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/backend.hpp"
#include "core/params/switches.hpp"
#include "cuda/devices.hpp"
#include "dist/world.hpp"
#include "run/observer.hpp"

namespace shardboost {

// The UUIDs of the GPUs that one rank may use. One that is listed twice has two places.
using GpuOffer = std::vector<std::string>;

// For each rank, the index in its offer, which must not be empty, of the GPU that it takes. Ranks may see
// different GPUs, or the same ones under other numbers, and share one only when they see no free one.
std::vector<std::size_t> divide_gpus(const std::vector<GpuOffer>& offers);

struct GpuPlacement {
  std::string host;
  std::string uuid;  // of the rank's own GPU; empty if it has none
  GpuOffer visible;
};

// A rank, and another on its host whose GPU it cannot see, as when a scheduler isolates GPUs by task.
std::optional<std::pair<int, int>> find_hidden_gpu(const std::vector<GpuPlacement>& placements);

// What sums over GPUs. The first is NCCL where that starts, and else the host.
enum class Collectives : std::uint8_t { automatic, nccl, host };

struct DeviceSpec {
  DeviceChoice choice{};
  int threads = 0;  // per rank; 0 is its share of the cores
  double timeout_seconds = kDefaultTimeoutSeconds;
  Collectives collectives = Collectives::automatic;

  bool operator==(const DeviceSpec&) const = default;
};

// The usable GPUs among those asked for. None if one that was named is not usable.
GpuSurvey survey_chosen(const DeviceChoice& choice);

// The devices that a lone process would drive, each with a thread of its own.
int count_devices(const DeviceChoice& choice);

// Collective. This rank's GPU, or nothing on every rank if they are to use the CPU. A host's ranks divide
// its GPUs. Throws InputError if GPUs were asked for and a rank has none.
std::optional<Gpu> choose_gpu(World& world, const DeviceChoice& choice, Log& log);

struct OpenedBackend {
  std::unique_ptr<Backend> backend;
  std::string collectives;              // what sums histograms over ranks: "nccl", "mpi", "threads" or "none"
  DeviceCommunicator* peers = nullptr;  // the backend's, if it has one

  // Call it when an exception is caught, before any of the backend's memory is freed.
  void abandon_after(const std::exception& failure) const;
};

// Collective in the group, which must outlive the backend. Takes what choose_gpu() gave.
OpenedBackend open_backend(const World& world, Group& group, const std::optional<Gpu>& gpu,
                           const DeviceSpec& spec, int threads, Log& log);

// The ranks that share one trial's rows, and this one's backend. The backend relies on the group.
struct DeviceGroup {
  std::unique_ptr<Group> ranks;
  OpenedBackend opened{};  // empty until it is needed
};

// What one rank keeps from run to run: its cores, its device and its last group.
class WorkerContext {
 public:
  // Collective. Throws as choose_gpu() does.
  WorkerContext(World& world, const DeviceSpec& spec);

  [[nodiscard]] World& world() const { return *world_; }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] const std::optional<Gpu>& gpu() const { return gpu_; }
  // Such as why a GPU was passed over.
  [[nodiscard]] const std::vector<StoredLog::Line>& notes() const { return notes_; }

  // Collective, among threads that have no group yet. The first `count` become the world, and take the
  // others' cores. False on the others.
  bool keep_first_threads(int count);
  // Collective. Cuts the world into groups of this size, unless the last call did.
  std::shared_ptr<DeviceGroup> group_of(int shards);
  // Collective in the group. Opens its backend, unless that has been done.
  Backend& open(DeviceGroup& group, Log& log) const;
  // As OpenedBackend::abandon_after(), for the last group.
  void abandon_after(const std::exception& failure) const;
  // This rank's part of so many bytes, where several ranks take memory from one GPU or host.
  [[nodiscard]] std::size_t share_of(std::size_t bytes) const { return bytes / sharers_; }
  // `budget_bytes`, where 0 is all that is free, cut to this rank's share.
  [[nodiscard]] std::size_t budget_on(const Backend& backend, std::size_t budget_bytes) const;

 private:
  World* world_;
  std::unique_ptr<World> fewer_threads_;
  DeviceSpec spec_;
  int threads_;
  std::optional<Gpu> gpu_;
  int sharers_ = 1;
  std::vector<StoredLog::Line> notes_;
  std::shared_ptr<DeviceGroup> group_;
};

// Collective. The cores that this rank may run on, divided among the ranks of its host that may run on them
// too, and at most what a container's CPU quota or OMP_NUM_THREADS allows.
int share_of_cores(World& world);
// Collective. Makes `threads`, or that share if it is 0, the calling thread's count, and returns it.
int take_cores(World& world, int threads);

// Collective. What to tell the user if the launcher has confined a rank to one core of several.
std::optional<std::string> binding_warning(World& world);

}  // namespace shardboost
