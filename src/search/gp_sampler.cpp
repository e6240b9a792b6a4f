#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "search/gaussian_process.hpp"
#include "search/sampler.hpp"

// After Jones et al., "Efficient Global Optimization of Expensive Black-Box Functions" (1998): model the
// loss, and take the point with the highest expected improvement on the best so far.

namespace shardboost {
namespace {

constexpr std::int64_t kRandomTrials = 10;
constexpr std::size_t kFewestLosses = 3;
constexpr std::size_t kMostModelled = 100;  // the cost grows with their cube
constexpr std::int64_t kMostUnderWay = 32;

// The mean of max(z + x, 0) for a standard normal x.
double expected_excess(double z) {
  constexpr double kDensityAtZero = 0.3989422804014327;
  constexpr int kTerms = 30;
  const double size = std::abs(z);
  const double density = kDensityAtZero * portable_exp(-z * z / 2);
  double tail = 0;  // beyond `size`
  if (size < 2.5) {
    tail = 0.5;
    double term = size * density;
    for (int k = 1; k <= kTerms; ++k) tail -= std::exchange(term, term * z * z / (2 * k + 1));
  } else {  // Laplace's continued fraction
    double denominator = size;
    for (int k = kTerms; k > 0; --k) denominator = size + k / denominator;
    tail = density / denominator;
  }
  return density - size * tail + std::max(z, 0.0);
}

// From the best to the worst; of too many, the better ones and an even sample of the rest.
std::vector<Observation> worth_modelling(std::span<const Observation> observations) {
  const auto badness = [](const Observation& seen) {
    return seen.has_loss() ? std::pair(seen.end, seen.loss) : std::pair(Observation::End::failed, 0.0);
  };
  std::vector<Observation> ranked(observations.begin(), observations.end());
  std::ranges::stable_sort(ranked, {}, badness);
  if (ranked.size() <= kMostModelled) return ranked;
  constexpr std::size_t kHalf = kMostModelled / 2;
  for (std::size_t i = 0; i < kHalf; ++i)
    ranked[kHalf + i] = ranked[kHalf + i * (ranked.size() - kHalf) / kHalf];
  ranked.resize(kMostModelled);
  return ranked;
}

// A logarithm keeps a few terrible losses from flattening the rest. A pruned trial counts as no better than
// the median, and a failed one as the worst. The result has a deviation of 1, and 0 is rather poor, which
// keeps the search from trying every corner of the space.
std::vector<double> modelled_losses(std::span<const Observation> ranked) {
  constexpr double kPessimism = 0.5;
  std::vector<double> losses;
  for (const Observation& seen : ranked) {
    if (seen.has_loss()) losses.push_back(seen.loss);
  }
  std::ranges::sort(losses);
  const double median = losses[losses.size() / 2];
  const double spread = (median > losses.front() ? median : losses.back()) - losses.front();
  std::vector<double> values;
  double mean = 0;
  for (const Observation& seen : ranked) {
    double loss = seen.has_loss() ? seen.loss : losses.back();
    if (seen.end == Observation::End::pruned) loss = std::max(loss, median);
    values.push_back(spread > 0 ? portable_log(std::min((loss - losses.front()) / spread, 1e6) + 1) : 0);
    mean += values.back() / static_cast<double>(ranked.size());
  }
  double variance = 1e-12;
  for (const double value : values)
    variance += (value - mean) * (value - mean) / static_cast<double>(ranked.size());
  for (double& value : values) value = (value - mean) / std::sqrt(variance) - kPessimism;
  return values;
}

// Looks for the untried point of the most promise: anywhere and beside the best trials, and then ever closer
// to the best that it has found.
class PromiseSearch {
 public:
  PromiseSearch(const Space& space, const PointSet& tried, std::uint64_t key,
                std::function<double(const Place&)> promise)
      : space_(space), tried_(tried), draws_(key), promise_(std::move(promise)) {}

  // Empty if it finds none.
  Point run(std::span<const Place> best_trials) && {
    constexpr int kFirstDraws = 128;
    constexpr int kDrawsPerWidth = 40;
    for (int draw = 0; draw < kFirstDraws; ++draw) {
      Place anywhere(space_.dimensions().size());
      for (double& position : anywhere) position = draws_.uniform();
      consider(anywhere);
      consider(near(best_trials[draw % best_trials.size()], 0.15));
    }
    for (const double width : {0.2, 0.1, 0.05, 0.02, 0.007}) {
      for (int draw = 0; draw < kDrawsPerWidth && !best_.empty(); ++draw) consider(near(best_place_, width));
    }
    return std::move(best_);
  }

 private:
  Place near(Place place, double width) {
    for (std::size_t i = 0; i < place.size(); ++i) {
      if (space_.dimensions()[i].interval() == nullptr) {
        if (draws_.uniform() < width) place[i] = draws_.uniform();
      } else if (draws_.uniform() < 0.6) {
        place[i] = std::clamp(place[i] + width * draws_.normal(), 0.0, 1.0);
      }
    }
    return place;
  }

  void consider(const Place& drawn) {
    Point point = point_at(space_, drawn);
    Place place = place_of(space_, point);
    const double promise = promise_(place);
    if (!(promise > best_promise_) || tried_.contains(point)) return;
    best_ = std::move(point);
    best_place_ = std::move(place);
    best_promise_ = promise;
  }

  const Space& space_;
  const PointSet& tried_;
  Draws draws_;
  std::function<double(const Place&)> promise_;
  Point best_;
  Place best_place_;
  double best_promise_ = -1;
};

}  // namespace

Point propose_by_gp(const Space& space, std::int64_t seed, std::int64_t trial,
                    std::span<const Observation> observations, const PointSet& tried) {
  if (trial < kRandomTrials ||
      std::cmp_less(std::ranges::count_if(observations, &Observation::has_loss), kFewestLosses))
    return RandomSampler(space, seed).propose(trial, tried);

  const std::vector<Observation> ranked = worth_modelling(observations);
  const std::vector<double> losses = modelled_losses(ranked);
  std::vector<Place> places;
  places.reserve(ranked.size());
  for (const Observation& seen : ranked) places.push_back(place_of(space, *seen.point));
  std::vector<bool> unordered;
  for (const Dimension& dimension : space.dimensions()) unordered.push_back(dimension.interval() == nullptr);
  GaussianProcess process(std::move(unordered), places, losses);

  // A trial under way is believed to score as expected, so that nothing more is hoped for there.
  double best = std::ranges::min(losses);
  for (std::int64_t earlier = std::max<std::int64_t>(std::ssize(observations), trial - kMostUnderWay);
       earlier < trial; ++earlier) {
    const Point* point = tried.of_trial(earlier);
    if (point == nullptr) continue;
    const Place place = place_of(space, *point);
    const double expected = process.at(place).mean;
    process.add(place, expected);
    best = std::min(best, expected);
  }
  const auto improvement = [&](const Place& place) {
    const auto [mean, deviation] = process.at(place);
    return deviation * expected_excess((best - mean) / deviation);
  };
  const std::uint64_t key = hash_of(mix(static_cast<std::uint64_t>(seed)), static_cast<std::uint64_t>(trial));
  const Point found =
      PromiseSearch(space, tried, key, improvement).run(std::span(places).first(kFewestLosses));
  return found.empty() ? RandomSampler(space, seed).propose(trial, tried) : found;
}

}  // namespace shardboost
