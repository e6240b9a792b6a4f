#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "training/harness.hpp"
#include "training/naive_trainer.hpp"

namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(Oracle);

struct OpenNode {
  std::size_t index;
  int depth;
  Rows rows;
  double best_gain;
};

// Replays the tree's splits, the largest recorded gain first. Each must be as good as any on offer then.
void expect_naive_choices(const Tree& tree, const NaiveTrainer& naive, const Params& params) {
  const auto open = [&](std::size_t index, int depth, Rows rows) {
    EXPECT_EQ(tree[index].rows, std::ssize(rows));
    const double best_gain = depth == params.max_depth && depth > 0 ? 0 : naive.best_split(rows).gain;
    return OpenNode{index, depth, std::move(rows), best_gain};
  };
  std::vector<OpenNode> frontier{open(0, 0, naive.all_rows())};
  const double tolerance = 0.001 * frontier[0].best_gain;
  const auto best_on_offer = [&] { return std::ranges::max(frontier, {}, &OpenNode::best_gain).best_gain; };

  while (frontier.size() < leaves_in(tree)) {
    OpenNode& next =
        *std::ranges::max_element(frontier, {}, [&](const OpenNode& node) { return tree[node.index].gain; });
    const TreeNode& split = tree[next.index];
    auto [left, right] = naive.divide(next.rows, {0, split.feature, split.value, split.missing_left != 0});
    const double gain = naive.gain_of(left, right);
    ASSERT_NEAR(gain, best_on_offer(), tolerance);
    ASSERT_NEAR(split.gain, gain, tolerance);
    const int depth = next.depth + 1;
    next = open(split.left, depth, std::move(left));
    frontier.push_back(open(split.left + 1, depth, std::move(right)));
  }
  if (std::ssize(frontier) != params.max_leaves) {
    EXPECT_LE(best_on_offer(), params.min_split_gain + tolerance);
  }
  for (const OpenNode& leaf : frontier)
    EXPECT_NEAR(tree[leaf.index].value, naive.leaf_value(leaf.rows), 1e-6);
}

TEST_P(Oracle, AgreesOnSplitsAndLeavesOfRandomTables) {
  for (std::uint64_t seed = 0; seed < 32; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const auto one_of = [&](auto... choices) {
      return std::array{choices...}[random() % sizeof...(choices)];
    };
    Params params;
    params.objective =
        std::array{Objective::l2, Objective::l1, Objective::binary, Objective::multiclass}[seed % 4];
    params.rounds = 3;
    params.learning_rate = 0.3;
    params.max_leaves = one_of(0, 2, 9, 40);
    params.max_depth = params.max_leaves == 0 ? one_of(3, 7) : one_of(0, 5);
    params.max_bin = one_of(7, 63, 255, 300);
    params.min_child_samples = one_of(1, 5, 20);
    params.min_child_weight = one_of(0.001, 0.77);
    params.reg_lambda = one_of(0.0, 1.0, 10.0);
    params.reg_alpha = one_of(0.0, 0.5);
    const TestTable table = make_table({.rows = one_of(150U, 900U),
                                        .columns = one_of(1U, 5U, 35U),
                                        .objective = params.objective,
                                        .missing = one_of(0.0, 0.2),
                                        .weighted = one_of(false, true),
                                        .distinct = one_of(0, 0, 5),
                                        .seed = seed});
    const Model model = train(table, params, here());
    NaiveTrainer naive(table, params);
    for (std::size_t tree = 0; tree < model.trees.size(); ++tree) {
      Model earlier = model;
      earlier.trees.resize(tree - tree % model.outputs());
      naive.set_gradients(predict_margins(earlier, table.features()), tree % model.outputs());
      ASSERT_NO_FATAL_FAILURE(expect_naive_choices(model.trees[tree], naive, params));
    }
  }
}

// The root's gain is the weakest, so every deeper split ties with it in rank until paths are compared.
TEST_P(Oracle, AgreesOnBestFirstOrderBelowAWeakRoot) {
  TestTable table = make_table({.rows = 3000, .columns = 4});
  for (std::size_t row = 0; row < table.rows(); ++row) {
    table.labels[row] = 0.01 * table.labels[row] + table.at(row, 0) * table.at(row, 1) * table.at(row, 2);
  }
  Params params;
  params.rounds = 1;
  params.min_child_samples = 2;
  for (const int leaves : {3, 12, 100}) {
    params.max_leaves = leaves;
    const Model model = train(table, params, here());
    NaiveTrainer naive(table, params);
    naive.set_gradients(std::vector<double>(table.rows(), model.base_margins[0]), 0);
    EXPECT_EQ(leaves_in(model.trees[0]), leaves);
    expect_naive_choices(model.trees[0], naive, params);
  }
}

// Trains both ways and compares the RMSE of all rows from `first_ordinary` on.
void expect_loss_of_doubles(const TestTable& table, const Placement& placement,
                            std::size_t first_ordinary = 0) {
  Params params;
  params.rounds = 200;
  params.max_leaves = 8;
  params.min_child_samples = 1;
  const auto loss = [&](const std::vector<double>& predictions) {
    double squares = 0;
    for (std::size_t row = first_ordinary; row < table.rows(); ++row)
      squares += std::pow(predictions[row] - table.labels[row], 2);
    return std::sqrt(squares);
  };
  const double ours = loss(predict_values(train(table, params, placement), table.features()));
  EXPECT_NEAR(ours / loss(NaiveTrainer(table, params).fit()), 1, 0.05);
}

constexpr TableSpec kOrdinary{.rows = 1000, .columns = 3};

TEST_P(Oracle, AgreesOnLabelsOfAnyScale) {
  for (const double scale : {1e-5, 1e9, 1e25}) {
    TestTable table = make_table(kOrdinary);
    for (double& label : table.labels) label = std::copysign(scale, label);
    expect_loss_of_doubles(table, here());
  }
}

TEST_P(Oracle, AgreesOnLabelsWithAHugeOffset) {
  TestTable table = make_table(kOrdinary);
  for (double& label : table.labels) label += 1e9;
  expect_loss_of_doubles(table, here());
}

TEST_P(Oracle, AgreesOnOrdinaryRowsBesideAHugeOutlier) {
  TestTable table = make_table(kOrdinary);
  table.labels[0] = 1e9;
  table.at(0, 0) = 100;
  expect_loss_of_doubles(table, here(), 1);
}

TEST_P(Oracle, AgreesOnWeightsOfTwelveOrdersOfMagnitude) {
  TestTable table = make_table(kOrdinary);
  for (std::size_t row = 0; row < table.rows(); ++row)
    table.weights.push_back(std::pow(10, row % 121 / 10.0 - 6));
  expect_loss_of_doubles(table, here());
}

}  // namespace
}  // namespace shardboost::test
