#include "search/gaussian_process.hpp"

// Vector instructions, and the blocks of Eigen's operations on whole matrices, order a sum by the processor.
// So this keeps to scalar code, the unblocked LDLT, and solving for one vector at a time.
#define EIGEN_DONT_VECTORIZE
#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>

namespace shardboost {
namespace {

// A scale's logarithm is normal, and is kept within three deviations.
struct ScalePrior {
  double median;
  double deviation;
};

std::vector<ScalePrior> priors_for(std::size_t axes) {
  std::vector<ScalePrior> priors(axes, {0.35 * std::sqrt(static_cast<double>(axes)), 0.8});
  priors.push_back({1, 1});
  priors.push_back({1e-3, 2.3});
  return priors;
}

}  // namespace

struct GaussianProcess::Solution {
  Eigen::LDLT<Eigen::MatrixXd> covariances;
  Eigen::VectorXd weights;
};

GaussianProcess::GaussianProcess(std::vector<bool> unordered, std::vector<Place> places,
                                 std::vector<double> values)
    : unordered_(std::move(unordered)),
      places_(std::move(places)),
      values_(std::move(values)),
      solution_(std::make_unique<Solution>()) {
  // Resilient propagation, which needs only the slopes' signs and no line search.
  constexpr int kSteps = 16;
  const std::vector<ScalePrior> priors = priors_for(unordered_.size());
  for (const ScalePrior& prior : priors) scales_.push_back(prior.median);
  std::vector<double> deviations(priors.size());
  std::vector<double> moves(priors.size());
  for (int step = 0; step < kSteps; ++step) {
    solve();
    const std::vector<double> by_scale = slopes();
    for (std::size_t i = 0; i < priors.size(); ++i) {
      const double slope = by_scale[i] * priors[i].deviation - deviations[i];
      const double length = step == 0 ? 0.4 : std::abs(moves[i]) * (slope * moves[i] > 0 ? 1.2 : 0.5);
      moves[i] = slope > 0 ? length : -length;
      deviations[i] = std::clamp(deviations[i] + moves[i], -3.0, 3.0);
      scales_[i] = priors[i].median * portable_exp(deviations[i] * priors[i].deviation);
    }
  }
  solve();
}

GaussianProcess::~GaussianProcess() = default;

double GaussianProcess::squared_distance(const Place& one, const Place& other, std::size_t axis) const {
  constexpr double kBetweenChoices = 0.6;
  const double apart =
      unordered_[axis] && one[axis] != other[axis] ? kBetweenChoices : one[axis] - other[axis];
  return 5 * apart * apart / (scales_[axis] * scales_[axis]);
}

double GaussianProcess::distance(const Place& one, const Place& other) const {
  double sum = 0;
  for (std::size_t axis = 0; axis < one.size(); ++axis) sum += squared_distance(one, other, axis);
  return std::sqrt(sum);
}

double GaussianProcess::covariance(const Place& one, const Place& other) const {
  const double r = distance(one, other);
  return scales_[unordered_.size()] * (1 + r + r * r / 3) * portable_exp(-r);
}

void GaussianProcess::solve() {
  const Eigen::Index count = std::ssize(places_);
  Eigen::MatrixXd lower = Eigen::MatrixXd::Zero(count, count);
  for (Eigen::Index i = 0; i < count; ++i) {
    for (Eigen::Index j = 0; j <= i; ++j) lower(i, j) = covariance(places_[i], places_[j]);
    lower(i, i) += scales_.back();
  }
  solution_->covariances.compute(lower);
  solution_->weights =
      solution_->covariances.solve(Eigen::VectorXd(Eigen::VectorXd::Map(values_.data(), count)));
}

std::vector<double> GaussianProcess::slopes() const {
  const Eigen::Index count = std::ssize(places_);
  const std::size_t axes = unordered_.size();
  const Eigen::VectorXd& weights = solution_->weights;
  std::vector<double> sums(scales_.size());
  for (Eigen::Index i = 0; i < count; ++i) {
    const Eigen::VectorXd inverse =
        solution_->covariances.solve(Eigen::VectorXd(Eigen::VectorXd::Unit(count, i)));
    const double own_pull = (weights(i) * weights(i) - inverse(i)) / 2;
    sums[axes] += own_pull * scales_[axes];
    sums.back() += own_pull * scales_.back();
    for (Eigen::Index j = 0; j < i; ++j) {
      const double r = distance(places_[i], places_[j]);
      const double pull = (weights(i) * weights(j) - inverse(j)) * scales_[axes] * portable_exp(-r);
      sums[axes] += pull * (1 + r + r * r / 3);
      for (std::size_t axis = 0; axis < axes; ++axis)
        sums[axis] += pull * (1 + r) / 3 * squared_distance(places_[i], places_[j], axis);
    }
  }
  return sums;
}

void GaussianProcess::add(Place place, double value) {
  places_.push_back(std::move(place));
  values_.push_back(value);
  solve();
}

GaussianProcess::Belief GaussianProcess::at(const Place& place) const {
  Eigen::VectorXd with_each(std::ssize(places_));
  for (Eigen::Index i = 0; i < with_each.size(); ++i) with_each(i) = covariance(place, places_[i]);
  const Eigen::VectorXd solved = solution_->covariances.solve(with_each);
  const double variance = scales_[unordered_.size()] - with_each.dot(solved);
  return {with_each.dot(solution_->weights), std::sqrt(std::max(variance, 1e-12))};
}

}  // namespace shardboost
