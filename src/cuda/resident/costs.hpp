#pragma once

#include <cstdint>
#include <span>

#include "cuda/resident/scratch.hpp"

// Guesses at how long trees take, and what is decided by them. None of it changes a result.
namespace shardboost::cuda::resident {

// Whether a wave is expected to grow sooner in the resident kernel than step by step.
bool is_faster(const Capacity& capacity, std::uint32_t device_workers);

// Uses at most `workers`.
Teams form_teams(const Scratch& scratch, const BinnedTable& table, std::span<const TreeTask> tasks,
                 std::uint32_t workers);

}  // namespace shardboost::cuda::resident
