#include "search/space.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "search/sampler.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

using Values = std::vector<ParamValue>;

Values all_of(const Dimension& dimension) {
  Values values;
  for (std::int64_t i = 0; i < dimension.size().value(); ++i) values.push_back(dimension.nth(i));
  return values;
}

TEST(Dimension, StepsLandOnTheNumbersThatWereMeant) {
  EXPECT_EQ(all_of({"subsample", Interval{.low = 0.1, .high = 0.3, .step = 0.1}}), (Values{0.1, 0.2, 0.3}));
  EXPECT_EQ(all_of({"num_leaves", Interval{.low = 10, .high = 35, .step = 10}}), (Values{10, 20, 30}));
  EXPECT_EQ(all_of({"max_depth", Interval{.low = 3, .high = 5}}), (Values{3, 4, 5}));
}

TEST(Dimension, RefusesWhatItsParameterCannotTake) {
  const std::vector<std::pair<std::string, Interval>> bad = {
      {"max_depth", {.low = 5, .high = 3}},
      {"max_depth", {.low = 1.5, .high = 3}},
      {"max_depth", {.low = 1, .high = 3, .step = 0.5}},
      {"max_leaves", {.low = 0, .high = 9}},  // holds 1
      {"subsample", {.low = 0.5, .high = 2}},
      {"subsample", {.low = 0.5, .high = 1, .step = 0}},
      {"subsample", {.low = 0.5, .high = 1, .step = 1e-300}},
      {"subsample", {.low = 0.5, .high = 1, .step = 0.1, .log = true}},
      {"reg_alpha", {.low = 0, .high = 1, .log = true}},
      {"objective", {.low = 0, .high = 1}},
      {"n_jobs", {.low = 1, .high = 2}}};
  for (const auto& [name, interval] : bad) EXPECT_THROW(Dimension(name, interval), InputError) << name;
  EXPECT_THROW(Dimension("max_bin", Values{}), InputError);
  EXPECT_THROW(Dimension("max_bin", Values{63, 1}), InputError);
}

TEST(Space, RefusesAParameterGivenTwice) {
  EXPECT_THROW(Space({{"eta", 0.1}}, {{"learning_rate", Values{0.1}}}), InputError);
  EXPECT_THROW(Space({}, {{"eta", Values{0.1}}, {"learning_rate", Values{0.2}}}), InputError);
}

TEST(Space, RefusesTrialsWhoseScoresDoNotCompare) {
  const Dimension objectives("objective", Values{"l1", "l2"});
  EXPECT_THROW(Space({}, {objectives}), InputError);
  EXPECT_EQ(Space({{"metric", "mae"}}, {objectives}).deciding_metric(), Metric::mae);
  EXPECT_THROW(Space({{"metric", "mae"}}, {{"objective", Values{"l2", "binary"}}}), InputError);
}

TEST(Space, ItsDemandCoversEveryPoint) {
  const Space space({{"metric", "mae"}}, {{"objective", Values{"l2", "l1"}},
                                          {"max_depth", Values{3, -1, 12, 5}},
                                          {"max_leaves", Values{40, 0, 900, 2}},
                                          {"max_bin", Interval{.low = 2, .high = 1000, .log = true}},
                                          {"min_child_samples", Interval{.low = 0, .high = 50}},
                                          {"subsample", Interval{.low = 0.5, .high = 1}}});
  const RandomSampler sampler(space, 0);
  for (int trial = 0; trial < 500; ++trial) {
    EXPECT_TRUE(space.demand().covers(space.params_at(sampler.propose(trial)))) << trial;
  }
}

TEST(GridSampler, GivesEachCombinationOnceWithMaxBinSlowest) {
  const Space space({},
                    {{"max_depth", Values{2, 3}}, {"eta", Values{0.1, 0.2}}, {"max_bin", Values{15, 63}}});
  const GridSampler grid(space);
  ASSERT_EQ(grid.size(), 8);
  EXPECT_EQ(grid.propose(1), (Point{2, 0.2, 15}));
  EXPECT_EQ(grid.propose(2), (Point{3, 0.1, 15}));
  EXPECT_EQ(grid.propose(4), (Point{2, 0.1, 63}));
  std::set<Point> points;
  for (int trial = 0; trial < 8; ++trial) points.insert(grid.propose(trial));
  EXPECT_EQ(points.size(), 8);
}

TEST(GridSampler, ServesAGridTooLargeToCount) {
  const Interval wide{.low = 0, .high = 1e12};
  const Space space({}, {{"seed", wide}, {"bagging_seed", wide}});
  const GridSampler grid(space);
  EXPECT_EQ(grid.size(), std::nullopt);
  EXPECT_EQ(grid.propose(1'000'000'000'003), (Point{1, 2}));
}

TEST(GridSampler, RefusesRealNumbersWithoutAStep) {
  const Space space({}, {{"eta", Interval{.low = 0.1, .high = 0.2}}});
  EXPECT_THROW(GridSampler{space}, InputError);
}

TEST(RandomSampler, AValueDependsOnlyOnSeedTrialAndParameter) {
  const Interval share{.low = 0.1, .high = 1};
  const Space one({}, {{"eta", share}});
  const Space two({}, {{"subsample", share}, {"learning_rate", share}});
  const Point point = RandomSampler(two, 7).propose(3);
  EXPECT_EQ(RandomSampler(one, 7).propose(3)[0], point[1]);
  EXPECT_NE(point[0], point[1]);
  EXPECT_NE(RandomSampler(two, 8).propose(3), point);
  EXPECT_NE(RandomSampler(two, 7).propose(4), point);
}

TEST(RandomSampler, SpreadsEvenlyOnEachScale) {
  constexpr int kTrials = 3000;
  const Space space({}, {{"eta", Interval{.low = 0.001, .high = 1, .log = true}},
                         {"max_depth", Interval{.low = 4, .high = 6}},
                         {"rounds", Interval{.low = 1, .high = 4, .log = true}}});
  const RandomSampler sampler(space, 1);
  int lowest_decade = 0;
  std::map<int, int> depths;
  std::map<int, int> rounds;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Params params = space.params_at(sampler.propose(trial));
    lowest_decade += params.learning_rate < 0.01 ? 1 : 0;
    ++depths[params.max_depth];
    ++rounds[params.rounds];
  }
  EXPECT_NEAR(lowest_decade, 1000, 100);
  for (const int depth : {4, 5, 6}) EXPECT_NEAR(depths[depth], 1000, 100);
  EXPECT_EQ(rounds.size(), 4);
  EXPECT_NEAR(rounds[1], 1500, 100);  // log(1.5 / 0.5) is half of log(4.5 / 0.5)
}

}  // namespace
}  // namespace shardboost
