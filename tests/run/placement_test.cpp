#include "run/placement.hpp"

#include <gtest/gtest.h>

#include <array>

#include "cuda/architectures.hpp"
#include "simulated_workers.hpp"

namespace shardboost {
namespace {

constexpr TableShape kSmallTable{7000, 28};
constexpr TableShape kHugeTable{110'000'000, 28};
constexpr Hardware kEightGpus{.devices = 8,
                              .devices_on_host = 8,
                              .gpus = true,
                              .device_bytes = std::size_t{80} << 30,
                              .starts_nccl = true};

Workload workload(const TableShape& table, std::int64_t trials, std::int64_t jobs) {
  return {table, {{.rounds = 500, .max_leaves = 0, .max_depth = 8}}, trials, jobs, trials * jobs == 1};
}

std::array<int, 3> trials_folds_rows(const Workload& work, const Hardware& hardware = kEightGpus) {
  const Layout layout = layouts_to_try(work, hardware).front();
  return {layout.cohorts, layout.groups, layout.shards};
}

TEST(Placement, GivesDevicesToTrialsThenToFoldsAndOnlyThenToRows) {
  EXPECT_EQ(trials_folds_rows(workload(kHugeTable, 9, 5)), (std::array{8, 1, 1}));
  EXPECT_EQ(trials_folds_rows(workload(kHugeTable, 2, 4)), (std::array{2, 4, 1}));
  EXPECT_EQ(trials_folds_rows(workload(kHugeTable, 1, 4)), (std::array{1, 4, 2}));
  EXPECT_EQ(trials_folds_rows(workload(kSmallTable, 1, 4)), (std::array{1, 8, 1}));
}

TEST(Placement, UsesEveryGpuForASearchWithFewerTrialsAtOnce) {
  Hardware many = kEightGpus;
  many.devices = 64;
  EXPECT_EQ(trials_folds_rows(workload({888'096, 60}, 8, 8), many), (std::array{8, 8, 1}));
}

TEST(Placement, ObeysTheShardsThatAreGiven) {
  Workload work = workload(kSmallTable, 1, 5);
  work.shards = 4;
  EXPECT_EQ(trials_folds_rows(work), (std::array{1, 2, 4}));
  EXPECT_EQ(layouts_to_try(work, kEightGpus).size(), 1);
}

TEST(Placement, FallsBackOnEverMoreShards) {
  std::vector<int> shards;
  for (const Layout& layout : layouts_to_try(workload(kSmallTable, 50, 5), kEightGpus))
    shards.push_back(layout.shards);
  EXPECT_EQ(shards, (std::vector{1, 2, 4, 8}));
}

TEST(Placement, TakesOneGpuForASmallTableUnlessItsFoldsOrItsSizeNeedMore) {
  EXPECT_EQ(devices_worth_using(workload(kSmallTable, 1, 1), kEightGpus), 1);
  EXPECT_EQ(devices_worth_using(workload({1'000'000, 28}, 1, 5), kEightGpus), 5);
  EXPECT_GE(devices_worth_using(workload(kHugeTable, 1, 1), kEightGpus), 7);
  Hardware small = kEightGpus;
  small.device_bytes = std::size_t{50} << 20;
  EXPECT_EQ(devices_worth_using(workload({1'000'000, 28}, 1, 1), small), 3);
}

TEST(Coordinator, KeepsSimulatedWorkersBusyAtTheLookaheadThatItAdvises) {
  constexpr int kWorkers = 8;
  const bench::SimulatedSearch search;
  const std::int64_t advised = lookahead_to_keep_busy(search.workload(), kWorkers);
  const auto busy_share = [&](SamplerKind sampler, std::int64_t lookahead, int workers) {
    return search
        .run({.sampler = sampler, .trials = 2 * advised + 4 * workers, .lookahead = lookahead}, workers)
        .busy_share;
  };
  EXPECT_GT(busy_share(SamplerKind::random, 1, 256), 0.99);
  EXPECT_GT(busy_share(SamplerKind::tpe, advised, kWorkers), 0.9);
  EXPECT_LT(busy_share(SamplerKind::tpe, kWorkers, kWorkers), 0.7);
}

TEST(Architectures, ServeTheRestOfTheirMajorVersionOrAsPtxAllLaterGpus) {
  EXPECT_TRUE(has_kernels_for("80-real", 86));
  EXPECT_FALSE(has_kernels_for("86-real", 80));
  EXPECT_FALSE(has_kernels_for("80-real 120-real", 90));
  EXPECT_TRUE(has_kernels_for("75 120-real", 90));
  EXPECT_TRUE(has_kernels_for("75-real 90-virtual", 121));
  EXPECT_FALSE(has_kernels_for("90", 89));
  EXPECT_FALSE(has_kernels_for("90a", 100));
  EXPECT_TRUE(has_kernels_for("all", 75));  // a name says nothing against any
}

}  // namespace
}  // namespace shardboost
