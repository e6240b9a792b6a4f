#include "core/means/target_means.hpp"

#include <cmath>
#include <numeric>

#include "core/model/mean_tables.hpp"
#include "core/util/random.hpp"
#include "shardboost/explain.hpp"
#include "training/harness.hpp"

namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(MeanEncoding);

Params encoded(CategoryEncoding encoding, int pairs = 0, Objective objective = Objective::l2) {
  Params params{.objective = objective, .rounds = 4, .learning_rate = 0.3, .max_leaves = 8};
  params.category_encoding = encoding;
  params.category_pairs = pairs;
  return params;
}

TestTable table_of_categories(Objective objective = Objective::l2, bool weighted = false) {
  return make_table(
      {.columns = 2, .objective = objective, .missing = 0.05, .weighted = weighted, .levels = {3, 12, 150}});
}

double luck_of(std::size_t row, std::uint64_t use) { return unit_interval(hash_of(mix(use), row)); }

// Categories of these sizes, drawn evenly, and labels of 0.
TestTable drawn_levels(std::size_t rows, const std::vector<std::size_t>& levels, std::uint64_t seed) {
  TestTable table{levels.size(), 0, {}, std::vector<double>(rows), {}};
  table.levels = levels;
  for (std::size_t i = 0; i < rows * levels.size(); ++i)
    table.values.push_back(std::floor(luck_of(i, seed) * static_cast<double>(levels[i % levels.size()])));
  return table;
}

TEST_P(MeanEncoding, IsTheSameEverywhereAndBesideOtherEncodings) {
  for (const Objective objective : {Objective::l2, Objective::multiclass}) {
    const TestTable table = table_of_categories(objective, objective == Objective::l2);
    const Problem problem{.table = &table, .folds = FoldSpec{.count = 2}};
    std::vector<Params> trials{
        encoded(CategoryEncoding::sets, 0, objective), encoded(CategoryEncoding::means, 0, objective),
        encoded(CategoryEncoding::both, 2, objective), encoded(CategoryEncoding::sets, 1, objective)};
    for (Params& params : trials) params.colsample_bytree = 0.7;
    trials[2].extra_trees = true;
    expect_same_everywhere(problem, trials,
                           {here(), here(3), {.device = GetParam(), .growth = Growth::stepwise}});
    trials[1].max_bin = 15;
    const std::vector<TrialResult> together = run_trials(problem, trials, here());
    for (std::size_t i = 0; i < trials.size(); ++i)
      EXPECT_TRUE(same_results(together[i], run_trial(problem, trials[i], here()))) << i;
    EXPECT_TRUE(together[0].models[0].means.empty());
    EXPECT_FALSE(together[1].models[0].means.empty());
  }
}

TEST_P(MeanEncoding, AModelPredictsWhatTrainingScored) {
  const TestTable table = table_of_categories();
  TestTable validation = make_table({.columns = 2, .missing = 0.05, .seed = 2, .levels = {3, 12, 150}});
  validation.at(0, 4) = -1;  // a level that training did not have
  Params params = encoded(CategoryEncoding::means, 3);
  params.rounds = 12;
  const TrialResult result = run_trial({&table, &validation}, params, here());
  EXPECT_TRUE(std::ranges::any_of(result.models[0].means, &MeanTable::is_pair));
  EXPECT_NEAR(rmse(result.models[0], validation), result.scores[0].mean, 1e-12);
}

TEST_P(MeanEncoding, ResumesToTheSameBits) {
  const TestTable table = table_of_categories();
  const Params params = encoded(CategoryEncoding::both, 1);
  with_trainer({.table = &table, .folds = FoldSpec{.count = 2}}, {params}, here(2),
               [&](Trainer& trainer, Backend&, int) {
                 TrialRequest request{.params = params, .keep_models = true};
                 const TrialResult whole = trainer.run({request}).front();
                 trainer.start(request);
                 trainer.advance();
                 trainer.advance();
                 request.resume = std::make_shared<TrialSnapshot>(trainer.snapshot(0));
                 trainer.stop(0);
                 EXPECT_TRUE(same_results(trainer.run({request}).front(), whole));
               });
}

TEST(TargetMeans, HeldOutLabelsDoNotReachAFoldsModel) {
  TestTable table = table_of_categories();
  const Problem problem{.table = &table, .folds = FoldSpec{.count = 3, .shuffle = false}};
  const TrialResult before = run_trial(problem, encoded(CategoryEncoding::means, 2), {});
  for (std::size_t row = 0; row < table.rows() / 3; ++row) table.labels[row] = 1e6 * luck_of(row, 1);
  const TrialResult after = run_trial(problem, encoded(CategoryEncoding::means, 2), {});
  EXPECT_TRUE(before.models[0] == after.models[0]);
  EXPECT_FALSE(before.models[1] == after.models[1]);
}

