#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "core/backend.hpp"
#include "cuda/devices.hpp"

namespace shardboost {

// The devices that a lone process would drive, each with a thread of its own.
int count_devices(const DeviceChoice& choice);

// Collective. This rank's GPU, or nothing on every rank if they are to use the CPU. A host's ranks divide
// its GPUs. Throws InputError if GPUs were asked for and a rank has none.
std::optional<Gpu> choose_gpu(const Invocation& invocation);

// Collective. How many ranks, this one included, take their memory from its GPU, or else from its host.
int ranks_on_device(World& world, const std::optional<Gpu>& gpu);

struct OpenedBackend {
  std::unique_ptr<Backend> backend;
  std::string collectives;  // what sums histograms over ranks: "nccl", "mpi", "threads" or "none"
};

// Collective in the group. Takes what choose_gpu() gave.
OpenedBackend open_backend(const Invocation& invocation, Communicator& group, const std::optional<Gpu>& gpu);

}  // namespace shardboost
