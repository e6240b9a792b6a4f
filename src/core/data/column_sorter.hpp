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

  // Calls work(index, copies) for runs of the items. Many virtual machines make each read wait until all
  // earlier writes know their places, so a run is read before any of it is written.
  template <class Item, class Work>
  static void in_runs(std::span<const Item> items, Work work) {
    constexpr std::size_t kRun = 8;
    std::size_t first = 0;
    for (; first + kRun <= items.size(); first += kRun) {
      std::array<Item, kRun> run;
      for (std::size_t i = 0; i < kRun; ++i) run[i] = items[first + i];
      work(first, run);
    }
    for (; first < items.size(); ++first) work(first, std::array{items[first]});
  }

  // Zeros fill most of many a column, so they are only counted.
  template <class Item, class Value>
  DistinctValues distinct_as(std::span<Value> values, std::span<const std::uint32_t> weights) {
    auto& buffer = std::get<std::vector<Item>>(buffers_);
    if (buffer.size() < 2 * values.size()) buffer.resize(2 * values.size());
    Item* items = buffer.data();
    std::size_t count = 0;
    in_runs<std::remove_const_t<Value>>(values, [&](std::size_t index, const auto run) {
      for (const Value value : run) {
        items[count].value = static_cast<decltype(Item::value)>(value);
        if constexpr (sizeof(Item) > sizeof(Item::value)) items[count].weight = weights[index++];
        count += std::abs(value) > 0 ? 1 : 0;
      }
    });
    std::uint32_t zeros = 0;
    std::uint32_t zero_rows = 0;
    for (std::size_t i = 0; count < values.size() && i < values.size(); ++i) {
      const std::uint32_t is_zero = values[i] == 0 ? 1 : 0;
      zeros += is_zero;
      zero_rows += is_zero * (sizeof(Item) > sizeof(Item::value) ? weights[i] : 1);
    }

    const std::span<Item> sorted = sort_by_bits<Item>({items, count}, {items + count, count});
    const auto negatives = std::ranges::partition_point(sorted, [](Item item) { return item.value > 0; });
    std::reverse(negatives, sorted.end());
    if (rows_.size() <= count) rows_.resize(count + 1), values_.resize(count + 1);
    std::size_t distinct = tally<Item>({negatives, sorted.end()}, 0);
    if (zeros != 0) rows_[distinct] = zero_rows, values_[distinct++] = 0;
    distinct = tally<Item>({sorted.begin(), negatives}, distinct);
    return {std::span(values_).first(distinct), std::span(rows_).first(distinct),
            count + zeros < values.size()};
  }

  // A radix sort. Whole numbers end in zeros, and those digits need no pass.
  template <class Item>
  static std::span<Item> sort_by_bits(std::span<Item> items, std::span<Item> spare) {
    if (items.size() < kBuckets / 4) {
      std::ranges::sort(items, {}, [](Item item) { return bits_of(item.value); });
      return items;
    }
    decltype(bits_of(items[0].value)) differing = 0;
    for (const Item item : items) differing |= bits_of(item.value) ^ bits_of(items[0].value);
    for (int shift = std::countr_zero(differing); shift < static_cast<int>(std::bit_width(differing));
         shift += kDigitBits) {
      sort_by_digit<Item>(items, spare, shift);
      std::swap(items, spare);
    }
    return items;
  }

  template <class Item>
  static void sort_by_digit(std::span<const Item> from, std::span<Item> to, int shift) {
    std::array<std::uint32_t, kBuckets> next{};
    const auto take_places = [&next, shift]<std::size_t kSize>(const std::array<Item, kSize>& run) {
      std::array<std::uint32_t, kSize> places;
      for (std::size_t i = 0; i < kSize; ++i) places[i] = next[(bits_of(run[i].value) >> shift) % kBuckets]++;
      return places;
    };
    in_runs(from, [=](std::size_t, const auto run) { take_places(run); });
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    in_runs(from, [=](std::size_t, const auto run) {
      const auto places = take_places(run);
      for (std::size_t i = 0; i < run.size(); ++i) to[places[i]] = run[i];
    });
  }

  // Adds to the `count` distinct values so far, and returns their new count.
  template <class Item>
  std::size_t tally(std::span<const Item> sorted, std::size_t count) {
    std::uint32_t rows = 0;
    decltype(Item::value) previous = 0;
    in_runs(sorted, [&](std::size_t, const auto run) {
      for (const Item item : run) {
        const std::uint32_t goes_on = bits_of(item.value) == bits_of(previous) ? 1 : 0;
        count += 1 - goes_on;
        rows = (rows & -goes_on) + item.weight;
        rows_[count - 1] = rows;
        values_[count - 1] = previous = item.value;
      }
    });
    return count;
  }

  std::tuple<std::vector<Plain<float>>, std::vector<Plain<double>>, std::vector<Weighted<float>>,
             std::vector<Weighted<double>>>
      buffers_;
  std::vector<double> values_;
  std::vector<std::uint32_t> rows_;
};

}  // namespace shardboost
