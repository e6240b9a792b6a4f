#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <thread>

#include "core/model/missing_values.hpp"
#include "core/model/predict.hpp"
#include "core/model/shap.hpp"
#include "core/util/interruption.hpp"
#include "cpu/backend.hpp"
#include "dist/thread_communicator.hpp"
#include "shardboost/error.hpp"
#include "training/harness.hpp"

namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(SparseColumns);
SHARDBOOST_TEST_ON_EACH_DEVICE(PagedTable);

constexpr double kGap = std::numeric_limits<double>::quiet_NaN();
constexpr double kAllDense = -1;

// Blanks most cells of most columns, and makes some columns twins of earlier ones, so that splits tie.
TestTable thinned_table(const TableSpec& spec, double absent, double density) {
  TestTable table = make_table(spec);
  std::mt19937_64 random(spec.seed);
  std::uniform_real_distribution<double> uniform;
  for (std::size_t column = 0; column < spec.columns; ++column) {
    const double kept = column % 7 == 2 ? 0.9 : column % 11 == 10 ? 0 : density * 2 * uniform(random);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      double& value = table.at(row, column);
      if (uniform(random) >= kept) value = absent;
      if (column % 5 == 4) value = table.at(row, column - 4);
      // It divides the rows as the column before does, and yet has too many entries to be sparse.
      if (column % 13 == 1) value = table.at(row, column - 1) + 1;
      if (column % 13 == 5) value = table.at(row, column - 2) + 1;
    }
  }
  return table;
}

Params random_sparse_params(std::mt19937_64& random, Objective objective) {
  const auto one_of = [&]<class T>(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  };
  Params params{.rounds = 2};
  params.objective = objective;
  params.seed = one_of({1, 2, 3});
  params.max_leaves = one_of({0, 7, 20});
  params.max_depth = params.max_leaves == 0 ? 4 : 0;
  params.max_bin = one_of({3, 16, 255, 400});
  params.min_child_samples = one_of({1, 3, 12});
  params.subsample = one_of({1.0, 0.7});
  params.colsample_bytree = one_of({1.0, 0.5, 0.05});
  params.colsample_bynode = one_of({1.0, 0.6});
  params.reg_alpha = one_of({0.0, 0.5});
  params.extra_trees = random() % 4 == 0;
  params.category_encoding = one_of({CategoryEncoding::sets, CategoryEncoding::means});
  if (random() % 3 == 0 && objective != Objective::multiclass && objective != Objective::l1)
    params.monotone_constraints = {{"0", 1}, {"3", -1}, {"2", 1}};
  if (random() % 4 == 0) params.interaction_constraints = {{"0", "2", "3", "6"}, {"1", "2", "4", "7", "8"}};
  return params;
}

TEST_P(SparseColumns, GiveTheSameBitsAsDenseOnesFromAnyInputOnAnyRanksAndBudget) {
  constexpr std::array kObjectives{Objective::l2, Objective::binary, Objective::l1, Objective::multiclass};
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const double absent = seed % 3 == 1 ? kGap : 0;
    TableSpec spec{.rows = 250 + random() % 200,
                   .columns = 12 + random() % 50,
                   .objective = kObjectives[seed % 4],
                   .missing = seed % 2 == 0 ? 0.1 : 0,
                   .weighted = seed % 5 == 2,
                   .distinct = static_cast<int>(random() % 3 * 3),
                   .seed = seed};
    if (seed % 4 == 1) spec.levels = {6};
    const TestTable table = thinned_table(spec, absent, 0.2);
    spec.seed += 100;
    spec.rows = 60;
    const TestTable validation = thinned_table(spec, absent, 0.3);
    const Problem problem =
        seed % 2 == 0 ? Problem{&table, &validation} : Problem{&table, nullptr, FoldSpec{.count = 2}};
    const std::vector trials{random_sparse_params(random, spec.objective),
                             random_sparse_params(random, spec.objective)};

    const Device device = GetParam();
    const int ranks = 2 + static_cast<int>(seed % 3);
    std::size_t least = 0;
    Placement tight{.device = device, .budget = 1, .sparse_share = 0.5, .absent = absent};
    try {
      with_trainer(problem, trials, tight, [](Trainer&, Backend&, int) {});
    } catch (const PlanTooLarge& refusal) {
      least = refusal.needed_bytes;
    }
    ASSERT_GT(least, 1);
    tight.budget = least + (seed % 2 == 0 ? 0 : least / 2);
    expect_same_everywhere(
        problem, trials,
        {{.device = device, .threads = 1 + static_cast<int>(seed % 3), .sparse_share = 0.5, .absent = absent},
         {.device = device, .sparse_share = seed % 2 == 0 ? 1 : 0.25},
         {.device = device, .sparse_share = kAllDense, .absent = absent},
         // Here most cells are entries, since the rows leave out the other value.
         {.device = device, .sparse_share = 1, .absent = absent == 0 ? kGap : 0},
         {.device = device, .ranks = ranks, .threads = 2, .sparse_share = 0.5, .absent = absent},
         tight});
  }
}

