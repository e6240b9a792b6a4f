#include <memory>

#include "shardboost/error.hpp"
#include "training/harness.hpp"

// Training that stops and goes on.
namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(GoingOn);

Model continued(const TestTable& table, const Model& initial, const Params& params,
                const Placement& placement) {
  Model model;
  with_trainer({&table}, {params}, placement, [&](Trainer& trainer, Backend&, int rank) {
    const TrialRequest request{.params = params,
                               .rows = TrialRows::all,
                               .keep_models = true,
                               .initial_model = std::make_shared<Model>(initial)};
    const TrialResult result = trainer.run({request})[0];
    if (rank == 0) model = result.models[0];
  });
  return model;
}

TEST_P(GoingOn, FromAModelEqualsOneLongerRun) {
  const TestTable table = make_table({.objective = Objective::multiclass, .missing = 0.1, .levels = {9}});
  Params params{.objective = Objective::multiclass,
                .rounds = 2,
                .max_leaves = 6,
                .subsample = 0.7,
                .colsample_bytree = 0.6};
  const Model twice = continued(table, train(table, params, here()), params, here(2));
  params.rounds = 4;
  EXPECT_EQ(twice, train(table, params, {}));
}

TEST_P(GoingOn, FromAModelStillSendsNewLevelsTheWayOfMissingOnes) {
  TestTable table = make_table({.columns = 1, .missing = 0.2, .levels = {9}});
  const Model initial = train(table, {.rounds = 3}, here());
  table.levels[1] = 11;
  for (std::size_t row = 0; row < table.rows(); row += 2) table.at(row, 1) = 10;
  const Model extended = continued(table, initial, {.rounds = 0}, here());
  EXPECT_EQ(predict_margins(extended, table.features()), predict_margins(initial, table.features()));
  EXPECT_NE(extended.trees, initial.trees);
}

TEST_P(GoingOn, FromAModelScoresTheSameWhetherOrNotModelsAreKept) {
  const TestTable table = make_table({.levels = {9}});
  const Params params{.rounds = 1};
  const auto initial = std::make_shared<Model>(train(table, params, here()));
  with_trainer(
      {&table, nullptr, FoldSpec{.count = 2}}, {params}, here(), [&](Trainer& trainer, Backend&, int) {
        const auto results =
            trainer.run({{.id = 0, .params = params, .initial_model = initial},
                         {.id = 1, .params = params, .keep_models = true, .initial_model = initial}});
        EXPECT_EQ(results[0].scores[0].folds, results[1].scores[0].folds);
      });
}

TEST_P(GoingOn, FromAnotherKindOfModelIsRefused) {
  const TestTable table = make_table({});
  const Model initial = train(table, {.rounds = 1}, here());
  EXPECT_THROW(continued(table, initial, {.objective = Objective::l1}, here()), InputError);
  EXPECT_THROW(continued(make_table({.columns = 3}), initial, {}, here()), InputError);
}

TEST_P(GoingOn, FromASnapshotGivesTheSameBits) {
  TestTable table = make_table({.noise = 2, .levels = {9}});
  table.offsets.assign(table.rows(), 0.3);
  const Params params{
      .rounds = 20, .learning_rate = 0.9, .max_leaves = 6, .early_stopping = 3, .subsample = 0.8};
  for (const bool keep_models : {true, false}) {
    with_trainer({&table, nullptr, FoldSpec{.count = 2}}, {params}, here(2),
                 [&](Trainer& trainer, Backend&, int) {
                   TrialRequest request{.params = params, .keep_models = keep_models};
                   const TrialResult whole = trainer.run({request})[0];
                   trainer.start(request);
                   for (int round = 1; round < whole.rounds_run; ++round) trainer.advance();
                   request.resume = std::make_shared<TrialSnapshot>(trainer.snapshot(0));
                   trainer.stop(0);
                   EXPECT_LT(whole.best_round, request.resume->progress.rounds_run);
                   EXPECT_TRUE(same_results(trainer.run({request})[0], whole));
                 });
  }
}

}  // namespace
}  // namespace shardboost::test
