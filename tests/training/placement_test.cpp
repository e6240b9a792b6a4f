#include <algorithm>

#include "core/boosting/row_margins.hpp"
#include "cpu/backend.hpp"
#include "training/harness.hpp"

// What ranks send, and where the table lies.
namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(Sharding);
SHARDBOOST_TEST_ON_EACH_DEVICE(LargeTable);

Traffic traffic_of(const Problem& problem, const std::vector<Params>& trials, const Placement& placement) {
  Traffic traffic;
  with_trainer(problem, trials, placement, [&](Trainer& trainer, Backend& backend, int rank) {
    std::vector<TrialRequest> requests;
    requests.reserve(trials.size());
    for (const Params& params : trials) requests.push_back({std::ssize(requests), params, TrialRows::all});
    trainer.run(requests);
    if (rank == 0) traffic = backend.profile().traffic();
  });
  return traffic;
}

TEST_P(Sharding, MakesOneCollectivePerStepForAllNodesAndJobs) {
  const TestTable table = make_table({.rows = 2000});
  const auto calls = [&](int depth, std::size_t trials) {
    const Params params{
        .rounds = 1, .max_leaves = 0, .max_depth = depth, .max_bin = 15, .min_child_samples = 1};
    return traffic_of({&table}, std::vector(trials, params), here(2)).calls;
  };
  EXPECT_EQ(calls(6, 1), calls(1, 1) + 5);
  EXPECT_EQ(calls(6, 4), calls(6, 1));
}

TEST_P(Sharding, SendsOnlyBuiltHistogramsOfSampledFeatures) {
  const TestTable table = make_table({.rows = 2000, .columns = 40, .distinct = 9});
  const auto bytes = [&](int depth, double share) {
    const Params params{.rounds = 1, .max_leaves = 0, .max_depth = depth, .colsample_bytree = share};
    const Placement whole{.device = GetParam(), .ranks = 2, .exchange = Exchange::allreduce};
    return traffic_of({&table}, {params}, whole).bytes;
  };
  // A node of under 2,048 rows needs 11 bits for their count, and about 30 for their gradients.
  constexpr double kFeatureBytes = (9 + 1) * (11 + 30) / 8.0;
  EXPECT_NEAR(bytes(1, 1) - bytes(1, 0.25), 30 * kFeatureBytes, 2 * kFeatureBytes);
  EXPECT_LT(bytes(2, 1) - bytes(1, 1), 40 * kFeatureBytes + 4 * sizeof(LeafSums));
}

TEST_P(Sharding, ByScatteringFeaturesGivesTheSameBits) {
  const TestTable table = make_table(
      {.rows = 500, .columns = 100, .objective = Objective::binary, .missing = 0.1, .distinct = 5});
  const Params plain{.objective = Objective::binary, .rounds = 2, .max_leaves = 12, .min_child_samples = 2};
  Params sampled = plain;
  sampled.colsample_bytree = sampled.colsample_bynode = 0.5;
  sampled.monotone_constraints = {{"0", 1}};
  std::vector<Placement> placements;
  for (const int ranks : {2, 3, 5})
    placements.push_back({.device = GetParam(), .ranks = ranks, .exchange = Exchange::scatter});
  expect_same_everywhere({&table, nullptr, FoldSpec{.count = 2}}, {plain, sampled}, placements);
}

TEST_P(Sharding, KeepsADeepTreeWithinASmallPlan) {
  const TestTable table = make_table({.rows = 1000, .columns = 3});
  const Params params{
      .rounds = 1, .max_leaves = 0, .max_depth = 25, .max_bin = 63, .min_child_samples = 1, .reg_lambda = 0};
  const Placement tight{.device = GetParam(), .ranks = 2, .budget = 2 << 20};
  expect_same_everywhere({&table}, {params}, {tight});
  with_trainer({&table}, {params}, tight, [&](Trainer& trainer, Backend&, int) {
    EXPECT_GT(leaves_in(trainer.run({{0, params, TrialRows::all, true}})[0].models[0].trees[0]), 500);
    EXPECT_LE(trainer.memory().peak_bytes, tight.budget);
  });
}

TEST_P(LargeTable, StaysOutsideTheDeviceAndGivesTheSameBits) {
  const TestTable table =
      make_table({.rows = 6000, .columns = 500, .missing = 0.1, .distinct = 4, .levels = {9}});
  Params coarse{.rounds = 2, .max_leaves = 6};
  Params fine = coarse;
  coarse.max_bin = 3;
  const Placement half{.device = GetParam(), .budget = 1500 << 10};
  expect_same_everywhere({&table, nullptr, FoldSpec{.count = 2}}, {coarse, fine}, {half});
  with_trainer({&table}, {fine}, half, [&](Trainer& trainer, Backend&, int) {
    EXPECT_GE(trainer.plan().paged_bytes, 2 * half.budget);
    EXPECT_LE(trainer.plan().bytes, half.budget);
  });
  with_trainer({&table}, {fine}, here(),
               [](Trainer& trainer, Backend&, int) { EXPECT_EQ(trainer.plan().paged_bytes, 0); });
}

class RunsOfSeven final : public FeatureSource {
 public:
  explicit RunsOfSeven(const TestTable& table) : table_(&table) {}

  void scan(const VisitRows& visit) const override {
    for (std::size_t first = 0; first < table_->rows(); first += 7) {
      visit(first, MatrixView::row_major(&table_->values[first * table_->columns],
                                         std::min<std::size_t>(7, table_->rows() - first), table_->columns));
    }
  }

 private:
  const TestTable* table_;
};

TEST(StreamedTable, GivesTheSameModelsAndPredictionsAsOneInMemory) {
  TestTable table = make_table({.missing = 0.1, .weighted = true, .levels = {9}});
  for (std::size_t row = 0; row < 40; row += 1 + row / 20) table.weights[row] = 0;
  const RunsOfSeven source(table);
  LabeledRows streamed = table.shard();
  streamed.features.data = nullptr;
  streamed.source = &source;
  const Params params{.rounds = 2};
  Demand demand;
  demand.include(params);
  LoneCommunicator lone;
  std::vector<TrialResult> results;
  std::vector<std::vector<double>> predictions;
  for (const LabeledRows& rows : {table.shard(), streamed}) {
    const Dataset data(lone, table.schema(), rows);
    const auto backend = make_cpu_backend(lone, 1);
    Trainer trainer(*backend, data, make_folds(data, {.count = 2}), demand);
    results.push_back(trainer.run({{.params = params, .keep_models = true}})[0]);
    predictions.push_back(predict_out_of_fold(data, trainer.folds(), results.back().models));
  }
  EXPECT_TRUE(same_results(results[0], results[1]));
  EXPECT_EQ(predictions[0], predictions[1]);
}

}  // namespace
}  // namespace shardboost::test
