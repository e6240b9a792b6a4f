#include <malloc.h>

#include <algorithm>

#include "cuda/devices.hpp"
#include "shardboost/error.hpp"
#include "training/harness.hpp"

namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(Memory);

std::size_t heap_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

std::size_t device_bytes(Device device) { return device == Device::gpu ? used_gpu_bytes() : 0; }

Params short_trial(int max_leaves) {
  Params params;
  params.rounds = 1;
  params.max_leaves = max_leaves;
  params.min_child_samples = 1;
  return params;
}

TEST_P(Memory, IsAsAfterTheFirstFitAfterFiveHundred) {
  const TestTable table = make_table({.rows = 100, .columns = 4000});
  Params params = short_trial(2);
  params.max_bin = 7;
  train(table, params, here());
  const std::size_t heap = heap_bytes();
  const std::size_t device = device_bytes(GetParam());
#ifdef __SANITIZE_ADDRESS__
  constexpr int kFits = 5;  // its allocator is not the one that heap_bytes() asks, and it finds leaks itself
#else
  constexpr int kFits = 500;
#endif
  for (int fit = 1; fit < kFits; ++fit) train(table, params, here());
  EXPECT_LE(heap_bytes(), heap + (64 << 10));  // less than a tenth of one fit's table
  EXPECT_EQ(device_bytes(GetParam()), device);
}

TEST_P(Memory, IsNotAllocatedOnceTheFirstTrialHasStarted) {
  for (const Objective objective : {Objective::l1, Objective::binary, Objective::multiclass}) {
    const TestTable table = make_table({.rows = 30000, .columns = 3, .objective = objective});
    std::vector<Params> trials{short_trial(4), short_trial(200), short_trial(31)};
    trials[2].max_bin = 3000;
    for (Params& params : trials) {
      params.objective = objective;
      if (objective == Objective::binary) params.metrics = {Metric::auc, Metric::logloss};
    }
    with_trainer({&table, nullptr, FoldSpec{.count = 2}}, trials, here(),
                 [&](Trainer& trainer, Backend&, int) {
                   trainer.start({0, trials[0]});
                   const std::size_t at_start = device_bytes(GetParam());
                   while (!trainer.idle()) trainer.advance();
                   const std::vector<TrialResult> kept =
                       trainer.run({{1, trials[1], TrialRows::folds, true}, {2, trials[2]}});
                   EXPECT_EQ(device_bytes(GetParam()), at_start);
                   EXPECT_EQ(trainer.memory().allocations_after_start, 0);
                   EXPECT_EQ(trainer.memory().peak_bytes, trainer.memory().planned_bytes);
                 });
  }
}

TEST_P(Memory, HoldsNothingThatALaterTrialReliesOn) {
  const TestTable table = make_table({.rows = 1400, .columns = 2, .noise = 3});
  const Problem problem{&table, &table};
  std::vector<Params> trials{short_trial(8), short_trial(1024)};
  for (Params& params : trials) {
    params.max_bin = 63;
    params.max_depth = 14;
  }
  const std::vector<TrialResult> alone{run_trial(problem, trials[0], here()),
                                       run_trial(problem, trials[1], here())};
  with_trainer(problem, trials, here(), [&](Trainer& trainer, Backend& backend, int) {
    for (int trial = 0; trial < 400; ++trial) {
      const std::size_t kind = trial < 200 ? trial % 2 : (399 - trial) % 2;
      ASSERT_TRUE(same_results(trainer.run({{0, trials[kind], TrialRows::all, true}})[0], alone[kind]))
          << trial;
      const std::span<std::byte> unused = trainer.unused_memory();
      ASSERT_GT(unused.size(), trainer.plan().bytes / 2);
      backend.fill(unused.data(), unused.size() / sizeof(std::uint64_t), hash_of(0, trial));
    }
  });
}

TEST_P(Memory, IsCappedByTheRowCount) {
  const TestTable table = make_table({.rows = 100});
  Params params = short_trial(2'000'000);
  params.max_depth = 64;
  params.reg_lambda = 0;
  with_trainer({&table}, {params}, here(),
               [](Trainer& trainer, Backend&, int) { EXPECT_LT(trainer.plan().bytes, 8 << 20); });
  EXPECT_EQ(leaves_in(train(table, params, here()).trees[0]), 100);
}

TEST_P(Memory, HoldsOneBinnedTableForAnyNumberOfFolds) {
  const TestTable table = make_table({});
  std::vector<std::size_t> table_bytes;
  for (const int folds : {2, 10}) {
    with_trainer(
        {&table, nullptr, FoldSpec{.count = folds}}, {short_trial(4)}, here(),
        [&](Trainer& trainer, Backend& backend, int) {
          backend.profile() = {};
          backend.profile().enable();
          trainer.run({{0, short_trial(4)}, {1, short_trial(3)}});
          EXPECT_EQ(
              std::ranges::find(backend.profile().stages(), "upload and binning", &StageTime::name)->calls,
              1);
          backend.profile() = {};
          table_bytes.push_back(
              std::ranges::find(trainer.plan().items, "binned table", &PlanItem::purpose)->bytes);
        });
  }
  EXPECT_EQ(table_bytes[0], table_bytes[1]);
}

TEST_P(Memory, IsNotReservedForRoundsThatNeverRun) {
  const TestTable table = make_table({.noise = 3});
  Params params;
  params.rounds = 99'999'999;
  params.early_stopping = 3;
  EXPECT_LT(run_trial({&table, nullptr, FoldSpec{.count = 2}}, params, here()).rounds_run, 100);
}

TEST_P(Memory, ThatWasNotPlannedIsRefused) {
  const TestTable table = make_table({});
  with_trainer({&table}, {short_trial(4)}, here(), [](Trainer& trainer, Backend&, int) {
    EXPECT_THROW(trainer.start({0, short_trial(400), TrialRows::all}), InputError);
    EXPECT_TRUE(trainer.idle());
  });
}

}  // namespace
}  // namespace shardboost::test
