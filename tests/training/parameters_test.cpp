#include <algorithm>
#include <cmath>
#include <set>

#include "training/harness.hpp"

// Each parameter's effect shows in the trees.
namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(Parameter);

const TestTable& table() {
  static const TestTable shared = make_table({.rows = 1000, .columns = 10});
  return shared;
}

template <class Change>
Model train_with(const Placement& placement, Change change) {
  Params params;
  params.rounds = 4;
  params.max_bin = 63;
  change(params);
  return train(table(), params, placement);
}

Model train_plain(const Placement& placement) {
  return train_with(placement, [](Params&) {});
}

std::set<std::uint32_t> features_in(const Tree& tree) {
  std::set<std::uint32_t> features;
  for (const TreeNode& node : tree) {
    if (!node.is_leaf()) features.insert(std::uint32_t{node.feature});
  }
  return features;
}

TEST_P(Parameter, RoundsCountsTheTrees) {
  EXPECT_EQ(train_with(here(), [](Params& p) { p.rounds = 7; }).trees.size(), 7);
  EXPECT_EQ(train_with(here(), [](Params& p) { p.rounds = 0; }).trees.size(), 0);
}

TEST_P(Parameter, LearningRateScalesTheLeaves) {
  EXPECT_EQ(train_with(here(), [](Params& p) { p.learning_rate = 0.2; }).trees[0].nodes.back().value,
            2 * train_plain(here()).trees[0].nodes.back().value);
}

TEST_P(Parameter, MaxLeavesIsReached) {
  for (const int leaves : {1, 2, 17}) {
    EXPECT_EQ(leaves_in(train_with(here(), [&](Params& p) { p.max_leaves = leaves; }).trees[1]), leaves);
  }
}

TEST_P(Parameter, MaxDepthIsReached) {
  for (const int depth : {1, 3})
    EXPECT_EQ(depth_of(train_with(here(), [&](Params& p) { p.max_depth = depth; }).trees[1]), depth);
}

TEST_P(Parameter, MaxBinLimitsTheThresholds) {
  std::set<double> thresholds;
  for (const Tree& tree : train_with(here(), [](Params& p) { p.max_bin = 4; }).trees) {
    for (const TreeNode& node : tree) {
      if (!node.is_leaf() && node.feature == 0) thresholds.insert(node.value);
    }
  }
  EXPECT_EQ(thresholds.size(), 3);
}

TEST_P(Parameter, MinimumsHoldInEveryNode) {
  EXPECT_LT(std::ranges::min(train_plain(here()).trees[0], {}, &TreeNode::rows).rows, 70);
  EXPECT_GE(std::ranges::min(train_with(here(), [](Params& p) { p.min_child_samples = 70; }).trees[0], {},
                             &TreeNode::rows)
                .rows,
            70);
  EXPECT_GE(std::ranges::min(train_with(here(), [](Params& p) { p.min_child_weight = 70; }).trees[0], {},
                             &TreeNode::cover)
                .cover,
            70);
  const Tree tree = train_with(here(), [](Params& p) { p.min_split_gain = 30; }).trees[0];
  EXPECT_GT(tree.size(), 1);
  EXPECT_LT(leaves_in(tree), 31);
  EXPECT_TRUE(
      std::ranges::all_of(tree, [](const TreeNode& node) { return node.is_leaf() || node.gain > 30; }));
}

TEST_P(Parameter, RegularizationShrinksTheLeaves) {
  const auto stump = [](double lambda, double alpha) {
    return train_with(here(),
                      [&](Params& p) {
                        p.max_bin = p.max_leaves = 2;
                        p.reg_lambda = lambda;
                        p.reg_alpha = alpha;
                      })
        .trees[0][2];
  };
  const TreeNode free = stump(0, 0);
  EXPECT_NEAR(stump(free.cover, 0).value, free.value / 2, 1e-12);
  EXPECT_NEAR(stump(0, 50).value, free.value - 0.1 * 50 / free.cover, 1e-12);
}

TEST_P(Parameter, SubsampleDrawsRowsEverySoManyRounds) {
  const auto root_rows = [](int frequency) {
    std::vector<std::int64_t> rows;
    for (const Tree& tree : train_with(here(), [&](Params& p) {
                              p.subsample = 0.5;
                              p.subsample_freq = frequency;
                            }).trees) {
      rows.push_back(tree[0].rows);
    }
    return rows;
  };
  const std::vector<std::int64_t> each = root_rows(1);
  for (const std::int64_t rows : each) EXPECT_NEAR(rows, 500, 60);
  EXPECT_NE(each[0], each[1]);
  EXPECT_EQ(root_rows(2), (std::vector{each[0], each[0], each[1], each[1]}));
  EXPECT_EQ(root_rows(0), std::vector<std::int64_t>(4, 1000));
}

