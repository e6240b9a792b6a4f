#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/model/predict.hpp"
#include "shardboost/error.hpp"
#include "training/harness.hpp"

// A model is a function of data, parameters and seed. The reference is always one CPU thread.
namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(SameBits);

constexpr Placement kReference{};

std::vector<Metric> all_metrics(Objective objective) {
  if (objective == Objective::binary) return {Metric::auc, Metric::logloss, Metric::error, Metric::rmse};
  if (objective == Objective::multiclass) return {Metric::logloss, Metric::error};
  return {Metric::rmse, Metric::mse, Metric::mae};
}

// A limit on leaves without sampling, and a limit on depth with every kind of it.
std::vector<Params> two_trials(Objective objective, int max_bin = 255) {
  Params by_leaves;
  by_leaves.objective = objective;
  by_leaves.metrics = all_metrics(objective);
  by_leaves.rounds = 2;
  by_leaves.max_leaves = 12;
  by_leaves.max_bin = max_bin;
  by_leaves.min_child_samples = 3;
  Params by_depth = by_leaves;
  by_depth.max_leaves = 0;
  by_depth.max_depth = 5;
  by_depth.subsample = 0.7;
  by_depth.colsample_bytree = by_depth.colsample_bylevel = by_depth.colsample_bynode = 0.8;
  return {by_leaves, by_depth};
}

TEST_P(SameBits, ForEachObjectiveOnAnyThreadsAndRanks) {
  for (const Objective objective : {Objective::l2, Objective::l1, Objective::binary, Objective::multiclass}) {
    for (const bool plain : {true, false}) {
      SCOPED_TRACE(testing::Message() << "objective " << static_cast<int>(objective) << ", plain " << plain);
      const TestTable table = make_table({.rows = 900,
                                          .columns = plain ? 5U : 34U,
                                          .objective = objective,
                                          .missing = plain ? 0 : 0.1,
                                          .weighted = !plain});
      expect_same_everywhere({&table, nullptr, FoldSpec{.count = 2}},
                             two_trials(objective, plain ? 255 : 300),
                             {{.device = GetParam(), .threads = 2}, here(plain ? 2 : 3)});
    }
  }
}

// Few launches, so that it can run under compute-sanitizer's racecheck, where each takes milliseconds.
TEST_P(SameBits, InEveryVariantOfEachKernel) {
  const Placement stepwise{.device = GetParam(), .growth = Growth::stepwise};
  for (const Objective objective : {Objective::l1, Objective::binary}) {
    Params params = two_trials(objective)[0];
    params.rounds = 1;
    params.max_depth = 2;
    const TestTable narrow = make_table({.rows = 4000, .columns = 2, .objective = objective, .missing = 0.1});
    for (const int max_bin : {255, 300, 3500}) {
      params.max_bin = max_bin;
      expect_same_everywhere(
          {&narrow, &narrow}, {params},
          {stepwise, {.device = GetParam(), .shared_memory_cap = 48 << 10, .growth = Growth::stepwise}});
    }
    // Thousands of large and of small nodes' groups in a step, and guesses that are dropped.
    const TestTable wide = make_table({.rows = 700, .columns = 5000, .objective = objective, .noise = 9});
    params.max_bin = 3;
    params.max_depth = 6;
    params.max_leaves = 50;
    params.min_child_samples = 1;
    expect_same_everywhere({&wide}, {params}, {stepwise});
  }
}

// A GPU gives such a step to a cluster of blocks, and sums only some of the leaves in shared memory.
TEST_P(SameBits, InAStepOfThousandsOfNodes) {
  // So many searches leave a step room for 4,000 nodes, and the others must wait.
  const TestTable table = make_table(
      {.rows = 24000, .columns = 1, .distinct = 4, .noise = 9, .levels = std::vector<std::size_t>(130, 2)});
  const Placement stepwise{.device = GetParam(), .growth = Growth::stepwise};
  const Params by_depth{.rounds = 1, .max_leaves = 0, .max_depth = 22, .max_bin = 63, .min_child_samples = 1};
  Params best_first = by_depth;
  best_first.max_leaves = 9000;
  best_first.max_delta_step = 20;
  const Placement oldest{.device = GetParam(), .shared_memory_cap = 48 << 10, .growth = Growth::stepwise};
  expect_same_everywhere({&table}, {by_depth, best_first}, {stepwise, oldest, here(2)});

  const std::vector<int> depths = depths_in(train(table, by_depth, stepwise).trees[0]);
  EXPECT_GT(std::ranges::count(depths, 13), 4096);
}