TEST_P(SparseColumns, GiveTheSameBitsWhereThreadsShareNodesAndTheCutsComeFromASample) {
  const TestTable table =
      thinned_table({.rows = 140'000, .columns = 12, .objective = Objective::binary, .distinct = 9}, 0, 0.3);
  const Params params{.objective = Objective::binary, .rounds = 1, .max_leaves = 6};
  expect_same_everywhere(
      {&table}, {params},
      {{.device = GetParam(), .threads = 3, .sparse_share = 0.7, .absent = 0},
       {.device = GetParam(), .ranks = 2, .threads = 2, .sparse_share = 0.7, .absent = 0}});
}

TEST_P(SparseColumns, AreChosenForAWideThinTableAndTakeWhatItsEntriesDo) {
  TestTable table = thinned_table({.rows = 500, .columns = 3000}, 0, 0.01);
  for (std::size_t i = 0; i < table.values.size(); ++i) {
    const std::size_t column = i % table.columns;
    if (column > 40 && (column % 7 == 2 || column % 13 == 1 || column % 13 == 5 || column % 5 == 4))
      table.values[i] = 0;
  }
  const Params params{.rounds = 2, .max_leaves = 12, .min_child_samples = 1};
  const TrialResult dense = run_trial({&table}, params, {.sparse_share = kAllDense});
  for (const std::optional<double> absent : {std::optional(0.0), std::optional<double>()}) {
    const Placement placement{.device = GetParam(), .threads = 2, .absent = absent};
    EXPECT_TRUE(same_results(run_trial({&table}, params, placement), dense));
    with_trainer({&table}, {params}, placement, [&](Trainer& trainer, Backend&, int) {
      EXPECT_LT(trainer.plan().capacity.features, 32);
      EXPECT_LT(std::ranges::find(trainer.plan().items, "binned table", &PlanItem::purpose)->bytes,
                table.values.size() / 8);
    });
  }
}

TEST_P(SparseColumns, WithFewerEntriesThanALeafHasRowsAreNotStored) {
  TestTable table = make_table({.rows = 300, .columns = 4});
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t column = 1; column < 4; ++column) table.at(row, column) = row % 30 == column ? 1 : 0;
    table.labels[row] += 50 * (table.at(row, 1) + table.at(row, 2));
  }
  table.at(2, 2) = 0;
  const Params params{.rounds = 2, .min_child_samples = 10};
  for (const int ranks : {1, 3}) {
    const Placement placement{.device = GetParam(), .ranks = ranks, .sparse_share = 0.5, .absent = 0};
    expect_same_everywhere({&table}, {params}, {placement});
    with_trainer({&table}, {params}, placement, [](Trainer& trainer, Backend&, int) {
      EXPECT_EQ(trainer.plan().capacity.sparse_columns, 2);
    });
  }
}

TEST_P(SparseColumns, AreNotChosenForANarrowTable) {
  const TestTable table = thinned_table({.columns = 100}, 0, 0.01);
  with_trainer({&table}, {Params{}}, {.device = GetParam(), .absent = 0},
               [](Trainer& trainer, Backend&, int) { EXPECT_EQ(trainer.plan().capacity.features, 100); });
}

