#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace shardboost {

// The UUIDs of the GPUs that one rank may use. One that is listed twice has two places.
using GpuOffer = std::vector<std::string>;

// For each rank, the index in its offer, which must not be empty, of the GPU that it takes. Ranks may see
// different GPUs, or the same ones under other numbers, and share one only when they see no free one.
std::vector<std::size_t> divide_gpus(const std::vector<GpuOffer>& offers);

}  // namespace shardboost
