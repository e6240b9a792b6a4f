#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/params/table.hpp"
#include "shardboost/error.hpp"
#include "training/harness.hpp"

// The objectives, and what else decides the derivatives.
namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(Derivative);

constexpr std::array kPointwise{Objective::l2,       Objective::l1,      Objective::huber,
                                Objective::quantile, Objective::poisson, Objective::gamma,
                                Objective::tweedie,  Objective::binary,  Objective::multiclass};

Params few_rounds(Objective objective, int rounds = 2) {
  return {.objective = objective, .rounds = rounds, .max_leaves = 7, .max_bin = 31, .quantile = 0.8};
}

TrialResult run_request(const Problem& problem, const TrialRequest& request, const Placement& placement) {
  TrialResult result;
  with_trainer(problem, {request.params}, placement, [&](Trainer& trainer, Backend&, int rank) {
    TrialResult own = trainer.run({request})[0];
    if (rank == 0) result = std::move(own);
  });
  return result;
}

// The loss that an objective descends, from its own metric.
double descended_loss(const Params& params, std::array<double, 3> margins, double step, double label) {
  const std::uint32_t outputs = params.objective == Objective::multiclass ? 3 : 1;
  const Metric metric = spec_of(params.objective).metric;
  margins[0] += step;
  const double loss =
      row_loss({metric, params.objective, outputs, real_param(params, spec_of(metric).parameter)},
               {margins.data(), 1, outputs}, label);
  return metric == Metric::rmse || spec_of(metric).reads == Reading::log_means ? loss / 2 : loss;
}

TEST(Descriptors, AreListedInTheOrderOfTheirEnumerations) {
  for (const auto& choice : objectives::List::kChoices)
    EXPECT_EQ(spec_of(choice.value).choice.name, choice.name);
  for (const auto& choice : metrics::List::kChoices)
    EXPECT_EQ(spec_of(choice.value).choice.name, choice.name);
}

TEST(Derivatives, MatchFiniteDifferencesOfTheLoss) {
  constexpr double kStep = 1e-4;
  for (const Objective objective : kPointwise) {
    Params params = few_rounds(objective);
    params.poisson_max_delta_step = 0;
    const bool multiclass = objective == Objective::multiclass;
    for (const double margin : {-2.3, 0.4, 1.7}) {
      for (const double label : {objective == Objective::gamma ? 3.5 : 0.0, 1.0}) {
        SCOPED_TRACE(testing::Message() << static_cast<int>(objective) << " at " << margin << ", " << label);
        const std::array margins{margin, 0.2, -1.0};
        const auto loss = [&](double step) { return descended_loss(params, margins, step, label); };
        const Derivatives own =
            derivatives(loss_of(params), margin - (multiclass ? log_sum_exp({margins.data(), 1, 3}) : 0),
                        label, 0, multiclass ? 3 : 1);
        EXPECT_NEAR(own.gradient, (loss(kStep) - loss(-kStep)) / (2 * kStep), 1e-6);
        if (has_unit_hessian(objective)) continue;
        EXPECT_NEAR(own.hessian / (multiclass ? 1.5 : 1),
                    (loss(kStep) - 2 * loss(0) + loss(-kStep)) / (kStep * kStep), 1e-4);
      }
    }
  }
}

// With each pair's stake held fixed, LambdaRank descends the logistic loss of the pairs.
TEST_P(Derivative, OfLambdaRankMatchesFiniteDifferencesOfItsPairs) {
  TestTable table{1, 0, {0, 1, 2, 3}, {0, 2, 1, 0}, {}, {0.9, 0.1, -0.4, -0.7}, {5, 5, 5, 5}};
  const auto gain = [&](std::size_t row) { return std::exp2(table.labels[row]) - 1; };
  const auto discount = [](std::size_t place) { return 1 / std::log2(static_cast<double>(place) + 2); };
  const auto pair_loss = [&](std::size_t moved, double step) {
    double loss = 0;
    for (std::size_t high = 0; high < 4; ++high) {
      for (std::size_t low = 0; low < 4; ++low) {
        if (gain(high) <= gain(low)) continue;
        const double lead = table.offsets[high] - table.offsets[low];
        const double stake =
            (gain(high) - gain(low)) * std::abs(discount(high) - discount(low)) / (0.01 + std::abs(lead));
        loss +=
            stake * std::log1p(std::exp(-(lead + (high == moved ? step : 0) - (low == moved ? step : 0))));
      }
    }
    return loss;
  };
  const Params params{.objective = Objective::lambdarank,
                      .rounds = 1,
                      .learning_rate = 1,
                      .min_child_samples = 1,
                      .min_child_weight = 0,
                      .reg_lambda = 0};
  const std::vector<double> steps = predict_margins(train(table, params, here()), table.features());
  constexpr double kStep = 1e-4;
  for (std::size_t row = 0; row < 4; ++row) {
    const double slope = (pair_loss(row, kStep) - pair_loss(row, -kStep)) / (2 * kStep);
    const double curvature =
        (pair_loss(row, kStep) - 2 * pair_loss(row, 0) + pair_loss(row, -kStep)) / (kStep * kStep);
    EXPECT_NEAR(steps[row], -slope / curvature, 1e-4) << row;
  }
}