TEST_P(SparseColumns, PredictAndExplainAsDenseRowsDo) {
  for (const double absent : {0.0, kGap}) {
    const TestTable table = thinned_table(
        {.rows = 150, .columns = 500, .objective = Objective::multiclass, .missing = 0.05, .levels = {5}},
        absent, 0.2);
    const Params params{
        .objective = Objective::multiclass, .rounds = 2, .max_leaves = 8, .min_child_samples = 2};
    const Model model = train(table, params, {});
    SparseMatrix entries = entries_of(table.features(), absent);
    with_trainer({&table}, {params}, here(), [&](Trainer&, Backend& backend, int) {
      const Predictor predictor(model, kAllRounds, &backend);
      const Explainer explainer(model, kAllRounds, &backend);
      for (const std::size_t rows : {1, 140}) {
        const MatrixView dense = slice_of_rows(table.features(), 7, rows);
        const MatrixView sparse = slice_of_rows(entries.view(), 7, rows);
        EXPECT_EQ(predictor.margins(sparse), predict_margins(model, dense));
        EXPECT_EQ(predictor.leaves(sparse), predict_leaves(model, dense));
        EXPECT_EQ(explainer.shap(sparse), predict_shap(model, dense));
      }
    });
  }
}

TEST(RowsOfEntries, CountTheirMissingValuesAsDenseOnesDo) {
  const Model model = train(make_table({}), {.rounds = 3}, {});
  const MissingValueWatch watch(model);
  const TestTable table = make_table({.missing = 0.2, .distinct = 3});
  std::vector<std::int64_t> expected(watch.features().size());
  watch.count(table.features(), expected);
  ASSERT_GT(std::reduce(expected.begin(), expected.end()), 0);
  for (const double absent : {0.0, kGap}) {
    std::vector<std::int64_t> counts(expected.size());
    watch.count(entries_of(table.features(), absent).view(), counts);
    EXPECT_EQ(counts, expected);
  }
}

