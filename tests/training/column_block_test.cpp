#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/tree/histogram_columns.hpp"
#include "cpu/backend.hpp"
#include "training/harness.hpp"

// What every column block owes the grower. Each test goes through whichever blocks the table has.
namespace shardboost::test {
namespace {

constexpr int kFineBins = 300;  // which take two bytes
constexpr std::uint32_t kPlanes = 3;

// Two groups of numbers, of which every third is thinned out, and two categories.
TestTable table_of_every_kind() {
  TestTable table = make_table({.rows = 900, .columns = 60, .missing = 0.02, .levels = {3, 200}});
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t column = 0; column < 60; column += 3) {
      if ((row + column) % 11 != 0) table.at(row, column) = 0;
    }
  }
  return table;
}

Demand demand_for(int max_bin) {
  Demand demand;
  demand.sparse_share = 0.2;
  for (const int bins : {max_bin, kFineBins}) demand.include({.max_bin = bins, .min_child_samples = 1});
  return demand;
}

// The parameter is max_bin. Below the finest, the table is derived from that.
class EveryBlock : public testing::TestWithParam<int> {
 protected:
  EveryBlock() { table_.use_max_bin(GetParam()); }

  [[nodiscard]] const BinnedTable& view() const { return table_.view(); }

  // Calls visit(feature, its values' cuts, its column in the values).
  template <class Visit>
  void for_each_feature(Visit visit) const {
    for (std::uint32_t column = 0; column < values_.columns; ++column)
      visit(storage_.table_feature(column), table_.cuts()[column], column);
  }

  TestTable values_ = table_of_every_kind();
  LoneCommunicator rank_;
  std::unique_ptr<Backend> backend_ = make_cpu_backend(rank_, 1);
  Dataset data_{rank_, values_.schema(), values_.shard(), {}};
  Demand demand_ = demand_for(GetParam());
  std::shared_ptr<Cuts> cuts_ =
      std::make_shared<Cuts>(find_cuts(data_, kFineBins, kNewestRules, std::size_t{1} << 30));
  ColumnStorage storage_{data_, *cuts_, {}, demand_};
  Plan plan_ = make_plan(*backend_, data_, *cuts_, storage_, {}, demand_, 0);
  DeviceMemory memory_ = backend_->allocate(plan_.bytes);
  Arena arena_{{memory_.get(), plan_.bytes}};
  DeviceTable table_{
      *backend_, take_table_memory(arena_, arena_, plan_.capacity), plan_.capacity, data_, cuts_, storage_,
      {}};
};

INSTANTIATE_TEST_SUITE_P(MaxBin, EveryBlock, testing::Values(kFineBins, 7));

TEST_P(EveryBlock, HasColumnsInThisTable) {
  view().for_each_block([](const auto& block) { EXPECT_FALSE(block.empty()); });
  EXPECT_EQ(table_.blocks().size(), view().sum_over_blocks([](const auto&) { return 1; }));
}

TEST_P(EveryBlock, RoutesItsOwnFeaturesByTheirValues) {
  constexpr std::array<std::uint16_t, 2> kListed{1, 3};
  for_each_feature([&](std::uint32_t feature, const FeatureCuts& cuts, std::size_t column) {
    const auto middle = static_cast<std::uint16_t>(cuts.thresholds.size() / 2);
    const SplitCondition condition =
        cuts.codes ? SplitCondition{feature, kListed.size(), true, SplitKind::levels}
                   : SplitCondition{feature, static_cast<std::uint16_t>(middle + 1), column % 2 == 0};
    EXPECT_EQ(view().sum_over_blocks([&](const auto& block) { return block.routes(condition) ? 1 : 0; }), 1);
    for (RowIndex row = 0; row < values_.rows(); ++row) {
      const double value = values_.at(row, column);
      const bool is_left =
          cuts.codes ? std::ranges::count(kListed, value + 1) != 0 : value <= cuts.thresholds[middle];
      ASSERT_EQ(view().goes_left(row, condition, kListed.data()),
                std::isnan(value) ? condition.missing_left : is_left)
          << "row " << row << ", column " << column;
    }
  });
}

TEST_P(EveryBlock, HasCellsThatNoOtherHas) {
  const Wave wave{.table = view(), .planes = kPlanes, .limits = {}};
  const HistogramColumns columns(wave);
  std::vector<std::int64_t> histogram(table_.histogram_cells() * kPlanes);
  for (std::uint32_t i = 0; i < columns.count(); ++i) {
    for (std::uint32_t cell = 0; cell < columns[i].cells; ++cell) {
      ASSERT_EQ(columns[i].read(histogram.data(), cell).rows, 0) << "column " << i;
      columns[i].write(histogram.data(), cell, {columns[i].feature + 1, -1, -1});
    }
  }

  // Ranks exchange exactly those.
  std::size_t exchanged = 0;
  for (const auto& block : table_.blocks()) {
    block->for_each_cell(kPlanes, [&](std::size_t word, std::uint32_t feature) {
      EXPECT_EQ(std::exchange(histogram.at(word), 0), feature + 1);
      ++exchanged;
    });
  }
  EXPECT_EQ(std::ranges::count(histogram, -1), exchanged * (kPlanes - 1));
}

TEST_P(EveryBlock, OffersEachOfItsCellsToAVectorSearchOnce) {
  const Wave wave{.table = view(), .planes = kPlanes, .limits = {}};
  const HistogramColumns columns(wave);
  std::map<std::size_t, std::uint32_t> offered;  // by a column's first word
  for (std::uint32_t i = 0; i < columns.places(); ++i) {
    const auto [column, place] = columns.locate(i);
    EXPECT_EQ(place, offered[column.first_word]++);
  }
  EXPECT_EQ(offered.size(), columns.count());
  for (std::uint32_t i = 0; i < columns.count(); ++i)
    EXPECT_GE(offered[columns[i].first_word], columns[i].cells);
}

}  // namespace
}  // namespace shardboost::test
