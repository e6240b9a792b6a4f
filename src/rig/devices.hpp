#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/backend.hpp"
#include "core/params/switches.hpp"
#include "cuda/devices.hpp"
#include "dist/world.hpp"

namespace shardboost {

// Takes a line for the user. It is called on every rank, and rank 0's lines speak for all.
using Tell = std::function<void(const std::string&)>;

// The usable GPUs among those asked for. None if one that was named is not usable.
GpuSurvey survey_chosen(const DeviceChoice& choice);

// The devices that a lone process would drive, each with a thread of its own.
int count_devices(const DeviceChoice& choice);

// Collective. This rank's GPU, or nothing on every rank if they are to use the CPU. A host's ranks divide
// its GPUs. Throws InputError if GPUs were asked for and a rank has none.
std::optional<Gpu> choose_gpu(World& world, const DeviceChoice& choice, const Tell& note);

// Collective. How many ranks, this one included, take their memory from its GPU, or else from its host.
int ranks_on_device(World& world, const std::optional<Gpu>& gpu);

// `budget_bytes`, where 0 is all that is free, cut to one rank's share if several take from the device.
std::size_t budget_among(int ranks, const Backend& backend, std::size_t budget_bytes);

struct OpenedBackend {
  std::unique_ptr<Backend> backend;
  std::string collectives;  // what sums histograms over ranks: "nccl", "mpi", "threads" or "none"
};

// Collective in the group, which must outlive the backend. Takes what choose_gpu() gave.
OpenedBackend open_backend(const World& world, Group& group, const std::optional<Gpu>& gpu, int threads,
                           const Tell& warn);

}  // namespace shardboost
