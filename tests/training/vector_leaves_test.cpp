#include <algorithm>
#include <cmath>
#include <limits>

#include "shardboost/error.hpp"
#include "training/harness.hpp"

namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(VectorLeaves);

Params with_vector_leaves(Params params) {
  params.multi_strategy = MultiStrategy::multi_output_tree;
  return params;
}

template <class SecondLabel>
TestTable with_two_labels(TestTable table, SecondLabel second) {
  for (std::size_t row = 0; row < table.rows(); ++row)
    table.label_pairs.insert(table.label_pairs.end(), {table.labels[row], second(row)});
  return table;
}

void expect_same_splits(const Tree& tree, const Tree& other) {
  ASSERT_EQ(tree.size(), other.size());
  EXPECT_EQ(tree.level_sets, other.level_sets);
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const auto split_of = [](const TreeNode& node) {
      return std::tuple(node.left, node.feature, node.missing_left, node.rows,
                        node.is_leaf() ? 0 : node.value);
    };
    EXPECT_EQ(split_of(tree[i]), split_of(other[i])) << "node " << i;
  }
}

TEST_P(VectorLeaves, OfOneLabelGivenTwiceAreThatLabelsOwnTrees) {
  const TestTable table =
      make_table({.rows = 500, .columns = 36, .missing = 0.1, .weighted = true, .levels = {4}});
  const TestTable twice = with_two_labels(table, [&](std::size_t row) { return table.labels[row]; });
  std::vector<Params> trials(4, {.rounds = 3, .max_leaves = 12, .max_bin = 40, .min_child_samples = 9});
  trials[1].subsample = trials[1].colsample_bynode = trials[1].colsample_bytree = 0.7;
  trials[1].min_child_weight = 25;
  trials[1].reg_alpha = 0.5;
  trials[2].monotone_constraints = {{"0", -1}, {"1", 1}};
  trials[2].path_smooth = 4;
  trials[2].interaction_constraints = {{"0", "1", "36"}, {"2", "3"}};
  trials[3].extra_trees = true;
  for (const Params& params : trials) {
    const Model scalar = train(table, params, {});
    const Model vector = train(twice, with_vector_leaves(params), here());
    ASSERT_EQ(vector.trees.size(), 2 * scalar.trees.size());
    for (std::size_t i = 0; i < vector.trees.size(); ++i) {
      const Tree& expected = scalar.trees[i / 2];
      ASSERT_GT(expected.size(), 5);
      ASSERT_NO_FATAL_FAILURE(expect_same_splits(vector.trees[i], expected));
      for (std::size_t node = 0; node < expected.size(); ++node) {
        EXPECT_EQ(vector.trees[i][node].value, expected[node].value);
        EXPECT_NEAR(vector.trees[i][node].gain, expected[node].gain, 1e-9);
      }
    }
  }
}

// Each label has a feature of its own that splits it best, and a third serves the two together better.
TEST_P(VectorLeaves, TakeTheSplitWithTheLargestSumOfGains) {
  TestTable table;
  table.columns = 3;
  for (int row = 0; row < 80; ++row) {
    const auto first = static_cast<double>(row & 1);
    const auto second = static_cast<double>(row >> 1 & 1);
    const auto common = static_cast<double>(row >> 2 & 1);
    table.values.insert(table.values.end(), {first, second, common});
    table.labels.push_back(0);
    table.label_pairs.insert(table.label_pairs.end(), {5 * first + 4 * common, 5 * second - 4 * common});
  }
  const Params params{.rounds = 1, .learning_rate = 1, .max_leaves = 2, .reg_lambda = 0};
  const Model apart = train(table, params, here());
  EXPECT_EQ(std::pair(apart.trees[0][0].feature, apart.trees[1][0].feature), std::pair(0U, 1U));

  const Model together = train(table, with_vector_leaves(params), here());
  EXPECT_EQ(std::pair(together.trees[0][0].feature, together.trees[1][0].feature), std::pair(2U, 2U));
  EXPECT_NEAR(together.trees[0][0].gain + together.trees[1][0].gain, 2 * 80 * 2 * 2, 1e-6);
  EXPECT_EQ(std::pair(together.trees[0][1].value, together.trees[1][1].value), std::pair(-2.0, 2.0));

  // A label in smaller units counts for less, although its gradients are scaled to the same integers.
  for (std::size_t row = 0; row < table.rows(); ++row) table.label_pairs[2 * row] /= 1024;
  EXPECT_EQ(train(table, with_vector_leaves(params), here()).trees[0][0].feature, 1);
}

