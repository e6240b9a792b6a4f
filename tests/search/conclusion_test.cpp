#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/built_in.hpp"
#include "search/ensemble.hpp"
#include "search/findings.hpp"
#include "search/places.hpp"

// The built-in space, and what is made of a search's trials.
namespace shardboost {
namespace {

TrialRecord scored_trial(std::int64_t number, const std::vector<double>& folds,
                         Metric metric = Metric::rmse) {
  return {.number = number, .state = TrialState::complete, .scores = {summarize(metric, folds)}};
}

TEST(CorrectedScore, RemovesTheLuckOfEqualTrials) {
  constexpr int kSearches = 40;
  double best = 0;
  double corrected = 0;
  for (int search = 0; search < kSearches; ++search) {
    Draws draws(mix(search + 1));
    History history;
    for (int trial = 0; trial < 20; ++trial) {
      std::vector<double> folds(5);
      for (double& score : folds) score = draws.normal();
      history.add(scored_trial(trial, folds, Metric::auc));
    }
    best += history.best()->scores.front().mean / kSearches;
    corrected += corrected_score(history) / kSearches;
  }
  EXPECT_GT(best, 0.7);
  EXPECT_NEAR(corrected, 0, 0.15);
}

TEST(CorrectedScore, LeavesAClearWinnerAloneAndNeedsFolds) {
  History history;
  history.add(scored_trial(0, {1, 5, 3}));
  history.add(scored_trial(1, {2, 6, 4}));
  EXPECT_EQ(corrected_score(history), 3);
  History validated;
  validated.add(scored_trial(0, {1}));
  EXPECT_TRUE(std::isnan(corrected_score(validated)));
}

TEST(Cautions, NameOnlyTheEndsThatCanBeMoved) {
  const Space space({{"early_stopping", std::int64_t{5}}},
                    {Dimension("eta", Interval{.low = 0.01, .high = 1, .log = true}),
                     Dimension("subsample", Interval{0.5, 1}),
                     Dimension("max_leaves", std::vector<ParamValue>{std::int64_t{7}, std::int64_t{15},
                                                                     std::int64_t{63}})});
  EXPECT_TRUE(cautions_about(space, {.point = {0.1, 1.0, std::int64_t{15}}, .rounds_run = 99}).empty());
  EXPECT_EQ(
      cautions_about(space, {.point = {0.011, 0.7, std::int64_t{63}}, .rounds_run = 100}),
      (std::vector<std::string>{"the best trial ran into the limit of 100 rounds, so more may score better",
                                "the best eta, 0.011, is at the low end of its range",
                                "the best max_leaves, 63, is at the high end of its range"}));
}

TEST(Ensemble, WeighsCandidatesWhoseErrorsCancelWithinItsSize) {
  const std::vector<double> errors{1, 5, -2, -1};
  const auto loss = [&](std::span<const double> weights) {
    return std::abs(std::inner_product(weights.begin(), weights.end(), errors.begin(), 0.0));
  };
  const std::vector<std::size_t> nodes{10, 10, 10, 100};
  EXPECT_EQ(choose_weights(nodes, 200, loss), (std::vector{0.5, 0.0, 0.0, 0.5}));
  EXPECT_EQ(choose_weights(nodes, 20, loss), (std::vector{2.0 / 3, 0.0, 1.0 / 3, 0.0}));
  EXPECT_EQ(choose_weights(nodes, 1, loss), (std::vector{1.0, 0.0, 0.0, 0.0}));
}

TEST(BuiltInSearch, FollowsTheTableAndWhatWasGiven) {
  const auto find = [](const BuiltInSearch& search, std::string_view name) {
    const auto found = std::ranges::find(search.dimensions, name, &Dimension::name);
    return found == search.dimensions.end() ? nullptr : &*found;
  };
  const BuiltInSearch small = built_in_search({}, {1000, 10, 0});
  const BuiltInSearch large =
      built_in_search({{"eta", 0.1}, {"boosting", std::string("goss")}}, {1'000'000, 10, 50});
  EXPECT_LT(4 * find(small, "max_leaves")->interval()->high, find(large, "max_leaves")->interval()->high);
  EXPECT_EQ(find(small, "category_encoding"), nullptr);
  EXPECT_NE(find(large, "category_encoding"), nullptr);
  EXPECT_EQ(find(large, "learning_rate"), nullptr);
  EXPECT_EQ(find(large, "subsample"), nullptr);
  for (const Point& start : large.starts) {
    for (const double position : place_of(Space({}, large.dimensions), start))
      EXPECT_TRUE(position >= 0 && position <= 1);
  }
}

}  // namespace
}  // namespace shardboost
