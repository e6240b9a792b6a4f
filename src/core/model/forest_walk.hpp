#pragma once

#include <cstdint>

#include "core/model/forest.hpp"
#include "shardboost/matrix.hpp"

namespace shardboost {

// Adds every tree's output to `margins`, which are [row][output].
void add_forest_on_host(const ForestView& forest, const MatrixView& features, double* margins, int threads);

// Sets `leaves`, which are [row][tree].
void find_leaves_on_host(const ForestView& forest, const MatrixView& features, std::uint32_t* leaves,
                         int threads);

}  // namespace shardboost
