#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "search/space.hpp"

namespace shardboost {

// Samplers keep no state, so trials may be asked for in any order. The space must outlive them.

// Every combination once. The last dimension changes fastest, and max_bin slowest, since trials that run
// together share one binned table.
class GridSampler {
 public:
  // Throws InputError for a dimension of real numbers without a step.
  explicit GridSampler(const Space& space);

  [[nodiscard]] std::optional<std::int64_t> size() const { return size_; }
  [[nodiscard]] Point propose(std::int64_t trial) const;

 private:
  const Space* space_;
  std::vector<std::size_t> fastest_first_;
  std::optional<std::int64_t> size_ = 1;  // empty if it is too large to count
};

// A first draw's value depends only on the seed, the trial and its parameter, so adding a dimension moves no
// other.
class RandomSampler {
 public:
  RandomSampler(const Space& space, std::int64_t seed) : space_(&space), seed_(seed) {}

  // It draws again in place of a point that was `tried`, unless there is no other.
  [[nodiscard]] Point propose(std::int64_t trial, const PointSet& tried = {}) const;

 private:
  [[nodiscard]] Point draw(std::int64_t trial, std::uint64_t attempt) const;

  const Space* space_;
  std::int64_t seed_;
};

// What a finished trial tells the sampler.
struct Observation {
  enum class End : std::uint8_t { complete, pruned, failed };  // from best to worst

  const Point* point = nullptr;
  End end = End::complete;
  double loss = 0;  // lower is better, so negate AUC; of a pruned trial, its last; NaN ranks last
  int rounds = 0;   // that a pruned trial ran: one that got further ranks higher

  [[nodiscard]] bool has_loss() const { return end != End::failed && !std::isnan(loss); }
};

// The point for `trial` by multivariate TPE, which is the same on any machine. `observations` are in trial
// order. While there are too few to learn from, it is RandomSampler's point. It repeats no
// observation and no point that was `tried`, unless there is no other.
Point propose_by_tpe(const Space& space, std::int64_t seed, std::int64_t trial,
                     std::span<const Observation> observations, const PointSet& tried = {});

// Likewise by a Gaussian process. The trials from the last observation up to `trial` are under way, and it
// keeps away from their points, which `tried` has by number.
Point propose_by_gp(const Space& space, std::int64_t seed, std::int64_t trial,
                    std::span<const Observation> observations, const PointSet& tried);

}  // namespace shardboost