TEST_P(PagedTable, KeepsOnTheDeviceWhatFits) {
  const TestTable table = make_table({.rows = 12'000, .columns = 512, .distinct = 3});
  const Params params{.rounds = 1, .max_leaves = 4, .max_bin = 3};
  const Placement tight{.device = GetParam(), .budget = 5 << 20};
  expect_same_everywhere({&table}, {params}, {tight});
  with_trainer({&table}, {params}, tight, [&](Trainer& trainer, Backend&, int) {
    const Plan& plan = trainer.plan();
    EXPECT_EQ(plan.kept_bytes, 4 << 20);
    EXPECT_EQ(plan.kept_bytes + plan.paged_bytes, table.values.size() + table.rows() * sizeof(double));
    EXPECT_LE(plan.bytes, tight.budget);
  });
}

TEST_P(PagedTable, GivesUpItsLabelsBeforeAnyBin) {
  constexpr std::size_t kRows =
      112 << 10;  // the bins take 3.5 MiB, and the device's part ends among the labels
  const TestTable table = make_table({.rows = kRows, .columns = 2, .weighted = true});
  const Params params{.rounds = 1, .max_leaves = 3, .max_bin = 7};
  Placement tight{.device = GetParam(), .budget = 1};
  try {
    with_trainer({&table}, {params}, tight, [](Trainer&, Backend&, int) {});
  } catch (const PlanTooLarge& refusal) {
    tight.budget = refusal.needed_bytes + (4200 << 10);
  }
  expect_same_everywhere({&table}, {params}, {tight});
  with_trainer({&table}, {params}, tight, [&](Trainer& trainer, Backend&, int) {
    EXPECT_GE(trainer.plan().kept_bytes, kRows * kGroupWidth);
    EXPECT_GT(trainer.plan().paged_bytes, kRows * sizeof(double));
  });
}

TEST_P(PagedTable, IsFetchedOnceAStepForAllFolds) {
  constexpr std::int64_t kDepth = 3;
  const TestTable table = make_table({.rows = 6000, .columns = 1010, .distinct = 3, .levels = {5}});
  const Params params{.rounds = 1, .max_leaves = 0, .max_depth = kDepth, .max_bin = 3};
  const Problem problem{&table, nullptr, FoldSpec{.count = 5}};
  const Placement tight{.device = GetParam(), .budget = 5900 << 10};
  expect_same_everywhere(problem, {params}, {tight, {.device = GetParam(), .ranks = 2, .budget = 3 << 20}});
  with_trainer(problem, {params}, tight, [&](Trainer& trainer, Backend& backend, int) {
    const Capacity& capacity = trainer.plan().capacity;
    EXPECT_EQ(capacity.trees, 5);
    EXPECT_GT(capacity.kept_groups, 0);
    backend.profile().enable();
    trainer.run({{.params = params, .rows = TrialRows::folds}});
    const auto stage = std::ranges::find(backend.profile().stages(), "streaming", &StageTime::name);
    ASSERT_NE(stage, backend.profile().stages().end());
    EXPECT_GE(stage->calls, capacity.groups() - capacity.kept_groups);
    EXPECT_LE(stage->calls, kDepth * (capacity.groups() - capacity.kept_groups));
  });
}

TEST_P(PagedTable, GrowsDepthFirstWhereOnlyOneNodeFitsAStep) {
  const TestTable table = make_table({.rows = 2000, .columns = 40});
  const Params params{.rounds = 2, .max_leaves = 0, .max_depth = 6, .max_bin = 15, .min_child_samples = 2};
  Placement least{.device = GetParam(), .budget = 1};
  try {
    with_trainer({&table}, {params}, least, [](Trainer&, Backend&, int) {});
  } catch (const PlanTooLarge& refusal) {
    least.budget = refusal.needed_bytes;
  }
  with_trainer({&table}, {params}, least,
               [](Trainer& trainer, Backend&, int) { EXPECT_EQ(trainer.plan().capacity.step.new_nodes, 2); });
  expect_same_everywhere({&table}, {params}, {least});
}

// Counts the values that are held at once, and can be slow.
class WatchedSource final : public FeatureSource {
 public:
  explicit WatchedSource(const MatrixView& rows) : rows_(rows) {}

  void scan(const VisitRows& visit) const override {
    for (std::size_t row = 0; row < rows_.rows; ++row, ++scanned_rows) {
      std::this_thread::sleep_for(pause);
      visit(row, slice_of_rows(rows_, row, 1));
    }
  }

  [[nodiscard]] std::vector<double> gather(std::span<const std::uint32_t> rows) const override {
    std::vector<double> values(rows.size() * rows_.columns);
    for (std::size_t i = 0; i < rows.size(); ++i) copy_row(rows_, rows[i], &values[i * rows_.columns]);
    most_gathered = std::max(most_gathered, values.size());
    return values;
  }

  std::chrono::milliseconds pause{0};
  mutable std::size_t scanned_rows = 0;
  mutable std::size_t most_gathered = 0;

 private:
  MatrixView rows_;
};

TEST(SampleForCuts, IsFetchedInPartsWithinItsMemoryAndGivesTheSameCuts) {
  const TestTable table = make_table({.rows = 3000, .columns = 800, .distinct = 5});
  const WatchedSource source(table.features());
  LabeledRows streamed = table.shard();
  streamed.features.data = nullptr;
  streamed.source = &source;
  LoneCommunicator lone;
  const Cuts expected = find_cuts(Dataset(lone, table.schema(), table.shard()), 255);
  const Cuts cuts = find_cuts(Dataset(lone, table.schema(), streamed), 255, kNewestRules, 1 << 20);
  EXPECT_LT(source.most_gathered, table.values.size() / 2);
  ASSERT_EQ(cuts.size(), expected.size());
  for (std::size_t feature = 0; feature < cuts.size(); ++feature) {
    EXPECT_EQ(cuts[feature].thresholds, expected[feature].thresholds);
    EXPECT_EQ(cuts[feature].sampled_rows, expected[feature].sampled_rows);
  }
}

TEST(CutsOfFlags, AreSharedByThoseThatAreSetAsOftenAndAreThoseOfDenseColumns) {
  TestTable table = make_table({.rows = 60, .columns = 40});
  for (const double absent : {0.0, kGap}) {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      for (std::size_t column = 0; column < table.columns; ++column)
        table.at(row, column) = (row + column) % 60 < column % 4 ? 1 : absent;
    }
    table.at(50, 5) = 2;
    LoneCommunicator lone;
    LabeledRows rows = table.shard();
    const Cuts dense = find_cuts(Dataset(lone, table.schema(), rows), 255);
    SparseMatrix entries = entries_of(rows.features, absent);
    rows.features = entries.view();
    const Cuts sparse = find_cuts(Dataset(lone, table.schema(), rows), 255);
    EXPECT_EQ(sparse.distinct.size(), 5);
    for (std::size_t feature = 0; feature < table.columns; ++feature) {
      EXPECT_EQ(sparse[feature].thresholds, dense[feature].thresholds);
      EXPECT_EQ(sparse[feature].sampled_rows, dense[feature].sampled_rows);
      EXPECT_EQ(sparse[feature].has_missing, dense[feature].has_missing);
    }
  }
}

TEST(MissedValues, AreFoundHoweverTheRowsAreStoredAndDivided) {
  TestTable table = make_table({.rows = 600'000, .columns = 4});
  for (const double absent : {0.0, kGap}) {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const std::array common{absent, row % 9 == 0 ? 1 : absent, row % 9 == 0 ? 2 : absent, 7.0};
      const std::array rare{static_cast<double>(row), row % 3 + 0.5, 1.0, 0.0};
      for (std::size_t column = 0; column < table.columns; ++column)
        table.at(row, column) = row % 100'000 == 99'993 ? rare[column] : common[column];
    }
    LoneCommunicator lone;
    const Dataset whole(lone, table.schema(), table.shard());
    ASSERT_EQ(find_cuts(whole, 255, 1)[3].thresholds, std::vector<double>());
    const Cuts expected = find_cuts(whole, 255);
    EXPECT_EQ(expected[0].thresholds.size(), absent == 0 ? 7 : 6);
    EXPECT_EQ(expected[1].sampled_rows.size(), absent == 0 ? 5 : 4);
    EXPECT_EQ(expected[2].thresholds.back(), 1.5);
    EXPECT_EQ(expected[3].thresholds, std::vector{3.5});
    run_on_threads(3, [&](Communicator& ranks) {
      LabeledRows rows = table.shard(ranks.rank(), ranks.size());
      SparseMatrix entries = entries_of(rows.features, absent);
      const WatchedSource source(rows.features);
      if (ranks.rank() == 0) rows.features = entries.view();
      if (ranks.rank() == 1) rows.source = &source, rows.features.data = nullptr;
      const Cuts cuts = find_cuts(Dataset(ranks, table.schema(), rows), 255);
      for (std::size_t feature = 0; feature < table.columns; ++feature)
        EXPECT_EQ(cuts[feature].thresholds, expected[feature].thresholds);
    });
  }
}

TEST(Binning, EndsOnAllRanksWhenTheyAreInterrupted) {
  const TestTable table = make_table({.rows = 9000});
  Demand demand;
  demand.include({});
  std::atomic<int> interrupted = 0;
  run_on_threads(3, [&](Communicator& ranks) {
    LabeledRows rows = table.shard(ranks.rank(), ranks.size());
    WatchedSource source(rows.features);
    source.pause = std::chrono::milliseconds(ranks.rank() == 0 ? 0 : 5);
    rows.source = &source;
    const Dataset data(ranks, table.schema(), rows);
    const auto backend = make_cpu_backend(ranks, 1);
    const Interruption interruption(
        [&] {
          if (ranks.rank() != 0 && source.scanned_rows > 0) throw InputError("interrupted");
        },
        true);
    Trainer trainer(*backend, data, {}, demand);
    EXPECT_THROW(trainer.take_memory(), InputError);
    interrupted += source.scanned_rows < rows.size() ? 1 : 0;
  });
  EXPECT_EQ(interrupted, 2);
}

}  // namespace
}  // namespace shardboost::test
