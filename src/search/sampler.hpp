#pragma once

#include <cstdint>
#include <optional>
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

}  // namespace shardboost
