#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "training/harness.hpp"

namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(Category);

// One categorical column, whose levels take turns.
template <class LabelOf>
TestTable table_of_levels(std::size_t levels, std::size_t rows, LabelOf label_of) {
  TestTable table{.columns = 1, .values = {}, .labels = {}, .weights = {}, .levels = {levels}};
  for (std::size_t row = 0; row < rows; ++row) {
    table.values.push_back(static_cast<double>(row % levels));
    table.labels.push_back(label_of(row % levels));
  }
  return table;
}

double uneven_effect(std::size_t level) { return std::sin(static_cast<double>(level * level) + 1); }

std::size_t longest_set(const Model& model) {
  std::size_t longest = 0;
  for (const Tree& tree : model.trees) {
    for (const LevelSet& set : tree.level_sets) longest = std::max(longest, set.size());
  }
  return longest;
}

TEST_P(Category, ParityOfTheLevelIsLearned) {
  for (const std::size_t levels : {255, 256, 257, 5000}) {
    for (const bool missing : {false, true}) {
      TestTable table = table_of_levels(levels, 20 * levels, [](std::size_t level) { return level % 2; });
      table.classes = 2;
      for (std::size_t row = 1; missing && row < table.rows(); row += 14) {
        table.values[row] = std::numeric_limits<double>::quiet_NaN();
        table.labels[row] = 1;
      }
      const Model model = train(
          table, {.objective = Objective::binary, .rounds = levels > 257 ? 12 : 3, .learning_rate = 0.5},
          here());
      EXPECT_TRUE(std::ranges::equal(predict_classes(model, table.features()), table.labels))
          << levels << missing;
    }
  }
}

TEST_P(Category, SplitIsTheBestOfAllSubsets) {
  constexpr std::size_t kLevels = 11;
  const TestTable table = table_of_levels(kLevels, 30 * kLevels, uneven_effect);
  const double mean =
      std::reduce(table.labels.begin(), table.labels.end()) / static_cast<double>(table.rows());
  double best = 0;
  for (unsigned subset = 1; subset + 1 < 1U << kLevels; ++subset) {
    double sum = 0;
    double rows = 0;
    for (std::size_t level = 0; level < kLevels; ++level) {
      sum += (subset >> level & 1) * 30 * (uneven_effect(level) - mean);
      rows += (subset >> level & 1) * 30;
    }
    best = std::max(best, sum * sum / rows + sum * sum / (30 * kLevels - rows));
  }
  const Params params{.rounds = 1, .max_leaves = 2, .reg_lambda = 0, .cat_smooth = 0, .cat_l2 = 0};
  EXPECT_NEAR(train(table, params, here()).trees[0][0].gain, best, 1e-4 * best);
}

TEST_P(Category, SplitListsTheMostExtremeOfManyLevels) {
  for (const int listed : {1, 32, 1024}) {
    const auto effect = [](std::size_t level) {
      return std::exp(static_cast<double>(level * 7919 % 9000) / 4000);
    };
    const TestTable table = table_of_levels(9000, 9000, effect);
    const Params params{.rounds = 1,
                        .max_leaves = 2,
                        .min_child_samples = 1,
                        .max_cat_threshold = listed,
                        .cat_l2 = 0,
                        .min_data_per_level = 1};
    LevelSet expected;
    for (std::uint16_t level = 0; level < 9000; ++level) {
      if (level * 7919 % 9000 >= 9000 - listed) expected.push_back(level);
    }
    EXPECT_EQ(train(table, params, here()).trees[0].level_sets.at(0), expected);
  }
}

TEST_P(Category, ShowsEachOfItsParameters) {
  const TestTable table = make_table({.rows = 900, .columns = 1, .weighted = true, .levels = {40}});
  const auto train_changed = [&](auto change) {
    Params params{.rounds = 2, .min_child_samples = 1};
    change(params);
    return train(table, params, here());
  };
  const Model plain = train_changed([](Params&) {});
  EXPECT_GT(longest_set(plain), 3);
  EXPECT_EQ(longest_set(train_changed([](Params& p) { p.max_cat_to_onehot = 40; })), 1);
  EXPECT_EQ(longest_set(train_changed([](Params& p) { p.max_cat_threshold = 3; })), 3);
  EXPECT_EQ(longest_set(train_changed([](Params& p) { p.cat_l2 = 1e9; })), 0);
  EXPECT_EQ(longest_set(train_changed([](Params& p) { p.min_data_per_group = 451; })), 0);
  EXPECT_NE(train_changed([](Params& p) { p.cat_smooth = 1000; }).trees, plain.trees);
}

