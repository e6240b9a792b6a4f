#include <algorithm>
#include <array>
#include <atomic>
#include <stdexcept>

#include "core/util/parallel.hpp"
#include "training/harness.hpp"

// A lone CPU grows each tree from row lists. Two ranks grow it in steps, with other histograms and another
// search.
namespace shardboost::test {
namespace {

void expect_same_as_in_steps(const Problem& problem, const std::vector<Params>& trials) {
  expect_same_everywhere(problem, trials, {{.ranks = 2}, {.threads = 3}, {.threads = 8}});
}

Params two_rounds(Objective objective, int max_leaves, int max_depth = 0) {
  Params params;
  params.objective = objective;
  params.rounds = 2;
  params.max_leaves = max_leaves;
  params.max_depth = max_depth;
  params.min_child_samples = 1;
  return params;
}

TEST(RowLists, GiveTheSameTreesWhenThreadsShareOneNode) {
  for (const Objective objective : {Objective::l1, Objective::binary}) {
    const TestTable table =
        make_table({.rows = 40000, .columns = 3, .objective = objective, .missing = 0.1, .levels = {3, 300}});
    Params sampled = two_rounds(objective, 0, 5);
    sampled.subsample = sampled.colsample_bytree = 0.7;
    expect_same_as_in_steps({&table}, {two_rounds(objective, 20)});
    expect_same_as_in_steps({&table, &table}, {sampled});
  }
}

TEST(RowLists, GiveTheSameTreesWhenThreadsHelpWithEachOthersTrees) {
  const TestTable table = make_table({.rows = 14000, .columns = 4, .levels = {40}});
  expect_same_as_in_steps({&table, nullptr, FoldSpec{.count = 3}}, {two_rounds(Objective::l2, 60)});
}

TEST(RowLists, GiveTheSameTreesForEveryNumberOfAdjacentOrSampledFeatures) {
  for (const std::size_t columns : {1, 2, 3, 4, 29, 30, 31, 32, 70}) {
    SCOPED_TRACE(columns);
    const TestTable table = make_table({.rows = 400, .columns = columns, .weighted = columns % 3 == 0});
    for (const int max_bin : {255, 400}) {
      std::vector<Params> trials(2, two_rounds(Objective::l2, 6));
      trials[0].max_bin = trials[1].max_bin = max_bin;
      trials[1].colsample_bytree = 0.75;
      expect_same_everywhere({&table}, trials, {{.ranks = 2}});
    }
  }
}

TEST(RowLists, GiveTheSameTreesFromAFewFeaturesOfEachGroup) {
  const TestTable table =
      make_table({.rows = 600, .columns = 130, .levels = std::vector<std::size_t>(40, 9)});
  for (const int max_bin : {15, 260}) {
    std::vector<Params> trials;
    for (const double share : {0.03, 0.2, 0.9}) {
      Params& params = trials.emplace_back(two_rounds(Objective::l2, 0, 3));
      params.max_bin = max_bin;
      params.colsample_bytree = share;
    }
    expect_same_everywhere({&table, &table}, trials, {{.ranks = 2}, {.threads = 4}});
  }
}

TEST(RowLists, GiveTheSameTreesWhenSumsDoNotFitPackedCells) {
  for (const bool weighted : {false, true}) {
    TestTable table =
        make_table({.rows = 9000, .columns = 2, .missing = 0.1, .weighted = weighted, .levels = {50}});
    // They cancel, so that the base margin leaves the other rows' gradients small.
    for (std::size_t row = 0; row < 8; ++row) {
      table.labels[row] = row % 2 == 0 ? 0x1.ep39 : -0x1.ep39;
      if (weighted) table.weights[row] = 1;
    }
    expect_same_as_in_steps({&table}, {two_rounds(Objective::l2, 30)});
  }
}

TEST(RowLists, GiveTheSameTreesWithMoreOpenLeavesThanKeptHistograms) {
  const TestTable table =
      make_table({.rows = 700, .columns = 2, .missing = 0.05, .noise = 3, .levels = {4, 700}});
  Params params = two_rounds(Objective::l2, 300);
  params.reg_lambda = params.cat_l2 = 0;
  params.min_data_per_level = 1;
  params.max_bin = 500;
  expect_same_as_in_steps({&table}, {params});
}

TEST(RowLists, GiveTheSameTreesForAnyLengthOfLevelRunsWithTiedLevels) {
  // In the first round, levels of a few rows have only a few different ratios.
  const TestTable table =
      make_table({.rows = 4000, .columns = 1, .objective = Objective::binary, .levels = {60, 2000}});
  std::vector<Params> trials;
  for (const int most_listed : {1, 16, 90, 1024}) {
    Params& params = trials.emplace_back(two_rounds(Objective::binary, 8));
    params.max_cat_threshold = most_listed;
    params.min_data_per_level = 1;
  }
  expect_same_everywhere({&table}, trials, {{.ranks = 2}});
}

TEST(ParallelTasks, RunEveryItemOfEveryTaskOnceAndNeverTwoAsOneWorker) {
  constexpr int kThreads = 4;
  for (const std::size_t tasks : {1, 3, 9}) {
    std::vector<std::atomic<int>> runs(tasks * 500);
    std::array<std::atomic<int>, kThreads> busy{};
    parallel_tasks(tasks, kThreads, [&](std::size_t task, const TaskThreads& threads) {
      for (std::size_t loop = 0; loop < 50; ++loop) {
        threads.for_each(10, [&](std::size_t item, int worker) {
          EXPECT_EQ(++busy.at(worker), 1);
          ++runs[task * 500 + loop * 10 + item];
          --busy.at(worker);
        });
      }
    });
    EXPECT_TRUE(std::ranges::all_of(runs, [](int count) { return count == 1; }));
  }
}

TEST(ParallelTasks, PassOnAnErrorFromALoopInsideATask) {
  const auto work = [](std::size_t task, const TaskThreads& threads) {
    threads.for_each(8, [&](std::size_t item, int) {
      if (task == 1 && item == 5) throw std::range_error("five");
    });
  };
  EXPECT_THROW(parallel_tasks(3, 4, work), std::range_error);
}

}  // namespace
}  // namespace shardboost::test
