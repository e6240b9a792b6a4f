#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "shardboost/error.hpp"
#include "training/harness.hpp"

namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(AwkwardData);

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

// One round that fits the training rows exactly, if the features allow it.
Params memorize() {
  Params params;
  params.rounds = 1;
  params.learning_rate = 1;
  params.reg_lambda = 0;
  params.min_child_samples = 1;
  return params;
}

bool all_finite(const Model& model) {
  return std::ranges::all_of(model.trees, [](const Tree& tree) {
    return std::ranges::all_of(
        tree, [](const TreeNode& node) { return !node.is_leaf() || std::isfinite(node.value); });
  });
}

TEST_P(AwkwardData, ExtremeValuesKeepTheirOrderInTrainingAndPrediction) {
  const double largest = std::numeric_limits<double>::max();
  TestTable table{1,
                  0,
                  {-kInfinity, -largest, -1e300, -5e-324, -0.0, 5e-324, 1e-323, 1, std::nextafter(1, 2),
                   1e300, largest, kInfinity, kMissing},
                  {},
                  {}};
  for (std::size_t row = 0; row < table.values.size(); ++row)
    table.labels.push_back(static_cast<double>(row));
  const TrialResult result = run_trial({&table, &table}, memorize(), here());
  EXPECT_NEAR(rmse(result.models[0], table), 0, 1e-9);
  EXPECT_NEAR(result.scores[0].mean, 0, 1e-9);
  const double zero = 0;
  EXPECT_NEAR(predict_values(result.models[0], MatrixView::row_major(&zero, 1, 1))[0], 4, 1e-9);
}

TEST_P(AwkwardData, ColumnsWithoutInformationGiveAConstantModel) {
  for (const double value : {3.0, kMissing}) {
    TestTable table = make_table({});
    std::ranges::fill(table.values, value);
    const Model model = train(table, memorize(), here());
    EXPECT_EQ(leaves_in(model.trees[0]), 1);
    EXPECT_NEAR(predict_values(model, table.features())[0],
                std::reduce(table.labels.begin(), table.labels.end()) / table.rows(), 1e-12);
  }
}

TEST_P(AwkwardData, MissingnessAloneCanSplit) {
  for (const int distinct : {1, 0}) {
    TestTable table = make_table({.columns = 1, .missing = 0.3, .distinct = distinct});
    for (std::size_t row = 0; row < table.rows(); ++row)
      table.labels[row] = std::isnan(table.at(row, 0)) ? 5 : 1;
    const Model model = train(table, memorize(), here());
    EXPECT_EQ(leaves_in(model.trees[0]), 2);
    EXPECT_NEAR(rmse(model, table), 0, 1e-9);
    EXPECT_NEAR(predict_values(model, MatrixView::row_major(&kInfinity, 1, 1))[0], 1, 1e-9);
  }
}

TEST_P(AwkwardData, RowsOfWeightZeroAreAsIfDeleted) {
  for (const Objective objective : {Objective::l2, Objective::l1, Objective::binary}) {
    TestTable table =
        make_table({.rows = 2000, .objective = objective, .weighted = objective != Objective::l1});
    table.weights.resize(table.rows(), 1);
    std::vector<std::size_t> kept;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (row % 4 != 1) {
        kept.push_back(row);
        continue;
      }
      table.weights[row] = 0;
      table.labels[row] = table.at(row, 0) = 1e200;
    }
    const TestTable without = table.select(kept);
    Params params;
    params.objective = objective;
    params.rounds = 2;
    EXPECT_TRUE(same_results(run_trial({&table, nullptr, FoldSpec{.count = 2}}, params, here(2)),
                             run_trial({&without, nullptr, FoldSpec{.count = 2}}, params, here())));
  }
}

TEST_P(AwkwardData, BadLabelsAndWeightsAreRefusedOnEveryRank) {
  const auto expect_refused = [](const TestTable& table, const std::string& words) {
    try {
      train(table, {}, here(3));
      ADD_FAILURE() << "accepted, and not refused with: " << words;
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
    }
  };
  TestTable table = make_table({.weighted = true});
  table.labels[555] = kMissing;
  expect_refused(table, "row 555: label nan");
  table.labels[555] = 0;
  table.weights[300] = -1;
  expect_refused(table, "row 300: weight -1");
  std::ranges::fill(table.weights, 0);
  expect_refused(table, "every training row has weight 0");
  expect_refused(table.select({}), "no rows");
}

TEST_P(AwkwardData, AClassOfOneRowGivesAFiniteLossAndAnUndefinedAuc) {
  for (const Objective objective : {Objective::binary, Objective::multiclass}) {
    TestTable table = make_table({.objective = objective});
    const auto rare = static_cast<double>(table.classes - 1);
    std::ranges::replace(table.labels, rare, 0.0);
    table.labels[7] = rare;
    Params params;
    params.objective = objective;
    params.rounds = 3;
    params.metrics = {Metric::logloss, objective == Objective::binary ? Metric::auc : Metric::error};
    const TrialResult result =
        run_trial({&table, nullptr, FoldSpec{.kind = FoldKind::stratified}}, params, here());
    EXPECT_TRUE(std::isfinite(result.scores[0].mean));
    EXPECT_EQ(std::ranges::count_if(result.scores[1].folds, [](double score) { return std::isnan(score); }),
              objective == Objective::binary ? 4 : 0);
  }
}

TEST_P(AwkwardData, SeparableClassesKeepFiniteLeavesWithoutRegularization) {
  TestTable table = make_table({.rows = 60, .columns = 1, .objective = Objective::binary});
  for (std::size_t row = 0; row < table.rows(); ++row) table.labels[row] = table.at(row, 0) > 0 ? 1 : 0;
  Params params = memorize();
  params.objective = Objective::binary;
  params.rounds = 5000;
  params.max_depth = 1;
  params.max_bin = 63;
  params.min_child_weight = 0;
  const Model model = train(table, params, here());
  EXPECT_TRUE(all_finite(model));
  EXPECT_LT(rmse(model, table), 1e-12);
}

TEST_P(AwkwardData, AConstantLabelIsPredictedExactly) {
  TestTable table = make_table({});
  std::ranges::fill(table.labels, 2.5);
  for (const Objective objective : {Objective::l2, Objective::l1}) {
    Params params = memorize();
    params.objective = objective;
    EXPECT_EQ(rmse(train(table, params, here()), table), 0);
  }
}

TEST_P(AwkwardData, OneClassOnlyIsRefused) {
  TestTable table = make_table({.objective = Objective::binary});
  std::ranges::fill(table.labels, 0);
  table.classes = 1;
  Params params;
  params.objective = Objective::binary;
  EXPECT_THROW(train(table, params, here()), InputError);
}

TEST_P(AwkwardData, ADivergingTrialFailsAlone) {
  const TestTable table = make_table({});
  Params calm;
  calm.rounds = 60;
  calm.max_leaves = 2;
  Params wild = calm;
  wild.learning_rate = 1000;
  const std::vector<TrialResult> results = run_trials({&table, &table}, {wild, calm}, here());
  EXPECT_NE(results[0].failure.find("diverged"), std::string::npos);
  EXPECT_TRUE(same_results(results[1], run_trial({&table, &table}, calm, here())));
}

}  // namespace
}  // namespace shardboost::test
