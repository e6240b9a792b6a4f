#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/util/portable.hpp"

namespace shardboost {

// Ascending, and the rows, or the weight, of each.
struct DistinctValues {
  std::span<const double> values;
  std::span<const std::uint32_t> rows;
  bool has_missing = false;
};

// Sorts a column's sample, less its missing values. Its buffers serve one column after another.
class ColumnSorter {
 public:
  // `weights` is empty if all are 1.
  template <class Value>
  DistinctValues distinct(std::span<Value> values, std::span<const std::uint32_t> weights) {
    // Sorting is bound by the bytes that it moves.
    if (sizeof(Value) == sizeof(float) || std::ranges::all_of(values, is_float))
      return weights.empty() ? distinct_as<Plain<float>>(values, weights)
                             : distinct_as<Weighted<float>>(values, weights);
    return weights.empty() ? distinct_as<Plain<double>>(values, weights)
                           : distinct_as<Weighted<double>>(values, weights);
  }

 private:
  static constexpr int kDigitBits = 11;
  static constexpr std::size_t kBuckets = std::size_t{1} << kDigitBits;

  template <class Value>
  struct Plain {
    static constexpr std::uint32_t weight = 1;
    Value value;
  };

  template <class Value>
  struct Weighted {
    Value value;
    std::uint32_t weight;
  };

  static bool is_float(double value) {
    return std::abs(value) > std::numeric_limits<float>::max()
               ? std::isinf(value)
               : !(static_cast<float>(value) < value || static_cast<float>(value) > value);
  }
  static std::uint64_t bits_of(double value) { return bits_as<std::uint64_t>(value); }
  static std::uint32_t bits_of(float value) { return bits_as<std::uint32_t>(value); }

  template <class Item, class Value>
  DistinctValues distinct_as(std::span<Value> values, std::span<const std::uint32_t> weights) {
    auto& buffer = std::get<std::vector<Item>>(buffers_);
    if (buffer.size() < 2 * values.size()) buffer.resize(2 * values.size());
    Item* items = buffer.data();
    std::size_t count = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      items[count].value = static_cast<decltype(Item::value)>(values[i]);
      if constexpr (sizeof(Item) > sizeof(Item::value)) items[count].weight = weights[i];
      count += std::isnan(values[i]) ? 0 : 1;
    }
    DistinctValues column = tally(sort<Item>({items, count}, {items + count, count}));
    column.has_missing = count < values.size();
    return column;
  }

  // A radix sort by magnitude: whole numbers end in zeros, and those digits need no pass.
  template <class Item>
  static std::span<const Item> sort(std::span<Item> items, std::span<Item> spare) {
    if (items.size() < kBuckets / 4) {
      std::ranges::sort(items, {}, &Item::value);
      return items;
    }
    decltype(bits_of(items[0].value)) any_bits = 0;
    for (const Item item : items) any_bits |= bits_of(item.value);
    for (int shift = std::countr_zero(any_bits); shift < int{8 * sizeof any_bits}; shift += kDigitBits) {
      sort_by_digit<Item>(items, spare, shift);
      std::swap(items, spare);
    }
    const auto negatives =
        std::ranges::partition_point(items, [](Item item) { return !std::signbit(item.value); });
    std::reverse(negatives, items.end());
    std::copy(items.begin(), negatives, std::copy(negatives, items.end(), spare.begin()));
    return spare;
  }

  // Two halves take turns, since each count waits for the one before wherever a value repeats.
  template <class Item>
  static void sort_by_digit(std::span<const Item> from, std::span<Item> to, int shift) {
    const auto digit_of = [shift](Item item) { return (bits_of(item.value) >> shift) % kBuckets; };
    std::array<std::uint32_t, 2 * kBuckets> places{};
    const auto for_each = [&](auto work) {
      const std::size_t half = from.size() / 2;
      for (std::size_t i = 0; i < half; ++i) {
        const Item first = from[i];
        const Item second = from[half + i];
        work(first, places[2 * digit_of(first)]++);
        work(second, places[2 * digit_of(second) + 1]++);
      }
      if (from.size() % 2 != 0) work(from.back(), places[2 * digit_of(from.back()) + 1]++);
    };
    for_each([](Item, std::uint32_t) {});
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for_each([&](Item item, std::uint32_t place) { to[place] = item; });
  }

  template <class Item>
  DistinctValues tally(std::span<const Item> sorted) {
    if (rows_.size() < sorted.size()) rows_.resize(sorted.size()), values_.resize(sorted.size());
    std::size_t count = 0;
    std::uint32_t rows = 0;
    auto previous = std::numeric_limits<decltype(Item::value)>::quiet_NaN();
    for (const Item item : sorted) {
      const std::uint32_t goes_on = item.value == previous ? 1 : 0;
      count += 1 - goes_on;
      rows = (rows & -goes_on) + item.weight;
      rows_[count - 1] = rows;
      values_[count - 1] = item.value + 0.0;
      previous = item.value;
    }
    return {std::span(values_).first(count), std::span(rows_).first(count)};
  }

  std::tuple<std::vector<Plain<float>>, std::vector<Plain<double>>, std::vector<Weighted<float>>,
             std::vector<Weighted<double>>>
      buffers_;
  std::vector<double> values_;
  std::vector<std::uint32_t> rows_;
};

}  // namespace shardboost
