#pragma once

#include <span>
#include <stop_token>

#include "run/search.hpp"

namespace shardboost {

// Hands out trials and collects their records, until every group has been dismissed or `abandoned` is set.
// `room` is how many trials each group can run at once.
SearchOutcome coordinate(const SearchRank& rank, const Strategy& strategy, std::span<const int> room,
                         const SearchClock& clock, History history, const SearchEvents& events,
                         const std::stop_token& abandoned);

}  // namespace shardboost
