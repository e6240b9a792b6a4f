#pragma once

#include <functional>

#include "core/communicator.hpp"

namespace shardboost {

// Runs `work` as `count` ranks, rank 0 on the calling thread, and returns when all have ended.
//
// If a rank throws, the others throw from their next collective, and the first exception is rethrown
// here. A rank that returns while others still communicate is an error too.
void run_on_threads(int count, const std::function<void(Communicator&)>& work);

}  // namespace shardboost
