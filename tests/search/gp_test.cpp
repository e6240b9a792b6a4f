#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "search/gaussian_process.hpp"
#include "search/strategy.hpp"

namespace shardboost {
namespace {

Space bowl_space() {
  return {{},
          {Dimension("reg_alpha", Interval{0, 1}), Dimension("reg_lambda", Interval{0, 1}),
           Dimension("extra_trees", std::vector<ParamValue>{false, true})}};
}

double basin(const Point& point) {
  return std::hypot(std::get<double>(point[0]) - 0.7, std::get<double>(point[1]) - 0.2) +
         (std::get<bool>(point[2]) ? 0 : 0.3);
}

History search_bowl(const Strategy& strategy, PointSet& tried) {
  History history;
  for (std::int64_t trial = 0; trial < strategy.spec().trials; ++trial) {
    const Point point = strategy.decide(trial, history, tried).point;
    EXPECT_FALSE(tried.contains(point));
    tried.insert(point, trial);
    history.add({.number = trial,
                 .point = point,
                 .state = TrialState::complete,
                 .scores = {summarize(Metric::rmse, std::array{basin(point)})}});
  }
  return history;
}

TEST(GaussianProcess, FollowsACurveIgnoresAnIdleAxisAndDoubtsWhereItHasNotLooked) {
  std::vector<Place> places;
  std::vector<double> values;
  for (std::uint64_t i = 0; i < 16; ++i) {
    places.push_back({static_cast<double>(i) / 25, unit_interval(mix(i + 1))});
    values.push_back(std::sin(9 * places.back()[0]));
  }
  const GaussianProcess process({false, false}, places, values);
  for (const double idle : {0.0, 1.0}) EXPECT_NEAR(process.at({0.3, idle}).mean, std::sin(2.7), 0.05);
  EXPECT_GT(process.at({1, 0.5}).deviation, 10 * process.at({0.3, 0.5}).deviation);
}

TEST(GpSampler, FindsAMinimumThatRandomDrawsMissAndIgnoresLaterTrials) {
  const Space space = bowl_space();
  const Strategy strategy(space, {.sampler = SamplerKind::gp, .trials = 22, .lookahead = 2});
  PointSet tried;
  PointSet drawn;
  const History history = search_bowl(strategy, tried);
  const double at_random = basin(search_bowl(Strategy(space, {.trials = 22}), drawn).best()->point);
  EXPECT_LT(basin(history.best()->point), std::min(0.05, at_random / 2));

  // As on resuming, when all but this trial were finished.
  constexpr std::int64_t kLost = 14;
  PointSet others;
  for (const auto& [number, trial] : history.trials()) {
    if (number != kLost) others.insert(trial.point, number);
  }
  EXPECT_EQ(strategy.decide(kLost, history, others).point, history.trials().at(kLost).point);
}

TEST(GpSampler, GoesOnThroughFailedAndEqualTrials) {
  const Space space = bowl_space();
  std::vector<Point> points(12);
  std::vector<Observation> observations;
  PointSet tried;
  for (std::int64_t trial = 0; trial < 12; ++trial) {
    points[trial] = propose_by_gp(space, 0, trial, observations, tried);
    EXPECT_FALSE(tried.contains(points[trial]));
    tried.insert(points[trial], trial);
    observations.push_back({&points[trial], static_cast<Observation::End>(trial % 3), 1});
  }
}

TEST(Pruner, GivesASlowerLearningRateMoreRounds) {
  const Space space({}, {Dimension("eta", Interval{.low = 0.001, .high = 0.02, .log = true})});
  const Strategy strategy(space, {.pruner = {.kind = PrunerKind::asha}});
  EXPECT_EQ(strategy.pruner_for({.learning_rate = 0.02}).round_of(1), 30);
  EXPECT_EQ(strategy.pruner_for({.learning_rate = 0.002}).round_of(1), 303);
  EXPECT_EQ(strategy.pruner_for({.learning_rate = 0.002, .rules_version = 1}).round_of(1), 30);
}

}  // namespace
}  // namespace shardboost
