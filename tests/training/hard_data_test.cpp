#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/data/cuts.hpp"
#include "core/params/convert.hpp"
#include "training/harness.hpp"

namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(HardData);

constexpr std::size_t kMoreThanSampled = 600'000;

TestTable one_column(std::size_t rows) {
  return {
      .columns = 1, .values = std::vector<double>(rows), .labels = std::vector<double>(rows), .weights = {}};
}

Cuts lone_cuts(const TestTable& table, int max_bin, int rules_version = kNewestRules) {
  LoneCommunicator lone;
  return find_cuts(Dataset(lone, table.schema(), table.shard()), max_bin, rules_version);
}

double predict_at(const Model& model, double value) {
  return predict_margins(model, MatrixView::row_major(&value, 1, 1))[0];
}

TEST_P(HardData, ARareGroupsRateIsReachedWithoutRunningAway) {
  TestTable table = one_column(20'000);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    table.values[row] = row < 20 ? 1 : 0;
    table.labels[row] = row < 20 ? 50 : static_cast<double>(row % 50 == 0);
  }
  Params params{.objective = Objective::poisson};
  EXPECT_NEAR(std::exp(predict_at(train(table, params, here(2)), 1)), 50, 2);
  params.rounds = 3;
  expect_same_everywhere({&table}, {params}, {here()});
  params.rules_version = 1;
  EXPECT_GT(predict_at(train(table, params, here()), 1), 10);
}

// Where the first column is 1, the second has no values between 10 and 90.
TEST_P(HardData, AThresholdLiesInTheMiddleOfItsNodesGap) {
  // The node is searched from its rows, in 32 bits, and by subtraction.
  for (const std::size_t rows_in_node : {20, 400, 9000}) {
    TestTable table{.columns = 2, .values = {}, .labels = {}, .weights = {}};
    for (std::size_t row = 0; row < 5000 + rows_in_node; ++row) {
      const bool in_node = row >= 5000;
      const auto value = static_cast<double>(in_node ? row % 2 * 90 + row / 2 % 10 + 1 - row % 2 : row % 100);
      table.values.insert(table.values.end(), {in_node ? 1.0 : 0.0, value});
      table.labels.push_back(in_node ? 1000 + (value > 50 ? 10 : 0) : 0);
    }
    Params params;
    params.rounds = 1;
    params.max_leaves = 3;
    params.min_child_samples = 1;
    params.reg_lambda = 0;
    for (const Placement& placement :
         {here(), here(2), Placement{.device = GetParam(), .growth = Growth::stepwise}}) {
      for (const auto& [rules, threshold] : {std::pair{2, 49.5}, {1, 10.5}}) {
        params.rules_version = rules;
        const Tree tree = train(table, params, placement).trees.at(0);
        EXPECT_EQ(tree[tree[0].left + 1].value, threshold) << rows_in_node << " rows, rules " << rules;
      }
    }
  }
}

TEST_P(HardData, CutsFollowAFewHeavyRowsInALargeTable) {
  TestTable table = one_column(kMoreThanSampled);
  table.weights.assign(table.rows(), 1);
  std::iota(table.values.begin(), table.values.end(), 0);
  for (std::size_t row = 0; row < 100; ++row) {
    table.weights[row] = 2e4;
    table.labels[row] = static_cast<double>(row % 7);
  }
  const std::vector<double> thresholds = lone_cuts(table, 255)[0].thresholds;
  EXPECT_EQ(std::ranges::count_if(thresholds, [](double threshold) { return threshold < 99; }), 99);
  EXPECT_GT(lone_cuts(table, 255, 1)[0].thresholds.front(), 99);
  expect_same_everywhere({&table}, {{.rounds = 1, .min_child_samples = 1}}, {here(3)});
}

TEST(WeightedCuts, TakeAWholeWeightForThatManyRows) {
  TestTable weighted = make_table({.rows = 3000, .columns = 2, .missing = 0.05});
  std::vector<std::size_t> repeats;
  for (std::size_t row = 0; row < weighted.rows(); ++row) repeats.insert(repeats.end(), 1 + row % 9, row);
  const Cuts of_repeats = lone_cuts(weighted.select(repeats), 40);
  for (std::size_t row = 0; row < weighted.rows(); ++row)
    weighted.weights.push_back(static_cast<double>(1 + row % 9));
  const Cuts of_weights = lone_cuts(weighted, 40);
  for (const std::size_t column : {0, 1})
    EXPECT_EQ(of_weights[column].thresholds, of_repeats[column].thresholds);
}

