#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/communicator.hpp"
#include "core/data/levels.hpp"
#include "io/table/feature_rules.hpp"
#include "io/table/table_share.hpp"

namespace shardboost {

// How many of a column's cells are of each sort. Missing ones are of none.
struct CellCounts {
  enum Sort : std::uint8_t {
    numbers,
    odd_numbers,  // ambiguous or decorated
    words,
    unseen_levels,
    times,
    short_years,
    ambiguous_dates,
    dates_against,  // by DateOrder, so it comes last
    sorts = dates_against + kDateOrders,
  };

  std::array<std::int64_t, sorts> of{};
};

// What the cells of each feature are, over the rows that have weight. It is the same however the rows are
// divided among threads and ranks.
class CellStats {
 public:
  CellStats(const TableShare& share, const FeatureRules& rules);

  // Those whose cells count() needs from a file. Binary values need no look.
  [[nodiscard]] std::vector<std::size_t> features_to_examine(std::size_t file) const;
  // Throws BadRow for a cell that does not fit a kind that is settled.
  void count(Row row, std::size_t file, std::span<const std::size_t> features);

  void add(CellStats other);
  // Collective.
  void sum_over_ranks(Communicator& ranks);

  [[nodiscard]] const CellCounts& counts(std::size_t feature) const { return counts_[feature]; }
  // Its words. If the rules have codes, only a few of its unseen levels, among them the least.
  [[nodiscard]] const LevelCounts& levels(std::size_t feature) const { return levels_[feature]; }
  [[nodiscard]] std::int64_t empty_rows() const { return empty_rows_; }

 private:
  // Each returns whether the cell holds a value.
  [[gnu::noinline]] bool count_cell(std::size_t file, std::size_t feature, std::string_view cell);
  bool count_open(std::size_t feature, std::string_view cell, NumberStyle style);
  bool count_level(std::size_t feature, std::string_view cell, NumberStyle style);
  bool count_time(std::size_t feature, std::string_view cell, NumberStyle style);
  [[nodiscard]] bool check_number(std::string_view cell, NumberStyle style) const;

  void count_reading(std::size_t feature, const TimeReading& reading);
  void check_level_count(std::size_t feature) const;
  [[nodiscard]] std::string_view advice() const;

  const TableShare* share_;
  const FeatureRules* rules_;
  std::vector<CellCounts> counts_;
  std::vector<LevelCounts> levels_;
  std::int64_t empty_rows_ = 0;
};

}  // namespace shardboost
