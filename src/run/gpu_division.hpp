#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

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

}  // namespace shardboost
