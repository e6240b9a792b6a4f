#pragma once

#include <memory>
#include <vector>

#include "search/places.hpp"

namespace shardboost {

// Regression with a Matérn 5/2 kernel that has a length for each axis. It gives the same bits on any machine.
class GaussianProcess {
 public:
  struct Belief {
    double mean = 0;
    double deviation = 0;
  };

  // Finds the most probable lengths and noise. Values should have a spread of about 1, and are expected to be
  // 0 far from all places. On an `unordered` axis, all different positions are equally far apart.
  GaussianProcess(std::vector<bool> unordered, std::vector<Place> places, std::vector<double> values);
  ~GaussianProcess();

  // Under the same lengths and noise.
  void add(Place place, double value);
  [[nodiscard]] Belief at(const Place& place) const;

 private:
  struct Solution;

  [[nodiscard]] double squared_distance(const Place& one, const Place& other, std::size_t axis) const;
  [[nodiscard]] double distance(const Place& one, const Place& other) const;
  [[nodiscard]] double covariance(const Place& one, const Place& other) const;
  void solve();
  // Of the logarithm of the likelihood, by the logarithm of each of `scales_`.
  [[nodiscard]] std::vector<double> slopes() const;

  std::vector<bool> unordered_;
  std::vector<Place> places_;
  std::vector<double> values_;
  std::vector<double> scales_;  // each axis's length, and then the variances of the signal and the noise
  std::unique_ptr<Solution> solution_;
};

}  // namespace shardboost
