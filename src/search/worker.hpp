#pragma once

#include <atomic>

#include "search/search.hpp"

namespace shardboost {

// Collective in the group. Runs the trials that the coordinator sends, until it dismisses the group; those
// still under way are then saved, if they are long, and dropped. Returns at once, on this rank alone, when
// `abandoned` is set.
void run_worker(const Station& station, const Strategy& strategy, const SearchClock& clock,
                const std::atomic<bool>& abandoned);

}  // namespace shardboost