// A GPU searches nodes from their rows once a step has many, as a wide table's soon does.
TEST_P(SameBits, InEveryVariantOfASmallNode) {
  const TestTable table = make_table({.rows = 1100, .columns = 4300, .missing = 0.2, .noise = 9});
  const Params plain{.rounds = 1, .max_leaves = 0, .max_depth = 6, .min_child_samples = 1};
  Params bounded = plain;
  bounded.max_delta_step = 5;
  Params drawn = plain;
  drawn.extra_trees = true;
  for (Params params : {plain, bounded, drawn}) {
    for (const int max_bin : {15, 300}) {
      params.max_bin = max_bin;
      expect_same_everywhere({&table}, {params}, {{.device = GetParam(), .growth = Growth::stepwise}});
    }
  }
}

TEST_P(SameBits, WithRowsSortedByLabel) {
  const TestTable unsorted = make_table({.rows = 10007, .objective = Objective::binary});
  std::vector<std::size_t> order(unsorted.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return unsorted.labels[row]; });
  const TestTable table = unsorted.select(order);
  expect_same_everywhere({&table, nullptr, FoldSpec{.count = 2, .kind = FoldKind::stratified}},
                         {two_trials(Objective::binary)[1]}, {here(1), here(2), here(3), here(5)});
}

TEST_P(SameBits, WithMoreRanksThanRows) {
  TestTable table = make_table({.rows = 3, .objective = Objective::binary});
  table.labels = {0, 1, 1};
  std::vector<Params> trials = two_trials(Objective::binary);
  for (Params& params : trials) params.min_child_samples = 1;
  expect_same_everywhere({&table, &table}, trials, {here(4)});
  EXPECT_GT(leaves_in(train(table, trials[0], here(4)).trees[0]), 1);
}

TEST_P(SameBits, WhenOneRankHoldsAllOfAFold) {
  const TestTable table = make_table({.objective = Objective::binary});
  expect_same_everywhere({&table, nullptr, FoldSpec{.count = 3, .shuffle = false}},
                         two_trials(Objective::binary), {here(3)});
}

TEST_P(SameBits, ForFewDistinctValuesAtEveryMaxBin) {
  for (const std::size_t columns : {1, 33, 600}) {
    for (int distinct = 1; distinct <= 9; ++distinct) {
      const TestTable table =
          make_table({.rows = 120, .columns = columns, .missing = distinct % 2 * 0.1, .distinct = distinct});
      for (const int max_bin : {2, 7, 255, 256, 257, 65535}) {
        Params params;
        params.rounds = 1;
        params.max_leaves = 4;
        params.max_bin = max_bin;
        expect_same_everywhere({&table}, {params}, {{.device = GetParam(), .threads = 2}});
      }
    }
  }
}

TEST_P(SameBits, WhenEveryBinIsUsed) {
  const TestTable table = make_table({.rows = 7000, .columns = 2, .missing = 0.02});
  for (const int max_bin : {2, 255, 256, 257, 1500, 65535}) {
    SCOPED_TRACE(max_bin);
    Params params = two_trials(Objective::l2, max_bin)[0];
    params.rounds = 1;
    expect_same_everywhere(
        {&table}, {params},
        {{.device = GetParam(), .threads = 2}, {.device = GetParam(), .shared_memory_cap = 48 << 10}});
  }
}

TEST_P(SameBits, ForTreesOfThousandsOfTinyLeaves) {
  const TestTable table = make_table({.rows = 20000, .columns = 3, .missing = 0.05, .noise = 3});
  Params deep;
  deep.rounds = 1;
  deep.max_bin = 63;
  deep.max_leaves = 0;
  deep.max_depth = 40;
  deep.min_child_samples = 1;
  deep.reg_lambda = 0;
  Params leafy = deep;
  leafy.max_leaves = 3000;
  leafy.objective = Objective::l1;
  expect_same_everywhere({&table}, {deep, leafy}, {{.device = GetParam(), .threads = 2}, here(2)});
}

// One-signed gradients in a few bins overflow 32 bits many times over, and the outliers go the wide way.
TEST_P(SameBits, WhenSumsOutgrowThirtyTwoBits) {
  const std::size_t rows = GetParam() == Device::gpu ? 6'000'000 : 200'000;  // enough for each worker
  TestTable table = make_table({.rows = rows, .columns = 1, .distinct = 2, .noise = 0});
  for (std::size_t row = 0; row < table.rows(); row += 5000) table.labels[row] *= 300;
  Params params;
  params.rounds = 1;
  params.max_leaves = 2;
  expect_same_everywhere({&table}, {params}, {{.device = GetParam(), .threads = 2}});
}

TEST_P(SameBits, UnderAnyMemoryBudget) {
  const TestTable table = make_table({.rows = 1500, .objective = Objective::multiclass});
  const Problem problem{&table, nullptr, FoldSpec{.count = 2}};
  std::vector<Params> trials = two_trials(Objective::multiclass, 63);
  trials[0].max_leaves = 40;
  Placement placement = here();
  int plans = 0;
  try {
    for (;; ++plans) {
      with_trainer(problem, trials, placement,
                   [&](Trainer& trainer, Backend&, int) { placement.budget = trainer.plan().bytes; });
      if (plans % 2 == 0) expect_same_everywhere(problem, trials, {placement});
      --placement.budget;
    }
  } catch (const InputError& error) {
    EXPECT_NE(std::string(error.what()).find(std::to_string(placement.budget + 1) + " bytes"),
              std::string::npos)
        << error.what();
  }
  ++placement.budget;
  expect_same_everywhere(problem, trials, {placement});
  EXPECT_GT(plans, 8);
}

