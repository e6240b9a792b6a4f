#pragma once

#include <functional>
#include <memory>

#include "dist/world.hpp"

namespace shardboost {

// Runs `work` as `count` ranks, rank 0 on the calling thread, and returns when all have ended.
//
// If a rank throws, the others throw from their next collective or look for messages, and the first exception
// is rethrown here. A rank that returns while others still communicate is an error too.
void run_on_threads(int count, const std::function<void(World&)>& work);

// Collective, among threads. A world of the first `count` of them for collectives alone, or null on the
// others.
std::unique_ptr<World> world_of_first_threads(World& threads, int count);

// A world of the calling thread alone.
std::unique_ptr<World> make_lone_world();

}  // namespace shardboost
