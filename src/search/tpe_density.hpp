#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace shardboost {

// One side of the unit cube in which TPE works.
struct Axis {
  std::int64_t categories = 0;  // equal cells that have no order; 0 if nearby positions are alike
  double finest = 0;            // no kernel is narrower, so that each reaches the next value
};

// A position in [0, 1] on each axis.
using Place = std::vector<double>;

// A weighted mixture of one kernel around each centre, and an even spread that weighs 1. A kernel spans all
// axes, so the mixture knows which values go together. The arguments must outlive it.
class ParzenDensity {
 public:
  ParzenDensity(std::span<const Axis> axes, std::span<const Place> centres, std::vector<double> weights);

  [[nodiscard]] Place draw(std::uint64_t key) const;
  // Up to a constant factor.
  [[nodiscard]] double at(const Place& place) const;

 private:
  std::span<const Axis> axes_;
  std::span<const Place> centres_;
  std::vector<double> weights_;
  double total_weight_;
  double stray_;                 // the chance that a kernel draws any category, and not just its own
  std::vector<double> widths_;   // per axis
  std::vector<double> heights_;  // per centre
};

}  // namespace shardboost