TEST_P(Parameter, ColumnSamplesAreDrawnPerTreeLevelOrNode) {
  for (const Tree& tree : train_with(here(), [](Params& p) { p.colsample_bytree = 0.2; }).trees)
    EXPECT_EQ(features_in(tree).size(), 2);
  const auto siblings_differ = [](const Model& model) {
    return std::ranges::any_of(model.trees, [](const Tree& tree) {
      return tree.size() > 2 && !tree[1].is_leaf() && !tree[2].is_leaf() &&
             tree[1].feature != tree[2].feature;
    });
  };
  const Model by_level = train_with(here(), [](Params& p) { p.colsample_bylevel = 0.1; });
  EXPECT_FALSE(siblings_differ(by_level));
  EXPECT_GT(features_in(by_level.trees[0]).size(), 1);
  EXPECT_TRUE(siblings_differ(train_with(here(), [](Params& p) { p.colsample_bynode = 0.1; })));
}

TEST_P(Parameter, EachSeedChangesItsOwnDraws) {
  const auto first_tree = [](auto change) {
    return train_with(here(),
                      [&](Params& p) {
                        p.subsample = 0.5;
                        p.colsample_bytree = 0.2;
                        change(p);
                      })
        .trees[0];
  };
  const Tree plain = first_tree([](Params&) {});
  const auto changed = [&](const Tree& tree) {
    return std::pair(tree[0].rows != plain[0].rows, features_in(tree) != features_in(plain));
  };
  EXPECT_EQ(changed(first_tree([](Params& p) { p.seed = 5; })), std::pair(true, true));
  EXPECT_EQ(changed(first_tree([](Params& p) { p.bagging_seed = 5; })), std::pair(true, false));
  EXPECT_EQ(changed(first_tree([](Params& p) { p.feature_fraction_seed = 5; })), std::pair(false, true));
}

TEST_P(Parameter, EarlyStoppingCutsTheModelBackToItsBestRound) {
  const TestTable validation = make_table({.columns = 10, .seed = 2});
  Params params;
  params.learning_rate = 0.9;
  params.early_stopping = 4;
  const TrialResult result = run_trial({&table(), &validation}, params, here());
  EXPECT_EQ(result.rounds_run, result.best_round + 4);
  EXPECT_EQ(std::ranges::min_element(result.curve) - result.curve.begin() + 1, result.best_round);
  EXPECT_EQ(result.models[0].rounds(), result.best_round);
  EXPECT_NEAR(result.scores[0].mean, rmse(result.models[0], validation), 1e-12);
}

TEST_P(Parameter, MetricsFollowTheirDefinitions) {
  const TestTable training = make_table({.objective = Objective::binary});
  const TestTable held = make_table({.objective = Objective::binary, .weighted = true, .seed = 2});
  Params params;
  params.objective = Objective::binary;
  params.rounds = 3;
  params.max_leaves = 4;  // so that many rows tie
  params.metrics = {Metric::mse, Metric::mae, Metric::logloss, Metric::error, Metric::auc};
  const TrialResult result = run_trial({&training, &held}, params, here(2));
  const std::vector<double> p = predict_values(result.models[0], held.features());

  std::vector<double> sums(5);
  std::vector<double> weights(5);
  const auto add = [&](std::size_t metric, double value, double weight) {
    sums[metric] += value * weight;
    weights[metric] += weight;
  };
  for (std::size_t row = 0; row < held.rows(); ++row) {
    const double error = std::abs(p[row] - held.labels[row]);
    add(0, error * error, held.weights[row]);
    add(1, error, held.weights[row]);
    add(2, -std::log(1 - error), held.weights[row]);
    add(3, error > 0.5 ? 1 : 0, held.weights[row]);
    for (std::size_t other = 0; other < held.rows(); ++other) {
      if (held.labels[row] <= held.labels[other]) continue;
      add(4, p[row] == p[other] ? 0.5 : static_cast<double>(p[row] > p[other]),
          held.weights[row] * held.weights[other]);
    }
  }
  for (std::size_t metric = 0; metric < sums.size(); ++metric)
    EXPECT_NEAR(result.scores[metric].mean, sums[metric] / weights[metric], 1e-10) << metric;
}

}  // namespace
}  // namespace shardboost::test
