#pragma once

#include <cstdint>

#include "core/data/binned_table.hpp"
#include "core/objective/descriptors.hpp"

namespace shardboost {

SHARDBOOST_HD double binary_log(double x) { return portable_log(x) * 1.4426950408889634; }
SHARDBOOST_HD double relevance_gain(double label) { return power_of_two(static_cast<int>(label)) - 1; }
SHARDBOOST_HD double place_discount(std::uint32_t place) { return 1 / binary_log(place + 2.0); }

// The rows of one row's query that have the same role as it, in the order of their margins and then their
// numbers.
class Query {
 public:
  SHARDBOOST_HD Query(const BinnedTable& table, const Role* roles, const double* margins, RowIndex row)
      : table_(table),
        roles_(roles),
        margins_(margins),
        range_(table.queries[row]),
        row_(row),
        role_(table.role(roles, row)) {}

  [[nodiscard]] SHARDBOOST_HD RowIndex first_row() const { return range_.begin; }

  template <class Work>
  SHARDBOOST_HD void for_each_row(Work work) const {
    for (RowIndex other = range_.begin; other < range_.end; ++other) {
      if (table_.role(roles_, other) == role_) work(other);
    }
  }

  template <class Predicate>
  [[nodiscard]] SHARDBOOST_HD std::uint32_t count(Predicate holds) const {
    std::uint32_t rows = 0;
    for_each_row([&](RowIndex other) { rows += holds(other) ? 1 : 0; });
    return rows;
  }

  // A total order even where margins are not numbers, so that every row has a place of its own.
  [[nodiscard]] SHARDBOOST_HD bool is_ahead(RowIndex other) const {
    const std::uint64_t own = sort_key(margins_[row_]);
    const std::uint64_t theirs = sort_key(margins_[other]);
    return (theirs > own) | ((theirs == own) & (other < row_));
  }

  [[nodiscard]] SHARDBOOST_HD std::uint32_t place() const {
    return count([&](RowIndex other) { return is_ahead(other); });
  }

  // The discounted gain of the first `places` rows in the best order.
  [[nodiscard]] SHARDBOOST_HD double ideal_gain(std::uint32_t places) const {
    double total = 0;
    std::uint32_t place = 0;
    for (double above = kHighestRelevance + 1; above > 0 && place < places;) {
      double label = 0;
      for_each_row([&](RowIndex other) {
        if (table_.labels[other] < above) label = greater(label, table_.labels[other]);
      });
      above = label;
      const std::uint32_t ties =
          label > 0 ? count([&](RowIndex other) { return table_.labels[other] == label; }) : 0;
      for (const std::uint32_t end = lesser(place + ties, places); place < end; ++place)
        total += relevance_gain(label) * place_discount(place);
    }
    return total;
  }

 private:
  const BinnedTable& table_;
  const Role* roles_;
  const double* margins_;
  RowRange range_;
  RowIndex row_;
  Role role_;
};

}  // namespace shardboost