TEST_P(VectorLeaves, AreTheSameEverywhereAndBesideOtherTrees) {
  TestTable table = make_table(
      {.rows = 400, .columns = 34, .objective = Objective::multiclass, .missing = 0.05, .levels = {9}});
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t column = 1; column < 34; column += 2)
      table.at(row, column) *= (row + column) % 3 == 0 ? 1 : 0;
    table.at(row, 4) = table.at(row, 1) + 1;  // a twin, so that splits tie
  }
  const Params plain{.objective = Objective::multiclass,
                     .rounds = 3,
                     .max_leaves = 9,
                     .max_bin = 31,
                     .min_child_samples = 4};
  std::vector trials{with_vector_leaves(plain), plain, with_vector_leaves(plain), with_vector_leaves(plain)};
  trials[2].max_leaves = 0;
  trials[2].max_depth = 4;
  trials[2].max_bin = 7;
  trials[2].subsample = trials[2].colsample_bytree = 0.7;
  trials[2].num_parallel_tree = 2;
  trials[3].extra_trees = trials[3].one_drop = true;
  trials[3].boosting = Boosting::dart;
  const Problem problem{&table, nullptr, FoldSpec{.count = 2}};

  Placement tight{.device = GetParam(), .budget = 1};
  try {
    with_trainer(problem, trials, tight, [](Trainer&, Backend&, int) {});
  } catch (const PlanTooLarge& refusal) {
    tight.budget = refusal.needed_bytes;
  }
  ASSERT_GT(tight.budget, 1);
  expect_same_everywhere(problem, trials,
                         {{.device = GetParam(), .threads = 2},
                          {.device = GetParam(), .ranks = 3, .exchange = Exchange::scatter},
                          {.device = GetParam(), .sparse_share = 0.5, .absent = 0},
                          {.device = GetParam(), .ranks = 2, .sparse_share = 1},
                          tight});
  EXPECT_TRUE(same_results(run_trials(problem, trials, here())[1], run_trial(problem, plain, {})));

  const Model model = train(table, trials[0], here());
  for (std::size_t i = 0; i < model.trees.size(); ++i)
    expect_same_splits(model.trees[i], model.trees[i - i % model.outputs()]);
}

TEST_P(VectorLeaves, HoldQuantilesOfAnyNumber) {
  const TestTable table = make_table({.rows = 300});
  std::vector<Params> trials(
      2, with_vector_leaves({.objective = Objective::quantile, .rounds = 2, .max_leaves = 5}));
  trials[0].quantiles = {0.1, 0.3, 0.5, 0.7, 0.9};
  trials[1].quantiles = {0.2, 0.8};
  expect_same_everywhere({&table, nullptr, FoldSpec{.count = 3}}, trials, {here(), here(2)});
}

TEST_P(VectorLeaves, FailTheirTrialIfOneOutputDiverges) {
  const TestTable table = make_table({.rows = 200});
  const TestTable pairs = with_two_labels(table, [&](std::size_t row) { return 1e70 * table.labels[row]; });
  const TrialResult result =
      run_trial({&pairs}, with_vector_leaves({.rounds = 10, .learning_rate = 1e12, .max_leaves = 4}), here());
  EXPECT_NE(result.failure.find("diverged"), std::string::npos);
  EXPECT_LT(result.rounds_run, 8);
}

}  // namespace
}  // namespace shardboost::test
