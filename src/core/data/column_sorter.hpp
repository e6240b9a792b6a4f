#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "core/util/portable.hpp"

namespace shardboost {

// Sorts a column's sample, less its missing values. Its buffers serve one column after another.
class ColumnSorter {
 public:
  // A radix sort by magnitude: values that were floats end in zeros, and those digits need no pass.
  std::span<const double> sort(std::span<double> values) {
    std::size_t count = 0;
    std::uint64_t any_bits = 0;
    for (const double value : values) {
      values[count] = value + 0.0;
      any_bits |= std::isnan(value) ? 0 : bits_as<std::uint64_t>(value);
      count += std::isnan(value) ? 0 : 1;
    }
    values = values.first(count);
    if (count < kBuckets / 8) {
      std::ranges::sort(values);
      return values;
    }
    spare_.resize(count);
    std::span<double> spare = spare_;
    for (int shift = std::countr_zero(any_bits); shift < 64; shift += kDigitBits) {
      sort_by_digit(values, spare, shift);
      std::swap(values, spare);
    }
    const auto negatives = std::ranges::partition_point(values, [](double value) { return value >= 0; });
    std::copy(values.begin(), negatives, std::reverse_copy(negatives, values.end(), spare.begin()));
    return spare;
  }

  // How often each distinct value of `sorted` occurs.
  std::span<const std::uint32_t> count_distinct(std::span<const double> sorted) {
    counts_.resize(sorted.size() + 1);
    std::size_t distinct = 0;
    counts_[0] = 0;
    for (std::size_t i = 0, first = 0; i < sorted.size(); ++i) {
      const bool starts = i > 0 && sorted[i] != sorted[i - 1];
      distinct += starts ? 1 : 0;
      first = starts ? i : first;
      counts_[distinct] = i + 1 - first;
    }
    return std::span(counts_).first(distinct + 1);
  }

 private:
  static constexpr int kDigitBits = 12;
  static constexpr std::size_t kBuckets = std::size_t{1} << kDigitBits;

  static void sort_by_digit(std::span<const double> from, std::span<double> to, int shift) {
    const auto digit_of = [shift](double value) {
      return (bits_as<std::uint64_t>(value) >> shift) % kBuckets;
    };
    std::array<std::uint32_t, kBuckets> places{};
    for (const double value : from) ++places[digit_of(value)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const double value : from) to[places[digit_of(value)]++] = value;
  }

  std::vector<double> spare_;
  std::vector<std::uint32_t> counts_;
};

}  // namespace shardboost
