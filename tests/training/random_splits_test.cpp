#include <set>

#include "training/harness.hpp"

// extra_trees and path_smooth.
namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(RandomAndSmoothedSplits);

TEST_P(RandomAndSmoothedSplits, AreTheSameInEveryWayOfGrowing) {
  for (const bool has_levels : {false, true}) {
    const Objective objective = has_levels ? Objective::binary : Objective::l2;
    const TestTable table = make_table(
        {.rows = 1500,
         .objective = objective,
         .missing = 0.1,
         .levels = has_levels ? std::vector<std::size_t>{3, 20, 140} : std::vector<std::size_t>{}});
    std::vector<Params> trials(4, {.objective = objective,
                                   .rounds = 3,
                                   .max_leaves = 100,
                                   .min_child_samples = 2,
                                   .min_data_per_level = 1});
    trials[0].extra_trees = trials[1].extra_trees = true;
    trials[1].path_smooth = trials[2].path_smooth = 20;
    trials[1].colsample_bytree = 0.5;
    trials[2].monotone_constraints = {{"0", 1}};
    expect_same_everywhere({.table = &table}, trials,
                           {{.device = GetParam(), .threads = 2, .growth = Growth::resident},
                            {.device = GetParam(), .growth = Growth::stepwise},
                            {.device = GetParam(), .ranks = 3, .exchange = Exchange::scatter}});
  }
}

TEST_P(RandomAndSmoothedSplits, ThresholdsSpreadOverAFeatureAndFollowTheirSeed) {
  const TestTable table = make_table({.columns = 1, .distinct = 8});
  Params params{.rounds = 60, .learning_rate = 1e-6, .max_leaves = 2, .min_child_samples = 1};
  const auto thresholds = [&] {
    std::set<double> values;
    for (const Tree& tree : train(table, params, here()).trees) {
      if (!tree[0].is_leaf()) values.insert(tree[0].value);
    }
    return values.size();
  };
  EXPECT_EQ(thresholds(), 1);
  params.extra_trees = true;
  EXPECT_EQ(thresholds(), 7);
  const Model first = train(table, params, here());
  params.extra_seed = 1;
  EXPECT_FALSE(train(table, params, here()).trees == first.trees);
}

TEST_P(RandomAndSmoothedSplits, EachNodeIsPulledTowardsItsParent) {
  constexpr double kSmoothing = 50;
  const TestTable table = make_table({});
  Params params{.rounds = 1, .learning_rate = 1, .max_leaves = 6, .reg_lambda = 0};
  params.path_smooth = kSmoothing;
  const Model model = train(table, params, here());
  const Tree& tree = model.trees[0];
  std::vector<double> sums(tree.size());
  const std::vector<std::uint32_t> leaves = predict_leaves(model, table.features());
  for (std::size_t row = 0; row < table.rows(); ++row)
    sums[leaves[row]] += table.labels[row] - model.base_margins[0];
  for (std::size_t i = tree.size(); i-- > 0;) {
    if (!tree[i].is_leaf()) sums[i] = sums[tree[i].left] + sums[tree[i].left + 1];
  }
  std::vector<double> steps(tree.size());
  for (std::size_t i = 0; i < tree.size(); ++i) {
    if (tree[i].is_leaf()) {
      EXPECT_NEAR(tree[i].value, steps[i], 1e-4);
      continue;
    }
    for (const std::size_t child : {tree[i].left, tree[i].left + 1})
      steps[child] =
          (sums[child] + kSmoothing * steps[i]) / (static_cast<double>(tree[child].rows) + kSmoothing);
  }
}

}  // namespace
}  // namespace shardboost::test