TEST(TargetMeans, ARowsOwnLabelDoesNotReachItsFeatures) {
  TestTable table = table_of_categories();
  const auto all_values = [&] {
    LoneCommunicator alone;
    const Dataset data(alone, table.schema(), table.shard());
    const std::unique_ptr<TargetMeans> means = TargetMeans::make(data, {}, {.target_means = true});
    std::vector<std::uint32_t> rows(table.rows());
    std::iota(rows.begin(), rows.end(), 0);
    return means->table().training().source->gather(rows);
  };
  const std::vector<double> before = all_values();
  table.labels[0] += 100;
  const std::vector<double> after = all_values();
  const std::size_t width = before.size() / table.rows();
  ASSERT_EQ(width, table.columns + 4);  // the category of three levels has none
  for (std::size_t column = table.columns; column < width; ++column)
    EXPECT_NEAR(before[column], after[column], 1e-9);
  double moved = 0;
  for (std::size_t row = 1; row < table.rows(); ++row)
    moved = std::max(moved, std::abs(before[(row + 1) * width - 2] - after[(row + 1) * width - 2]));
  EXPECT_GT(moved, 0.01);
}

TEST(TargetMeans, NothingIsLearnedFromIdentifiersAndShuffledLabels) {
  const auto noise = [](std::uint64_t seed) {
    TestTable table = drawn_levels(3000, {3000, 600}, seed);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      table.at(row, 0) = static_cast<double>(row);
      table.labels[row] = luck_of(row, seed + 1) < 0.5 ? -1 : 1;
    }
    return table;
  };
  const TestTable table = noise(10);
  const TestTable fresh = noise(20);
  for (const Params& params : {encoded(CategoryEncoding::means), encoded(CategoryEncoding::both),
                               encoded(CategoryEncoding::both, 1)}) {
    Params constant = params;
    constant.min_child_samples = 3000;
    const auto results = run_trials({.table = &table, .folds = FoldSpec{}}, {params, constant}, {});
    EXPECT_GE(results[0].scores[0].mean, results[1].scores[0].mean);
    const Model model = train(table, params, {});
    EXPECT_GE(rmse(model, fresh), rmse(train(table, constant, {}), fresh));
    EXPECT_GT(rmse(model, table), 0.9);  // a leak would fit the training rows
  }
}

TEST(TargetMeans, LearnManyLevelsAtOnceAndAtAnyScale) {
  for (const double shift : {0.0, 1e9}) {
    const auto table_from = [&](std::uint64_t seed) {
      TestTable table = drawn_levels(4000, {400}, seed);
      for (std::size_t row = 0; row < table.rows(); ++row)
        table.labels[row] =
            shift + luck_of(static_cast<std::size_t>(table.at(row, 0)), 1) + 0.1 * luck_of(row, seed + 1);
      return table;
    };
    const auto loss = [&](CategoryEncoding encoding) {
      return rmse(train(table_from(10), encoded(encoding), {}), table_from(20));
    };
    EXPECT_LT(loss(CategoryEncoding::means), 0.7 * loss(CategoryEncoding::sets));
  }
}

TEST(TargetMeans, ThePairThatMattersIsFoundAndSharesItsCredit) {
  TestTable table = drawn_levels(4000, {9, 20, 6, 20}, 3);
  for (std::size_t row = 0; row < table.rows(); ++row)
    table.labels[row] = luck_of(static_cast<std::size_t>(20 * table.at(row, 1) + table.at(row, 3)), 1);
  const Model model = train(table, encoded(CategoryEncoding::sets, 1), {});
  EXPECT_LT(rmse(model, table), 0.5 * rmse(train(table, encoded(CategoryEncoding::sets), {}), table));
  ASSERT_EQ(model.means.size(), 1);
  EXPECT_EQ(model.means[0].features, (std::vector<std::uint32_t>{1, 3}));

  const std::vector<FeatureImportance> importance = feature_importance(model);
  EXPECT_NEAR(importance[1].gain / importance[3].gain, 1, 0.02);
  const std::vector<double> shap = predict_shap(model, table.features());
  EXPECT_NEAR(shap[1], shap[3], 0.01);
  EXPECT_NEAR(std::accumulate(shap.begin(), shap.begin() + 5, 0.0),
              predict_margins(model, table.features())[0], 1e-12);
  EXPECT_THROW(with_means_as_sets(model), InputError);

  Params apart = encoded(CategoryEncoding::sets, 1);
  apart.interaction_constraints = {{"0", "1"}, {"2", "3"}};
  EXPECT_TRUE(train(table, apart, {}).means.empty());
}

TEST(TargetMeans, PredictAndExplainAsSetsOfLevelsDo) {
  TestTable table = table_of_categories();
  const Model model = train(table, encoded(CategoryEncoding::both), {});
  const Model sets = with_means_as_sets(model);
  ASSERT_FALSE(model.means.empty());
  table.at(0, 4) = -1;
  EXPECT_EQ(predict_margins(model, table.features()), predict_margins(sets, table.features()));
  EXPECT_EQ(predict_shap(model, table.features()), predict_shap(sets, table.features()));
}

}  // namespace
}  // namespace shardboost::test