TEST_P(Derivative, GivesTheSameBitsEverywhereForEachObjectiveAndMetric) {
  const std::vector<std::pair<Objective, std::vector<Metric>>> cases{
      {Objective::huber, {Metric::huber}},
      {Objective::quantile, {Metric::quantile}},
      {Objective::poisson, {Metric::poisson, Metric::rmse}},
      {Objective::gamma, {Metric::gamma}},
      {Objective::tweedie, {Metric::tweedie}},
      {Objective::binary, {Metric::aucpr, Metric::auc}},
      {Objective::multiclass, {Metric::auc, Metric::aucpr}},
      {Objective::lambdarank, {{Metric::ndcg, 3}, Metric::ndcg, {Metric::map, 5}}}};
  for (const auto& [objective, metrics] : cases) {
    SCOPED_TRACE(static_cast<int>(objective));
    TestTable table = make_table({.objective = objective, .missing = 0.1, .weighted = true});
    if (objective != Objective::multiclass) {
      for (const double weight : table.weights) table.offsets.push_back(std::sin(weight));
    }
    Params plain = few_rounds(objective, 1);
    plain.metrics = metrics;
    plain.balance_classes = table.classes != 0;
    Params sampled = plain;
    sampled.data_sample_strategy = RowSampling::goss;
    sampled.rounds = 2;
    expect_same_everywhere({&table, nullptr, FoldSpec{.count = 2}}, {plain, sampled},
                           {{.device = GetParam(), .threads = 2}, here(3)});
  }
}

TEST_P(Derivative, LowersEachObjectivesOwnLoss) {
  for (const Objective objective : {Objective::huber, Objective::quantile, Objective::poisson,
                                    Objective::gamma, Objective::tweedie, Objective::lambdarank}) {
    const TestTable table = make_table({.objective = objective});
    const TestTable other = make_table({.objective = objective, .seed = 2});
    Params params = few_rounds(objective, 6);
    params.learning_rate = 0.3;
    params.early_stopping = 6;
    const std::vector<double> curve = run_trial({&table, &other}, params, here()).curve;
    EXPECT_TRUE(is_better(spec_of(objective).metric, curve.back(), curve.front()))
        << static_cast<int>(objective);
  }
}

TEST_P(Derivative, OfAQuantileLeavesThatShareOfTheLabelsBelow) {
  const TestTable table = make_table({.rows = 2000});
  for (const double share : {0.1, 0.8}) {
    Params params = few_rounds(Objective::quantile, 1);
    params.quantile = share;
    params.learning_rate = 1;
    const std::vector<double> values = predict_values(train(table, params, here()), table.features());
    const int below = std::inner_product(values.begin(), values.end(), table.labels.begin(), 0, std::plus(),
                                         std::greater());
    EXPECT_NEAR(below / 2000.0, share, 0.005);
  }
}

TEST_P(Derivative, ShowsEachObjectivesParameter) {
  const auto differs = [&](Objective objective, auto change) {
    const TestTable table = make_table({.objective = objective});
    Params params = few_rounds(objective);
    const Model plain = train(table, params, here());
    change(params);
    return train(table, params, here()).trees != plain.trees;
  };
  EXPECT_TRUE(differs(Objective::huber, [](Params& p) { p.huber_delta = 0.3; }));
  EXPECT_TRUE(differs(Objective::poisson, [](Params& p) { p.poisson_max_delta_step = 0.1; }));
  EXPECT_TRUE(differs(Objective::multiclass, [](Params& p) { p.multiclass_hessian_factor = 2; }));
  EXPECT_TRUE(differs(Objective::tweedie, [](Params& p) { p.tweedie_variance_power = 1.2; }));
  EXPECT_TRUE(differs(Objective::lambdarank, [](Params& p) { p.lambdarank_truncation_level = 2; }));
}

