#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <vector>

#include "core/util/math.hpp"
#include "core/util/random.hpp"
#include "search/places.hpp"
#include "search/sampler.hpp"

// After Bergstra et al., "Algorithms for Hyper-Parameter Optimization" (2011): draw candidates near the good
// trials, and take the one that is most like them and least like the rest.

namespace shardboost {
namespace {

constexpr std::size_t kRandomStart = 10;
constexpr std::size_t kTrialsPerGood = 10;
constexpr std::size_t kMostGood = 25;
constexpr std::uint64_t kCandidates = 16;
constexpr std::uint64_t kMostCandidates = 256;  // while all have been tried before
constexpr double kNarrowestInSteps = 0.7;

// One side of the unit cube in which TPE works.
struct Axis {
  std::int64_t categories = 0;  // equal cells that have no order; 0 if nearby positions are alike
  double finest = 0;            // no kernel is narrower, so that each reaches the next value
};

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

constexpr double kWidest = 0.3;
constexpr double kNarrowest = 0.02;
constexpr double kRootOfTwoPi = 2.5066282746310002;

// The normal distribution function, within 0.01.
double share_below(double deviations) { return 1 / (1 + portable_exp(-1.702 * deviations)); }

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

std::vector<Axis> axes_of(const Space& space) {
  std::vector<Axis> axes;
  for (const Dimension& dimension : space.dimensions()) {
    const auto size = dimension.size();
    axes.push_back({.categories = dimension.interval() == nullptr ? size.value() : 0,
                    .finest = size ? kNarrowestInSteps / static_cast<double>(*size) : 0});
  }
  return axes;
}

std::tuple<Observation::End, int, double> rank_of(const Observation& seen) {
  if (!seen.has_loss()) return {Observation::End::failed, 0, 0};
  return {seen.end, seen.end == Observation::End::pruned ? -seen.rounds : 0, seen.loss};
}

std::vector<Place> places_from_best_to_worst(const Space& space, std::span<const Observation> observations) {
  std::vector<Observation> ranked(observations.begin(), observations.end());
  std::ranges::stable_sort(ranked, {}, rank_of);
  std::vector<Place> places;
  places.reserve(ranked.size());
  for (const Observation& seen : ranked) places.push_back(place_of(space, *seen.point));
  return places;
}

// They fall evenly from the best to the last, and their mean is 1.
std::vector<double> weights_by_rank(std::size_t count) {
  std::vector<double> weights;
  for (std::size_t left = count; left > 0; --left)
    weights.push_back(2 * static_cast<double>(left) / static_cast<double>(count + 1));
  return weights;
}

}  // namespace

Point propose_by_tpe(const Space& space, std::int64_t seed, std::int64_t trial,
                     std::span<const Observation> observations, const PointSet& tried) {
  const auto scored = static_cast<std::size_t>(std::ranges::count_if(observations, &Observation::has_loss));
  if (observations.size() < kRandomStart || scored == 0)
    return RandomSampler(space, seed).propose(trial, tried);

  const std::vector<Axis> axes = axes_of(space);
  const std::vector<Place> places = places_from_best_to_worst(space, observations);
  const std::size_t split =
      std::min({(places.size() + kTrialsPerGood - 1) / kTrialsPerGood, kMostGood, scored});
  const ParzenDensity good(axes, std::span(places).first(split), weights_by_rank(split));
  const ParzenDensity rest(axes, std::span(places).subspan(split), std::vector(places.size() - split, 1.0));

  const std::uint64_t key = hash_of(mix(static_cast<std::uint64_t>(seed)), static_cast<std::uint64_t>(trial));
  Point best;
  double best_promise = -1;
  for (std::uint64_t candidate = 0; candidate < (best.empty() ? kMostCandidates : kCandidates); ++candidate) {
    Point point = point_at(space, good.draw(hash_of(key, candidate)));
    const Place place = place_of(space, point);
    // Training is deterministic, so a repeat would teach nothing.
    if (tried.contains(point) || std::ranges::count(places, place) != 0) continue;
    const double promise = good.at(place) / rest.at(place);
    if (promise > best_promise) {
      best = std::move(point);
      best_promise = promise;
    }
  }
  return best.empty() ? RandomSampler(space, seed).propose(trial, tried) : best;
}

}  // namespace shardboost
