#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tree/feature_sample.hpp"

namespace shardboost {

// Draws a tree's features by their weights, from those that have one of `places` (all, if that is empty).
// Returns what FeatureSample::places is to point at, and makes `sample` expect that.
std::vector<std::uint32_t> draw_weighted_features(FeatureSample& sample, std::span<const double> weights,
                                                  std::span<const std::uint32_t> places);

}  // namespace shardboost
