#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "core/backend.hpp"
#include "cuda/devices.hpp"

namespace shardboost {

// Collective. This rank's GPU, or nothing on every rank if they are to use the CPU. A host's ranks divide
// its GPUs. Throws InputError if GPUs were asked for and a rank has none.
std::optional<Gpu> choose_gpu(const Invocation& invocation);

struct OpenedBackend {
  std::unique_ptr<Backend> backend;
  std::string collectives;  // what sums histograms over ranks: "nccl", "mpi" or "none"
};

// Collective. Takes what choose_gpu() gave.
OpenedBackend open_backend(const Invocation& invocation, const std::optional<Gpu>& gpu);

}  // namespace shardboost