TEST_P(SameBits, AloneOrInASearchOverMaxBinAndObjective) {
  const TestTable table = make_table({.rows = 1500, .missing = 0.1});
  const Problem problem{&table, nullptr, FoldSpec{.count = 2}};
  std::vector<Params> trials;
  for (const int max_bin : {300, 15, 255}) {
    trials.push_back(two_trials(Objective::l2, max_bin)[0]);
    trials.push_back(two_trials(Objective::l1, max_bin)[1]);
  }
  const std::vector<TrialResult> together = run_trials(problem, trials, here());
  for (std::size_t i = 0; i < trials.size(); ++i)
    EXPECT_TRUE(same_results(together[i], run_trial(problem, trials[i], kReference))) << i;
}

TEST_P(SameBits, FromPredictionOnTheDevice) {
  for (const std::size_t columns : {5, 70}) {
    const Objective objective = columns == 5 ? Objective::multiclass : Objective::l2;
    const TestTable table = make_table({.columns = columns, .objective = objective, .missing = 0.1});
    Params params = two_trials(objective)[0];
    params.rounds = 6;
    const Model model = train(table, params, kReference);
    with_trainer({&table}, {params}, here(), [&](Trainer&, Backend& backend, int) {
      EXPECT_EQ(Predictor(model, kAllRounds, &backend).margins(table.features()),
                predict_margins(model, table.features()));
    });
  }
}

TEST_P(SameBits, WithFeaturesMaskedOrDeleted) {
  const TestTable table = make_table({});
  const std::vector<std::uint32_t> kept{1, 2, 5};
  TestTable narrow = table;
  narrow.columns = kept.size();
  narrow.values.resize(table.rows() * kept.size());
  for (std::size_t i = 0; i < narrow.values.size(); ++i)
    narrow.values[i] = table.at(i / kept.size(), kept[i % kept.size()]);
  const Params params = two_trials(Objective::l2)[1];
  const TrialResult expected = run_trial({&narrow, nullptr, FoldSpec{}}, params, kReference);
  with_trainer({&table, nullptr, FoldSpec{}}, {params}, here(), [&](Trainer& trainer, Backend&, int) {
    const TrialResult masked = trainer.run({{.params = params, .only_fold = 3, .features = kept}})[0];
    EXPECT_EQ(masked.scores[0].folds, std::vector{expected.scores[0].folds[3]});
  });
}

TEST_P(SameBits, ForASecondLabelOfOneBinnedTable) {
  const TestTable table = make_table({});
  TestTable second = table;
  for (double& label : second.labels) label *= label;
  const Params params = two_trials(Objective::l2)[0];
  const FoldSpec folds{.count = 2, .seed = 9};
  LoneCommunicator lone;
  const Dataset data(lone, second.schema(), second.shard());
  with_trainer({&table, nullptr, FoldSpec{.count = 2}}, {params}, here(),
               [&](Trainer& trainer, Backend&, int) {
                 trainer.run({{0, params}});
                 trainer.use_labels(data, make_folds(data, folds));
                 EXPECT_TRUE(same_results(trainer.run({{0, params, TrialRows::folds, true}})[0],
                                          run_trial({&second, nullptr, folds}, params, kReference)));
               });
}

TEST_P(SameBits, FromFloatsOrDoublesInEitherOrder) {
  TestTable table = make_table({.missing = 0.1});
  std::vector<float> by_row(table.values.begin(), table.values.end());
  std::ranges::copy(by_row, table.values.begin());
  std::vector<float> by_column(by_row.size());
  for (std::size_t i = 0; i < by_row.size(); ++i)
    by_column[i % table.columns * table.rows() + i / table.columns] = by_row[i];
  const Params params = two_trials(Objective::l2)[0];
  const Model expected = train(table, params, kReference);

  for (const MatrixView& features :
       {MatrixView::row_major(by_row.data(), table.rows(), table.columns),
        MatrixView{by_column.data(), ValueType::float32, table.rows(), table.columns, 1, table.rows()}}) {
    with_trainer({&table}, {params}, here(), [&](Trainer&, Backend& backend, int) {
      LoneCommunicator lone;
      const Dataset data(lone, table.schema(), {features, table.shard().labels, {}});
      Demand demand;
      demand.include(params);
      EXPECT_TRUE(Trainer(backend, data, {}, demand).run({{0, params, TrialRows::all, true}})[0].models[0] ==
                  expected);
    });
  }
}

}  // namespace
}  // namespace shardboost::test
