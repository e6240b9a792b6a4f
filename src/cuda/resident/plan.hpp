#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/memory/arena.hpp"
#include "cuda/resident/scratch.hpp"

namespace shardboost::cuda::resident {

// Whether the resident kernel can grow every tree that `capacity` allows, on a device that holds this many
// workers at once.
bool can_grow(const Capacity& capacity, std::uint32_t device_workers);

// The most workers that one tree can keep busy.
std::uint32_t useful_workers(const Capacity& capacity, std::uint32_t slices);

// The scratch, with the host's copies of its tables.
struct Layout {
  Scratch scratch;
  std::vector<TreeMemory> trees;
  std::span<std::byte> zeroed;  // the part that must start as zeros
};

Layout take_layout(Arena& arena, const Capacity& capacity, std::uint32_t device_workers);

// The slices of a table that is binned no more finely than the layout's capacity allows, with their bytes.
std::vector<ColumnSlice> place_slices(const Scratch& scratch, std::span<const std::uint32_t> feature_bins,
                                      const Capacity& capacity);

}  // namespace shardboost::cuda::resident
