#pragma once

#include <cstddef>
#include <cstdint>

#include "core/data/binned_table.hpp"
#include "core/objective/descriptors.hpp"

// A team (see team.hpp) puts one query's rows in order, for LambdaRank and the ranking metrics. Besides the
// calls of any team, this one has sort(items, count) and for_each_cell(lines, width_of(line), work(line,
// column)).
namespace shardboost {

SHARDBOOST_HD double binary_log(double x) { return portable_log(x) * 1.4426950408889634; }
SHARDBOOST_HD double relevance_gain(double label) { return power_of_two(static_cast<int>(label)) - 1; }

// Planned memory for the queries that are too long for a backend's own.
struct QueryScratch {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  RowIndex longest = 0;  // the rows of the longest query
};

// The order is total, so every way to sort gives the same one.
struct alignas(16) RankedRow {
  std::uint64_t key;  // falls as the margin rises
  RowIndex row;

  SHARDBOOST_HD bool operator<(const RankedRow& other) const {
    return (key < other.key) | ((key == other.key) & (row < other.row));
  }
};

// What a team shares about its query. The arrays are by place, and need no initial values.
struct RankedQuery {
  static constexpr std::uint32_t kLabels = 32;
  static constexpr std::size_t kSpareArrays = 7;
  static_assert(kHighestRelevance < kLabels);

  RowIndex room;
  RowIndex rows = 0;
  RankedRow* order;
  std::uint32_t* label_counts;
  double* gains;
  double* discounts;

  // `memory` is aligned as a RankedRow is, and has bytes(most_rows).
  SHARDBOOST_HD RankedQuery(void* memory, RowIndex most_rows)
      : room(most_rows),
        order(static_cast<RankedRow*>(memory)),
        label_counts(reinterpret_cast<std::uint32_t*>(order + room)),
        gains(reinterpret_cast<double*>(label_counts + kLabels)),
        discounts(gains + room) {}

  static SHARDBOOST_HD constexpr std::size_t bytes(RowIndex most_rows) {
    const std::size_t by_row = sizeof(RankedRow) + (2 + kSpareArrays) * sizeof(double);
    return divide_up(most_rows * by_row + kLabels * sizeof(std::uint32_t), sizeof(RankedRow)) *
           sizeof(RankedRow);
  }

  [[nodiscard]] SHARDBOOST_HD double* spare(std::size_t array) const {
    return discounts + (1 + array) * room;
  }

  // Takes the rows of `range` that have `role`.
  template <class Team>
  SHARDBOOST_HD void rank(const Team& team, const BinnedTable& table, RowRange range, const Role* roles,
                          Role role, const double* margins) {
    team.for_each(kLabels, [&](std::uint32_t label) { label_counts[label] = 0; });
    team.for_each(range.end - range.begin, [&](std::uint32_t i) {
      const RowIndex row = range.begin + i;
      const bool takes_part = table.role(roles, row) == role;
      order[i] =
          takes_part ? RankedRow{~sort_key(margins[row]), row} : RankedRow{~std::uint64_t{0}, ~RowIndex{0}};
      if (takes_part) Team::increment(label_counts[static_cast<std::uint32_t>(table.labels[row])]);
    });
    rows = 0;
    for (std::uint32_t label = 0; label < kLabels; ++label) rows += label_counts[label];
    if (rows == 0) return;
    team.sort(order, range.end - range.begin);
    team.for_each(rows, [&](std::uint32_t place) {
      gains[place] = relevance_gain(table.labels[order[place].row]);
      discounts[place] = 1 / binary_log(place + 2.0);
    });
  }

  // The discounted gain of the first `places` rows in the best order.
  [[nodiscard]] SHARDBOOST_HD double ideal_gain(std::uint32_t places) const {
    double total = 0;
    for (std::uint32_t label = kLabels - 1, place = 0; label > 0; --label) {
      for (const std::uint32_t end = lesser(place + label_counts[label], places); place < end; ++place)
        total += relevance_gain(label) * discounts[place];
    }
    return total;
  }
};

// A bitonic sort, for a team of many threads. Every comparison puts the lesser item first, so the items that
// would pad `count` to a power of two never move, and can be left out.
template <class Team, class Item>
SHARDBOOST_HD void sort_by_network(const Team& team, Item* items, std::uint32_t count) {
  std::uint32_t pairs = 1;
  while (2 * pairs < count) pairs *= 2;
  for (std::uint32_t half = 1; half < count; half *= 2) {
    for (std::uint32_t distance = half; distance > 0; distance /= 2) {
      team.for_each(pairs, [&](std::uint32_t pair) {
        const std::uint32_t low = 2 * pair - (pair & (distance - 1));
        const std::uint32_t high = low ^ (distance == half ? 2 * half - 1 : distance);
        if (high >= count) return;
        const Item first = items[low];
        const Item second = items[high];
        if (!(second < first)) return;
        items[low] = second;
        items[high] = first;
      });
    }
  }
}

// Calls work(range) for each query whose first row is among `rows`.
template <class Work>
SHARDBOOST_HD void for_queries_from(const BinnedTable& table, RowRange rows, Work work) {
  for (RowIndex row = rows.begin; row < rows.end;) {
    const RowRange query = table.queries[row];
    if (query.begin == row) work(query);
    row = query.end;
  }
}

}  // namespace shardboost
