#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "search/history.hpp"

namespace shardboost {

enum class PrunerKind : std::uint8_t { none, median, asha };

// Stops a trial whose score at a rung, which is a certain round, is worse than a limit that earlier trials
// set. The limits are fixed before the trial starts, so its fate does not depend on what runs beside it.
struct Pruner {
  PrunerKind kind = PrunerKind::none;
  int first_rung = 10;
  int reduction = 3;  // for ASHA: one trial in this many passes a rung, and the next is this many times later

  // The round of the rung with this index. Without a pruner, one that is never reached.
  [[nodiscard]] std::int64_t round_of(std::size_t rung) const;
  // The worst score that passes each rung, by trials 0 to `seen` - 1. Any score passes NaN, and later rungs.
  [[nodiscard]] std::vector<double> limits(const History& history, std::int64_t seen, Metric metric) const;
};

}  // namespace shardboost