TEST_P(Derivative, UnderClassWeightsIsAsUnderThoseRowWeights) {
  // Cuts follow row weights but not class weights, so each value has a bin.
  TestTable table = make_table({.objective = Objective::binary, .distinct = 20});
  Params scaled = few_rounds(Objective::binary);
  scaled.scale_pos_weight = 4;
  Params named = few_rounds(Objective::binary);
  named.class_weight = {{"1", 4}};
  Params balanced = few_rounds(Objective::binary);
  balanced.balance_classes = true;
  const std::vector<TrialResult> results = run_trials({&table}, {scaled, named, balanced}, here());
  for (const double label : table.labels) table.weights.push_back(label == 1 ? 4 : 1);
  const Model expected = train(table, few_rounds(Objective::binary), here());
  EXPECT_EQ(results[0].models[0].trees, expected.trees);
  EXPECT_EQ(results[1].models[0].trees, expected.trees);
  EXPECT_NEAR(results[2].models[0].base_margins[0], 0, 1e-12);
}

TEST_P(Derivative, UnderAnOffsetFitsWhatIsLeft) {
  TestTable table = make_table({});
  const std::vector<double> expected =
      predict_margins(train(table, few_rounds(Objective::l2), here()), table.features());
  for (double& label : table.labels)
    label += table.offsets.emplace_back(std::round(1000 * std::sin(label * 77)));
  const std::vector<double> margins =
      predict_margins(train(table, few_rounds(Objective::l2), here()), table.features());
  for (std::size_t row = 0; row < table.rows(); ++row) ASSERT_NEAR(margins[row], expected[row], 1e-9);
}

TEST_P(Derivative, UnderGossKeepsItsShareOfRowsAndStandsForThemAll) {
  const TestTable table = make_table({.rows = 20000, .columns = 3});
  for (const auto& [top, other] : {std::pair(0.2, 0.1), std::pair(0.5, 0.1), std::pair(0.2, 0.4)}) {
    for (const Objective objective : {Objective::l2, Objective::l1}) {  // under l1 all sizes are tied
      Params params = few_rounds(objective, 1);
      params.data_sample_strategy = RowSampling::goss;
      params.top_rate = top;
      params.other_rate = other;
      const TreeNode root = train(table, params, here()).trees[0][0];
      EXPECT_NEAR(static_cast<double>(root.rows) / 20000, top + other, 0.015);
      EXPECT_NEAR(root.cover / 20000, 1, 0.06);
    }
  }
}

TEST_P(Derivative, FromACustomObjectiveGivesTheBuiltInOnesTrees) {
  TestTable table = make_table({});
  table.labels.assign(table.rows(), 0);
  for (std::size_t row = 0; row < table.rows(); row += 2)
    table.labels[row + 1] = -(table.labels[row] = table.at(row, 0));
  const auto squared_error = [&](std::size_t, std::span<const double> margins, std::span<double> gradients,
                                 std::span<double> hessians) {
    std::ranges::transform(margins, table.labels, gradients.begin(), std::minus());
    std::ranges::fill(hessians, 1);
  };
  const TrialRequest request{.params = few_rounds(Objective::custom),
                             .rows = TrialRows::all,
                             .keep_models = true,
                             .custom_objective = squared_error};
  const auto custom = predict_margins(run_request({&table}, request, here()).models[0], table.features());
  const auto built_in = predict_margins(train(table, few_rounds(Objective::l2), here()), table.features());
  for (std::size_t row = 0; row < table.rows(); ++row) ASSERT_NEAR(custom[row], built_in[row], 1e-12);
}

TEST_P(Derivative, IsRefusedForLabelsOutsideItsDomain) {
  const TestTable signed_labels = make_table({});
  const TestTable counts = make_table({.objective = Objective::poisson});
  EXPECT_THROW(train(signed_labels, few_rounds(Objective::poisson), here()), InputError);
  EXPECT_THROW(train(counts, few_rounds(Objective::gamma), here()), InputError);
  EXPECT_THROW(train(counts, few_rounds(Objective::lambdarank), here()), InputError);
}

}  // namespace
}  // namespace shardboost::test
