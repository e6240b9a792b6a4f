#pragma once

#include <cstdint>
#include <span>

#include "search/space.hpp"

namespace shardboost {

// What a finished trial tells the sampler.
struct Observation {
  enum class End : std::uint8_t { complete, pruned, failed };  // from best to worst

  const Point* point = nullptr;
  End end = End::complete;
  double loss = 0;  // lower is better, so negate AUC; of a pruned trial, its last; NaN ranks last
  int rounds = 0;   // that a pruned trial ran: one that got further ranks higher
};

// The point for `trial` by multivariate TPE, which is the same on any machine. `observations` are in trial
// order. While there are too few to learn from, it is RandomSampler's point. It repeats no
// observation and no point that was `tried`, unless there is no other.
Point propose_by_tpe(const Space& space, std::int64_t seed, std::int64_t trial,
                     std::span<const Observation> observations, const PointSet& tried = {});

}  // namespace shardboost
