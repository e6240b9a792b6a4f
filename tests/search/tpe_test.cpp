#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <limits>
#include <set>

#include "search/sampler.hpp"

namespace shardboost {
namespace {

using End = Observation::End;
using Judge = std::function<Observation(const Point&)>;

std::deque<Point> search(const Space& space, std::int64_t seed, int trials, const Judge& judge) {
  std::deque<Point> points;
  std::vector<Observation> observations;
  for (int trial = 0; trial < trials; ++trial) {
    points.push_back(propose_by_tpe(space, seed, trial, observations));
    observations.emplace_back(judge(points.back())).point = &points.back();
  }
  return points;
}

double number(const ParamValue& value) { return as_real(value).value(); }

// Among trials 30 to 59 of several searches.
double share_of_late_trials(const Space& space, const Judge& judge,
                            const std::function<bool(const Point&)>& counts) {
  std::int64_t count = 0;
  for (int seed = 0; seed < 5; ++seed) {
    const std::deque<Point> points = search(space, seed, 60, judge);
    count += std::count_if(points.begin() + 30, points.end(), counts);
  }
  return static_cast<double>(count) / 150;
}

Space every_kind() {
  return {{},
          {{"learning_rate", Interval{.low = 1e-4, .high = 1, .log = true}},
           {"max_depth", Interval{.low = 1, .high = 20}},
           {"min_child_samples", Interval{.low = 1, .high = 1000, .log = true}},
           {"subsample", Interval{.low = 0.1, .high = 1, .step = 0.1}},
           {"reg_lambda", Interval{.low = 0, .high = 10}},
           {"max_bin", std::vector<ParamValue>{255, 15, 63}}}};
}

Observation bowl(const Point& point) {
  const auto square = [](double x) { return x * x; };
  return {.loss = square(std::log10(number(point[0])) + 3) + square(number(point[1]) - 15) / 25 +
                  square(std::log10(number(point[2])) - 1) + 16 * square(number(point[3]) - 0.8) +
                  square(number(point[4]) - 2) / 6 + (number(point[5]) == 15 ? 0 : 1)};
}

Space one_real() { return {{}, {{"reg_lambda", Interval{.low = 0, .high = 1}}}}; }

TEST(Tpe, StartsAsARandomSearch) {
  const Space space = every_kind();
  const std::deque<Point> points = search(space, 3, 11, bowl);
  for (int trial = 0; trial < 10; ++trial) EXPECT_EQ(points[trial], RandomSampler(space, 3).propose(trial));
  EXPECT_NE(points[10], RandomSampler(space, 3).propose(10));
}

TEST(Tpe, EndsFarBelowARandomSearchOverEveryKindOfDimension) {
  const Space space = every_kind();
  double ours = 0;
  double random = 0;
  for (int seed = 0; seed < 10; ++seed) {
    double best = std::numeric_limits<double>::infinity();
    double best_random = best;
    int trial = 0;
    for (const Point& point : search(space, seed, 60, bowl)) {
      best = std::min(best, bowl(point).loss);
      best_random = std::min(best_random, bowl(RandomSampler(space, seed).propose(trial++)).loss);
    }
    ours += best;
    random += best_random;
  }
  EXPECT_LT(ours, random / 2);
}

TEST(Tpe, ProposesOnlyValuesOfTheSpace) {
  const Space space({}, {{"subsample", Interval{.low = 0.1, .high = 0.35, .step = 0.1}},
                         {"max_depth", Interval{.low = 4, .high = 4}},
                         {"reg_alpha", Interval{.low = 2, .high = 2}},
                         {"reg_lambda", Interval{.low = 3, .high = 3, .log = true}},
                         {"rounds", Interval{.low = 1, .high = 2, .log = true}}});
  std::set<Point> distinct;
  for (const Point& point :
       search(space, 0, 40, [](const Point& p) { return Observation{.loss = -number(p[0])}; }))
    distinct.insert(point);
  std::set<Point> all;
  for (const double share : {0.1, 0.2, 0.3}) all.insert({{share, 4, 2.0, 3.0, 1}, {share, 4, 2.0, 3.0, 2}});
  EXPECT_EQ(distinct, all);
}

TEST(Tpe, RepeatsNoPointWhileNewOnesAreNear) {
  const Space space(
      {}, {{"max_depth", Interval{.low = 1, .high = 12}}, {"rounds", Interval{.low = 1, .high = 12}}});
  const std::deque<Point> points =
      search(space, 1, 30, [](const Point& p) { return Observation{.loss = number(p[0]) + number(p[1])}; });
  std::set<Point> seen(points.begin(), points.begin() + 10);
  for (int trial = 10; trial < 30; ++trial) EXPECT_TRUE(seen.insert(points[trial]).second) << trial;
}

TEST(Tpe, LearnsWhichValuesGoTogether) {
  const Space space(
      {}, {{"reg_alpha", Interval{.low = 0, .high = 1}}, {"reg_lambda", Interval{.low = 0, .high = 1}}});
  std::deque<Point> points;
  std::vector<Observation> observations;
  // Two opposite corners are good, so either value alone says nothing.
  const auto on_diagonal = [](const Point& p) { return (number(p[0]) < 0.5) == (number(p[1]) < 0.5); };
  for (int trial = 0; trial < 200; ++trial) {
    points.push_back(RandomSampler(space, 0).propose(trial));
    observations.push_back({.point = &points.back(),
                            .loss = -(number(points.back()[0]) - 0.5) * (number(points.back()[1]) - 0.5)});
  }
  for (int trial = 200; trial < 250; ++trial)
    EXPECT_TRUE(on_diagonal(propose_by_tpe(space, 0, trial, observations)));
}

TEST(Tpe, StaysAwayFromFailuresAndUndefinedScores) {
  const auto is_bad = [](const Point& p) { return number(p[0]) < 0.7; };
  for (const Observation bad :
       {Observation{.end = End::failed, .loss = -9}, Observation{.loss = std::nan("")}}) {
    const Judge judge = [&](const Point& p) { return is_bad(p) ? bad : Observation{.loss = -number(p[0])}; };
    EXPECT_LT(share_of_late_trials(one_real(), judge, is_bad), 0.2);
  }
}

TEST(Tpe, RanksPrunedTrialsByHowFarTheyGotAndBelowCompleteOnes) {
  const auto is_high = [](const Point& p) { return number(p[0]) > 0.7; };
  for (const End end : {End::complete, End::pruned}) {
    const Judge judge = [&](const Point& p) {
      return is_high(p) ? Observation{.end = end, .loss = 2 - number(p[0]), .rounds = 9}
                        : Observation{.end = End::pruned, .loss = 0, .rounds = 3};
    };
    EXPECT_GT(share_of_late_trials(one_real(), judge, is_high), 0.8);
  }
}

TEST(Tpe, StaysRandomWhileEveryTrialFails) {
  const Space space = one_real();
  const Judge fail = [](const Point&) { return Observation{.end = End::failed}; };
  EXPECT_EQ(search(space, 2, 20, fail).back(), RandomSampler(space, 2).propose(19));
}

// A journal written on one machine is resumed on another.
TEST(Tpe, ProposesTheSameBitsOnEveryMachine) {
  const Judge judge = [](const Point& p) { return Observation{.loss = number(p[0]) + number(p[4])}; };
  const std::deque<Point> points = search(every_kind(), 7, 40, judge);
  std::string text;
  for (const ParamValue& value : points.back()) text += to_text(value) + " ";
  EXPECT_EQ(text, "0.0006710770672285587 4 500 0.9 2.82406227638196 15 ");
}

}  // namespace
}  // namespace shardboost
