#include "search/tpe_density.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/util/math.hpp"
#include "core/util/random.hpp"

namespace shardboost {
namespace {

constexpr double kWidest = 0.3;
constexpr double kNarrowest = 0.02;
constexpr double kRootOfTwoPi = 2.5066282746310002;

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

// The normal distribution function, within 0.01.
double share_below(double deviations) { return 1 / (1 + portable_exp(-1.702 * deviations)); }

}  // namespace

ParzenDensity::ParzenDensity(std::span<const Axis> axes, std::span<const Place> centres,
                             std::vector<double> weights)
    : axes_(axes),
      centres_(centres),
      weights_(std::move(weights)),
      total_weight_(std::accumulate(weights_.begin(), weights_.end(), 1.0)),
      stray_(1 / (static_cast<double>(centres.size()) + 1)),
      heights_(weights_) {
  const double count = std::max(static_cast<double>(centres.size()), 1.0);
  const double width = std::max(kWidest / std::sqrt(count), kNarrowest);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const double deviation = widths_.emplace_back(std::max(width, axes[i].finest));
    if (axes[i].categories != 0) continue;
    for (std::size_t k = 0; k < centres.size(); ++k) {
      const double inside =
          share_below((1 - centres[k][i]) / deviation) - share_below(-centres[k][i] / deviation);
      heights_[k] /= kRootOfTwoPi * deviation * inside;
    }
  }
}

Place ParzenDensity::draw(std::uint64_t key) const {
  Draws draws(key);
  std::size_t kernel = 0;
  for (double left = draws.uniform() * total_weight_; kernel < weights_.size(); ++kernel) {
    left -= weights_[kernel];
    if (left < 0) break;
  }
  Place place(axes_.size());
  for (std::size_t i = 0; i < place.size(); ++i) {
    if (kernel == centres_.size()) {
      place[i] = draws.uniform();
    } else if (axes_[i].categories == 0) {
      place[i] = draws.normal_in_unit_interval(centres_[kernel][i], widths_[i]);
    } else {
      place[i] = draws.uniform() < stray_ ? draws.uniform() : centres_[kernel][i];
    }
  }
  return place;
}

double ParzenDensity::at(const Place& place) const {
  double sum = 1;
  for (std::size_t k = 0; k < centres_.size(); ++k) {
    double height = heights_[k];
    double squares = 0;
    for (std::size_t i = 0; i < place.size(); ++i) {
      const double distance = (place[i] - centres_[k][i]) / widths_[i];
      if (axes_[i].categories == 0) {
        squares += distance * distance;
      } else {
        height *= stray_ + (distance == 0 ? (1 - stray_) * static_cast<double>(axes_[i].categories) : 0);
      }
    }
    sum += height * portable_exp(-squares / 2);
  }
  return sum;
}

}  // namespace shardboost
