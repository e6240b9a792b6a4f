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
    // Sorting is bound by the bytes that it moves.
    const auto is_float = [](double value) {
      return std::abs(value) > std::numeric_limits<float>::max()
                 ? std::isinf(value)
                 : !(static_cast<float>(value) < value || static_cast<float>(value) > value);
    };
    if (std::ranges::all_of(values, is_float)) return tally(floats_.sorted(values, weights), values);
    return tally(doubles_.sorted(values, weights), values);
  }

 private:
  static constexpr int kDigitBits = 12;
  static constexpr std::size_t kBuckets = std::size_t{1} << kDigitBits;

  template <class Value>
  struct Weighted {
    Value value;
    std::uint32_t weight;
  };

  template <class Value>
  struct WeightedBuffers {
    std::vector<Weighted<Value>> items;
    std::vector<Weighted<Value>> spare;

    std::span<const Weighted<Value>> sorted(std::span<const double> values,
                                            std::span<const std::uint32_t> weights) {
      items.resize(values.size());
      for (std::size_t i = 0; i < values.size(); ++i) items[i] = {static_cast<Value>(values[i]), weights[i]};
      return sort(std::span(items), spare);
    }
  };

  static double value_of(double value) { return value; }
  static std::uint32_t weight_of(double /*value*/) { return 1; }
  template <class Value>
  static Value value_of(Weighted<Value> item) {
    return item.value;
  }
  template <class Value>
  static std::uint32_t weight_of(Weighted<Value> item) {
    return item.weight;
  }
  static std::uint64_t bits_of(double value) { return bits_as<std::uint64_t>(value); }
  static std::uint64_t bits_of(float value) { return std::uint64_t{bits_as<std::uint32_t>(value)} << 32; }

  // A radix sort by magnitude: values that were floats end in zeros, and those digits need no pass.
  template <class Item>
  static std::span<const Item> sort(std::span<Item> items, std::vector<Item>& buffer) {
    std::size_t count = 0;
    std::uint64_t any_bits = 0;
    for (const Item item : items) {
      items[count] = item;
      any_bits |= std::isnan(value_of(item)) ? 0 : bits_of(value_of(item));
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
    const auto digit_of = [shift](Item item) { return (bits_of(value_of(item)) >> shift) % kBuckets; };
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
  WeightedBuffers<float> floats_;
  WeightedBuffers<double> doubles_;
  std::vector<std::uint32_t> rows_;
};

}  // namespace shardboost
