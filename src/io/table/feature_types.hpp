#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/communicator.hpp"
#include "core/data/levels.hpp"
#include "io/table/row_cursor.hpp"
#include "io/table/table_share.hpp"
#include "io/text/cells.hpp"
#include "io/text/times.hpp"
#include "shardboost/model.hpp"

// Decides what each feature is, from what the files declare and from counts of their cells.

namespace shardboost {

using FeatureKind = FeatureType::Kind;

// How cells become the values of features, as far as it is settled.
struct FeatureRules {
  std::vector<std::optional<FeatureKind>> kinds;
  std::vector<LevelCodes> codes;  // by feature; empty while levels are being collected
  DateOrders date_orders = kAnyDateOrder;
  bool dates_settled = false;  // if so, a date that still has two meanings is an error
  bool follows_order = true;   // of the levels of a column that the files call ordered
  bool from_training = false;  // the kinds are another table's, so no flag changes them
  // What an unseen level becomes. Any number that is no code goes the way of missing values.
  double unseen_level = std::numeric_limits<double>::quiet_NaN();

  // Where a file is sparse, and so all kinds are settled from the start: the features that hold no numbers.
  std::vector<std::size_t> non_numbers;

  // Whether the feature is read from Row::numbers.
  [[nodiscard]] bool takes_number(std::size_t feature, StorageType stored) const {
    return is_binary(stored) && kinds[feature] != FeatureKind::category;
  }

  // Empty if the level is missing or unseen.
  [[nodiscard]] std::optional<std::uint16_t> code_of(std::size_t feature, std::string_view cell,
                                                     NumberStyle style) const {
    if (const auto code = codes[feature].find(cell)) return code;
    const std::optional<std::string> level = parse_level(cell, style);
    return level ? codes[feature].find(*level) : std::nullopt;
  }
};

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

  // Those whose cells count() needs from a file. Binary values need no look, and a sparse row finds
  // its numbers by its entries.
  [[nodiscard]] std::vector<std::size_t> features_to_examine(std::size_t file) const;
  // Throws BadRow for a cell that does not fit a kind that is settled.
  void count(Row row, std::size_t file, std::span<const std::size_t> features);

  void add(CellStats other);
  // Collective.
  void sum_over_ranks(Communicator& ranks);

  [[nodiscard]] const CellCounts& counts(std::size_t feature) const { return counts_[places_[feature]]; }
  // Its words. If the rules have codes, only a few of its unseen levels, among them the least.
  [[nodiscard]] const LevelCounts& levels(std::size_t feature) const { return levels_[places_[feature]]; }
  [[nodiscard]] std::int64_t empty_rows() const { return empty_rows_; }

 private:
  // Each returns whether the row or the cell holds a value.
  bool count_entries(const Row& row, std::size_t file, std::span<const std::size_t> features);
  [[gnu::noinline]] bool count_cell(std::size_t file, std::size_t feature, std::string_view cell);
  bool count_open(std::size_t feature, std::string_view cell, NumberStyle style);
  bool count_level(std::size_t feature, std::string_view cell, NumberStyle style);
  bool count_time(std::size_t feature, std::string_view cell, NumberStyle style);
  [[nodiscard]] bool check_number(std::string_view cell, NumberStyle style) const;

  void count_reading(std::size_t feature, const TimeReading& reading);
  void check_level_count(std::size_t feature) const;
  [[nodiscard]] std::string advice() const;

  const TableShare* share_;
  const FeatureRules* rules_;
  // By feature. The numbers of a sparse table, of which there may be a million, share one that nothing reads.
  std::vector<std::uint32_t> places_;
  std::vector<std::size_t> features_;  // by place
  std::vector<CellCounts> counts_;
  std::vector<LevelCounts> levels_;
  std::int64_t empty_rows_ = 0;
};

// For a training table. `categorical` is by feature.
FeatureRules declared_rules(const TableShare& share, const std::vector<bool>& categorical);
// For a table whose kinds are those of `schema`. Its levels are still to be collected.
FeatureRules inherited_rules(const Schema& schema);

// Sets FeatureRules::non_numbers and ColumnMap::number_at.
void index_sparse_files(TableShare& share, FeatureRules& rules);

// Throws InputError where a file stores times for a feature of numbers, and warns of the reverse.
void check_stored_types(const TableShare& share, const FeatureRules& rules,
                        std::vector<std::string>& warnings);

// Settles the kinds and the order in dates. Returns whether the cells must be counted again under them,
// to find the first that does not fit, or to collect the levels that were taken for numbers.
bool settle_rules(const TableShare& share, const CellStats& stats, FeatureRules& rules,
                  std::vector<std::string>& warnings);

// Sets the schema's types, keeping the levels that it has and adding those that were counted.
void add_types(const TableShare& share, const CellStats& stats, const FeatureRules& rules, Schema& schema,
               std::vector<std::string>& warnings);

std::vector<LevelCodes> codes_of(const Schema& schema);

// Of levels or classes that people would take for one.
void warn_of_lookalikes(const std::string& column, const std::vector<std::string>& levels,
                        std::vector<std::string>& warnings);
void warn_of_unseen_levels(const TableShare& share, const CellStats& stats, const Schema& schema,
                           std::vector<std::string>& warnings);

// As in "3 features (2 numeric, 1 categorical)".
std::string describe_features(const FeatureRules& rules);

}  // namespace shardboost
