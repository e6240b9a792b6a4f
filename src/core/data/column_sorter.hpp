#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "core/util/portable.hpp"

namespace shardboost {

// Ascending, and the rows, or the weight, of each.
struct DistinctValues {
  std::span<const double> values;
  std::span<const std::uint32_t> rows;
};

// Sorts a column's sample, less its missing values. Its buffers serve one column after another.
class ColumnSorter {
 public:
  // It overwrites `values`. `weights` is empty if all are 1.
  DistinctValues distinct(std::span<double> values, std::span<const std::uint32_t> weights) {
    if (weights.empty()) return tally(sort(values, spare_), values);
    weighted_.resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) weighted_[i] = {values[i], weights[i]};
    return tally(sort(std::span(weighted_), weighted_spare_), values);
  }

 private:
  static constexpr int kDigitBits = 12;
  static constexpr std::size_t kBuckets = std::size_t{1} << kDigitBits;

  struct [[gnu::packed]] Weighted {
    double value;
    std::uint32_t weight;
  };

  static double value_of(double value) { return value; }
  static double value_of(Weighted item) { return item.value; }
  static std::uint32_t weight_of(double /*value*/) { return 1; }
  static std::uint32_t weight_of(Weighted item) { return item.weight; }

  // A radix sort by magnitude: values that were floats end in zeros, and those digits need no pass.
  template <class Item>
  static std::span<const Item> sort(std::span<Item> items, std::vector<Item>& buffer) {
    std::size_t count = 0;
    std::uint64_t any_bits = 0;
    for (const Item item : items) {
      items[count] = item;
      any_bits |= std::isnan(value_of(item)) ? 0 : bits_as<std::uint64_t>(value_of(item));
      count += std::isnan(value_of(item)) ? 0 : 1;
    }
    items = items.first(count);
    if (count < kBuckets / 8) {
      std::ranges::sort(items, {}, [](Item item) { return value_of(item); });
      return items;
    }
    buffer.resize(count);
    std::span<Item> spare = buffer;
    for (int shift = std::countr_zero(any_bits); shift < 64; shift += kDigitBits) {
      sort_by_digit<Item>(items, spare, shift);
      std::swap(items, spare);
    }
    const auto negatives =
        std::ranges::partition_point(items, [](Item item) { return !std::signbit(value_of(item)); });
    std::copy(items.begin(), negatives, std::reverse_copy(negatives, items.end(), spare.begin()));
    return spare;
  }

  template <class Item>
  static void sort_by_digit(std::span<const Item> from, std::span<Item> to, int shift) {
    const auto digit_of = [shift](Item item) {
      return (bits_as<std::uint64_t>(value_of(item)) >> shift) % kBuckets;
    };
    std::array<std::uint32_t, kBuckets> places{};
    for (const Item item : from) ++places[digit_of(item)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const Item item : from) to[places[digit_of(item)]++] = item;
  }

  // `values` may be where `sorted` lies.
  template <class Item>
  DistinctValues tally(std::span<const Item> sorted, std::span<double> values) {
    rows_.resize(sorted.size());
    std::size_t count = 0;
    std::uint32_t rows = 0;
    double previous = std::numeric_limits<double>::quiet_NaN();
    for (const Item item : sorted) {
      const bool starts = value_of(item) != previous;
      count += starts ? 1 : 0;
      rows = (starts ? 0 : rows) + weight_of(item);
      rows_[count - 1] = rows;
      values[count - 1] = previous = value_of(item) + 0.0;
    }
    return {values.first(count), std::span(rows_).first(count)};
  }

  std::vector<double> spare_;
  std::vector<Weighted> weighted_;
  std::vector<Weighted> weighted_spare_;
  std::vector<std::uint32_t> rows_;
};

}  // namespace shardboost