// Level 0 stands out the most, then level 1, and so on. Level 0 has 5 rows and the others 30.
LevelSet first_split_of_falling_levels(Params params, const Placement& placement) {
  TestTable table = table_of_levels(12, 360, [](std::size_t level) { return level < 4 ? 40 >> level : 0; });
  for (std::size_t row = 60; row < table.rows(); row += 12) {
    table.values[row] = 11;
    table.labels[row] = 0;
  }
  params.rounds = params.min_child_samples = 1;
  params.max_leaves = 2;
  params.cat_smooth = params.cat_l2 = 0;
  return train(table, params, placement).trees[0].level_sets.at(0);
}

TEST_P(Category, RareLevelIsLeftOutOfTheOrder) {
  EXPECT_EQ(first_split_of_falling_levels({.min_data_per_level = 5}, here()), (LevelSet{0, 1}));
  EXPECT_EQ(first_split_of_falling_levels({.min_data_per_level = 6}, here()), (LevelSet{1, 2}));
  EXPECT_EQ(first_split_of_falling_levels({.min_data_per_level = 1, .min_weight_per_level = 5}, here()),
            (LevelSet{0, 1}));
  EXPECT_EQ(first_split_of_falling_levels({.min_data_per_level = 1, .min_weight_per_level = 6}, here()),
            (LevelSet{1, 2}));
}

TEST_P(Category, IsSplitOnlyBetweenGroups) {
  EXPECT_EQ(first_split_of_falling_levels({.min_data_per_group = 35, .min_data_per_level = 1}, here()),
            (LevelSet{0, 1}));
  EXPECT_EQ(first_split_of_falling_levels({.min_data_per_group = 36, .min_data_per_level = 1}, here()),
            (LevelSet{0, 1, 2}));
}

TEST_P(Category, GivesTheSameBitsEverywhere) {
  for (const Objective objective : {Objective::l2, Objective::binary}) {
    TestTable table = make_table(
        {.rows = 6000, .columns = 2, .objective = objective, .missing = 0.05, .levels = {3, 70, 5000, 12}});
    if (objective == Objective::l2) table.labels[5] = 1e9;  // takes the wide path
    const Params by_leaves{.objective = objective, .rounds = 2, .max_leaves = 12, .min_child_samples = 2};
    Params by_depth = by_leaves;
    by_depth.min_data_per_level = 0;
    by_depth.max_leaves = 0;
    by_depth.max_depth = 4;
    by_depth.max_bin = 300;
    by_depth.subsample = by_depth.colsample_bytree = by_depth.colsample_bynode = 0.8;
    by_depth.max_cat_threshold = 100;
    Params in_groups = by_leaves;
    in_groups.min_data_per_group = 40;
    in_groups.min_data_per_level = 2;
    expect_same_everywhere({&table, nullptr, FoldSpec{.count = 2}}, {by_leaves, by_depth, in_groups},
                           {{.device = GetParam(), .threads = 2},
                            here(3),
                            {.device = GetParam(), .budget = 1500 << 10, .shared_memory_cap = 48 << 10}});
  }
}

TEST_P(Category, GivesTheSameBitsWhenALevelsSumOutgrowsThirtyTwoBits) {
  const TestTable table =
      table_of_levels(2, 6'000'000, [](std::size_t level) { return 1.9 * static_cast<double>(level); });
  expect_same_everywhere({&table}, {{.rounds = 1, .max_leaves = 2}}, {{.device = GetParam(), .threads = 2}});
}

TEST_P(Category, RoutesTrainingRowsAsPredictionDoes) {
  TestTable table = make_table({.columns = 1, .missing = 0.1, .levels = {3, 90}});
  for (const auto& [row, not_a_code] :
       {std::pair(0, -1.0), std::pair(1, 90.0), std::pair(2, 2.5), std::pair(3, 1e300)})
    table.at(row, 2) = not_a_code;
  const TrialResult result = run_trial({&table, &table}, {.rounds = 3, .min_child_samples = 1}, here());
  EXPECT_NEAR(result.scores[0].mean, rmse(result.models[0], table), 1e-12);
}

TEST_P(Category, WithTheMostCodesIsSplit) {
  const TestTable table = table_of_levels(kMostLevelCodes, kMostLevelCodes,
                                          [](std::size_t level) { return level + 1 == kMostLevelCodes; });
  const Params params{
      .rounds = 1, .max_leaves = 2, .min_child_samples = 1, .cat_l2 = 0, .min_data_per_level = 1};
  EXPECT_EQ(train(table, params, here()).trees[0].level_sets.at(0), LevelSet{kMostLevelCodes - 1});
}

}  // namespace
}  // namespace shardboost::test
