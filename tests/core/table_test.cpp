#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "core/data/binned_table.hpp"
#include "core/data/column_sorter.hpp"
#include "core/data/cuts.hpp"
#include "core/data/folds.hpp"
#include "core/util/parallel.hpp"
#include "dist/thread_communicator.hpp"
#include "support/tables.hpp"

namespace shardboost::test {
namespace {

Cuts cuts_of(const TestTable& table, int max_bin, int rank_count = 1) {
  Cuts cuts;
  run_on_threads(rank_count, [&](Communicator& ranks) {
    Cuts own = find_cuts(Dataset(ranks, table.schema(), table.shard(ranks.rank(), ranks.size())), max_bin);
    if (ranks.rank() == 0) cuts = std::move(own);
  });
  return cuts;
}

TEST(ColumnSorter, CountsWhatAMapCounts) {
  std::mt19937_64 bits(1);
  const std::vector<std::vector<double>> common{{0.0},
                                                {1.0},
                                                {-0.0, 0.0, 1.0},
                                                {-2.0, 2.0, NAN},
                                                {-HUGE_VAL, HUGE_VAL, 0x1p-149, 0.0},
                                                {0.1, -1e300, NAN, 0.0}};
  ColumnSorter sorter;
  for (std::size_t draw = 0; draw < 120; ++draw) {
    SCOPED_TRACE(draw);
    const std::vector<double>& repeated = common[draw % common.size()];
    const std::uint64_t repeats_in_four = 1 + bits() % 4;
    const bool weighted = bits() % 2 == 0;
    std::vector<double> values(bits() % (draw < 30 ? 20 : 3000));
    std::vector<std::uint32_t> weights;
    std::map<double, std::uint32_t> expected;
    for (double& value : values) {
      value = bits() % 4 < repeats_in_four ? repeated[bits() % repeated.size()]
                                           : std::normal_distribution<float>()(bits);
      if (weighted) weights.push_back(1 + bits() % 9);
      if (!std::isnan(value)) expected[value] += weighted ? weights.back() : 1;
    }
    const DistinctValues found = sorter.distinct(std::span(values), weights);
    EXPECT_TRUE(
        std::ranges::equal(found.values, expected, {}, {}, [](const auto& each) { return each.first; }));
    EXPECT_TRUE(
        std::ranges::equal(found.rows, expected, {}, {}, [](const auto& each) { return each.second; }));
    EXPECT_EQ(found.has_missing, std::ranges::any_of(values, [](double value) { return std::isnan(value); }));
  }
}

TEST(Cuts, DivideTheValuesEvenly) {
  for (const bool as_floats : {false, true}) {
    TestTable table = make_table({.rows = 5000, .columns = 1});
    for (double& value : table.values) value = as_floats ? static_cast<float>(value) : value;
    const std::vector<double> thresholds = cuts_of(table, 50)[0].thresholds;
    ASSERT_EQ(thresholds.size(), 49);
    for (std::size_t i = 0; i < thresholds.size(); ++i) {
      EXPECT_NEAR(std::ranges::count_if(table.values, [&](double value) { return value <= thresholds[i]; }),
                  100 * (i + 1), 2);
    }
  }
}

TEST(Cuts, GiveAHeavyValueOneBinAndTheOthersTheRest) {
  TestTable table = make_table({.rows = 5000, .columns = 1});
  for (double& value : table.values) value = std::abs(value) < 1.6 ? 0 : value;
  const std::vector<std::uint32_t> rows = cuts_of(table, 20)[0].sampled_rows;
  EXPECT_EQ(rows.size(), 20);
  EXPECT_EQ(std::ranges::max(rows), std::ranges::count(table.values, 0));
}

TEST(Cuts, KeepTimesASecondApartDistinct) {
  TestTable table = make_table({.rows = 600, .columns = 1});
  for (std::size_t row = 0; row < table.rows(); ++row) table.values[row] = 1.7e9 + static_cast<double>(row);
  EXPECT_EQ(cuts_of(table, 1000)[0].thresholds.size(), 599);
}

TEST(Cuts, OfASampledTableAreOneGridOnAnyRanks) {
  const TestTable table = make_table({.rows = 150000, .columns = 1, .missing = 0.01});
  const Cuts fine = cuts_of(table, kLastBin);
  EXPECT_EQ(fine[0].sampled_rows.size(), kLastBin);
  for (const int max_bin : {2, 300}) {
    const std::vector<double> thresholds = cuts_of(table, max_bin, 3)[0].thresholds;
    EXPECT_EQ(thresholds, coarsen(fine, max_bin)[0].thresholds);
    EXPECT_TRUE(std::ranges::includes(fine[0].thresholds, thresholds));
  }
}

TEST(Folds, HoldOutEachRowOnceAndEachClassEvenly) {
  const TestTable table = make_table({.rows = 1003, .objective = Objective::multiclass});
  LoneCommunicator lone;
  const std::vector<Fold> folds =
      make_folds(Dataset(lone, table.schema(), table.shard()), {.kind = FoldKind::stratified});
  std::vector<int> times_held_out(table.rows());
  for (const Fold& fold : folds) {
    std::vector<double> labels;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (fold[row] != Role::held_out) continue;
      ++times_held_out[row];
      labels.push_back(table.labels[row]);
    }
    EXPECT_NEAR(labels.size(), 1003 / 5.0, 1);
    for (const double label : {0, 1, 2})
      EXPECT_NEAR(std::ranges::count(labels, label), std::ranges::count(table.labels, label) / 5.0, 1);
  }
  EXPECT_EQ(times_held_out, std::vector<int>(table.rows(), 1));
}

std::vector<Fold> folds_on_threads(const TestTable& table, const FoldSpec& spec, const FoldKeys& keys,
                                   int threads) {
  LoneCommunicator lone;
  const int usual = default_threads();
  set_default_threads(threads);
  std::vector<Fold> folds = make_folds(Dataset(lone, table.schema(), table.shard()), spec, keys);
  set_default_threads(usual);
  return folds;
}

TEST(Folds, OfALongTableAreTheSameOnAnyThreads) {
  const TestTable table =
      make_table({.rows = 5 * kRowsPerChunk + 3, .columns = 2, .objective = Objective::multiclass});
  for (const FoldKind kind : {FoldKind::kfold, FoldKind::stratified})
    EXPECT_EQ(folds_on_threads(table, {.kind = kind}, {}, 1), folds_on_threads(table, {.kind = kind}, {}, 4));
}

TEST(Folds, KeepAGroupWholeWhoseRowsComeInSeveralRuns) {
  constexpr std::size_t kRun = 700;
  constexpr std::size_t kGroups = 10;
  const TestTable table = make_table({.rows = 3 * kGroups * kRun, .columns = 2});
  FoldKeys keys;
  for (std::size_t row = 0; row < table.rows(); ++row)
    keys.keys.push_back(static_cast<std::int64_t>(row / kRun % kGroups));
  for (const FoldKind kind : {FoldKind::group, FoldKind::column}) {
    const std::vector<Fold> folds = folds_on_threads(table, {.kind = kind}, keys, 3);
    EXPECT_EQ(count_held_out(folds), std::vector<std::int64_t>(5, table.rows() / 5));
    for (std::size_t row = 0; row < table.rows(); ++row)
      ASSERT_EQ(folds[keys.keys[row] % 5][row], Role::held_out);
  }
}

}  // namespace
}  // namespace shardboost::test
