#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "search/space.hpp"

namespace shardboost {

// Chooses each trial's point. It keeps no state, so trials may be asked for in any order, on any rank.
// The space must outlive it.
class Sampler {
 public:
  virtual ~Sampler() = default;

  // How many trials it has to offer; empty if there is no end to them.
  [[nodiscard]] virtual std::optional<std::int64_t> size() const = 0;
  [[nodiscard]] virtual Point propose(std::int64_t trial) const = 0;
};

// Every combination once. The last dimension changes fastest, and max_bin slowest, since trials that run
// together share one binned table.
class GridSampler final : public Sampler {
 public:
  // Throws InputError for a dimension of real numbers without a step.
  explicit GridSampler(const Space& space);

  [[nodiscard]] std::optional<std::int64_t> size() const override { return size_; }
  [[nodiscard]] Point propose(std::int64_t trial) const override;

 private:
  const Space* space_;
  std::vector<std::size_t> fastest_first_;
  std::optional<std::int64_t> size_ = 1;  // empty if it is too large to count
};

// A value depends only on the seed, the trial and its parameter, so adding a dimension moves no other.
class RandomSampler final : public Sampler {
 public:
  RandomSampler(const Space& space, std::int64_t seed) : space_(&space), seed_(seed) {}

  [[nodiscard]] std::optional<std::int64_t> size() const override { return std::nullopt; }
  [[nodiscard]] Point propose(std::int64_t trial) const override;

 private:
  const Space* space_;
  std::int64_t seed_;
};

}  // namespace shardboost