// Each of the `rare` values is in one row, which the sample misses.
TestTable with_rare_values(const std::vector<double>& common, const std::vector<double>& rare) {
  for (std::size_t step = 1000;; ++step) {
    TestTable table = one_column(kMoreThanSampled);
    for (std::size_t row = 0; row < table.rows(); ++row) table.values[row] = common[row % common.size()];
    for (std::size_t i = 0; i < rare.size(); ++i) {
      table.values[step * (i + 1)] = rare[i];
      table.labels[step * (i + 1)] = 10.0 * static_cast<double>(i + 1);
    }
    if (lone_cuts(table, 255, 1)[0].sampled_rows.size() == common.size()) return table;
  }
}

TEST_P(HardData, ValuesThatTheSampleMissesAreStillLearned) {
  const Params params{.rounds = 1, .learning_rate = 1, .min_child_samples = 1, .reg_lambda = 0};
  std::vector<double> many(200);
  std::iota(many.begin(), many.end(), 0);
  const std::vector<std::pair<std::vector<double>, std::vector<double>>> columns = {
      {{0}, {-1e-3, 0.25, 1, 2, 3}},
      {{0, 1, 4, 100}, {-5, 2, 3, 50, 101, 999}},
      {{0.1, 0.7}, {0, 0.3, 0.8}},
      {{0, 1}, {-0.25, 1e-9, 0.5, 1.25, 2, 50, 90}},
      {{1, 2, 3, 4, 5, 6, 7, 8}, {0, 2.25, 2.5}},
      {many, {-2, -1, 100.5, 1000, 2000}}};
  for (const auto& [common, rare] : columns) {
    const TestTable table = with_rare_values(common, rare);
    const Model model = train(table, params, here(2));
    for (const double value : common) EXPECT_NEAR(predict_at(model, value), 0, 1e-6) << value;
    for (std::size_t i = 0; i < rare.size(); ++i)
      EXPECT_NEAR(predict_at(model, rare[i]), 10.0 * static_cast<double>(i + 1), 1e-6) << rare[i];
  }
}

TEST(MissedValues, AreTheFirstToShareABinWhenBinsAreShort) {
  const TestTable table = with_rare_values({0, 1, 10}, {20, 30});
  const Cuts fine = lone_cuts(table, kLastBin);
  for (const int max_bin : {2, 3, 4, 255})
    EXPECT_EQ(lone_cuts(table, max_bin)[0].thresholds, coarsen(fine, max_bin)[0].thresholds);
  EXPECT_EQ(lone_cuts(table, 3)[0].thresholds, (std::vector{0.5, 5.5}));
  EXPECT_EQ(lone_cuts(table, 4)[0].thresholds, (std::vector{0.5, 5.5, 15.0}));
  EXPECT_EQ(lone_cuts(table, 5)[0].thresholds, (std::vector{0.5, 5.5, 15.0, 25.0}));
}

TEST_P(HardData, ValuesTooManyToKeepStayApartFromTheCommonOne) {
  TestTable table = one_column(kMoreThanSampled);
  for (std::size_t i = 1; i <= 400; ++i) {
    table.values[1000 * i] = static_cast<double>(i) * (i % 2 == 0 ? 1e-6 : -1e-6);
    table.labels[1000 * i] = 10;
  }
  const Params params{.rounds = 1, .learning_rate = 1, .min_child_samples = 1, .reg_lambda = 0};
  const Model model = train(table, params, here());
  EXPECT_NEAR(predict_at(model, 0), 0, 1e-6);
  for (const double value : {-1e-6, 2e-6}) EXPECT_NEAR(predict_at(model, value), 10, 1e-6);
  expect_same_everywhere({&table}, {params}, {here(3)});
}

TEST_P(HardData, AFeatureOfFewLevelsGetsLessOfTheCategoryPenalty) {
  const TestTable table = make_table({.columns = 3, .levels = {8}});
  const auto trees = [&](double penalty, int full_from) {
    return train(table, {.rounds = 3, .cat_l2 = penalty, .cat_l2_levels = full_from}, here()).trees;
  };
  EXPECT_EQ(trees(64, 32), trees(4, 0));
  EXPECT_EQ(trees(64, 8), trees(64, 0));
  EXPECT_NE(trees(64, 32), trees(64, 0));
}

TEST(Rules, OlderOnesKeepTheirDefaults) {
  const Params old = params_from(Settings{{"rules_version", "1"}});
  EXPECT_EQ(old.min_data_per_level, 5);
  EXPECT_EQ(old.cat_l2_levels, 0);
  EXPECT_EQ(params_from(Settings{{"cat_l2", "7"}}).cat_l2_levels, 0);
  EXPECT_EQ(params_from({}), Params());
}

}  // namespace
}  // namespace shardboost::test
