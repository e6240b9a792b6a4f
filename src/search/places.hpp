#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "core/util/math.hpp"
#include "core/util/random.hpp"
#include "search/space.hpp"

// A space as the unit cube in which the adaptive samplers work.
namespace shardboost {

// A position in [0, 1] on each axis.
using Place = std::vector<double>;

// The inverse of Dimension::at(). A value that owns a cell lies inside it, and for equal cells in the middle.
double position_of(const Dimension& dimension, const ParamValue& value);
Place place_of(const Space& space, const Point& point);
Point point_at(const Space& space, const Place& place);

class Draws {
 public:
  explicit Draws(std::uint64_t key) : key_(key) {}

  double uniform() { return unit_interval(hash_of(key_, count_++)); }

  // Marsaglia's polar method. Square roots round the same everywhere.
  double normal() {
    while (true) {
      const double x = 2 * uniform() - 1;
      const double y = 2 * uniform() - 1;
      const double squared = x * x + y * y;
      if (squared > 0 && squared < 1) return x * std::sqrt(-2 * portable_log(squared) / squared);
    }
  }

  double normal_in_unit_interval(double mean, double deviation) {
    while (true) {
      const double value = mean + deviation * normal();
      if (value >= 0 && value < 1) return value;
    }
  }

 private:
  std::uint64_t key_;
  std::uint64_t count_ = 0;
};

}  // namespace shardboost
