#pragma once

#include <cstdint>

#include "core/util/portable.hpp"

// A split of SplitKind::means, as it lies among a forest's level lists. Wider numbers take several 16-bit
// words, the lowest first.
namespace shardboost {

// A test is 0, 1 (which no level list starts with), its threshold, and where its table starts.
inline constexpr std::uint32_t kMeanThresholdWord = 2;
inline constexpr std::uint32_t kMeanTableWord = 6;
// A table is each feature's number of codes, the second feature, how many keys it has, the keys, and the
// values. That of one category has no second codes and no keys.
inline constexpr std::uint32_t kSecondFeatureWord = 2;
inline constexpr std::uint32_t kKeyCountWord = 4;
inline constexpr std::uint32_t kFirstKeyWord = 6;

SHARDBOOST_HD bool is_mean_test(const std::uint16_t* list) { return list[0] == 0 && list[1] != 0; }

SHARDBOOST_HD std::uint32_t two_words(const std::uint16_t* words) {
  return words[0] | std::uint32_t{words[1]} << 16;
}

SHARDBOOST_HD std::uint64_t four_words(const std::uint16_t* words) {
  return two_words(words) | std::uint64_t{two_words(words + 2)} << 32;
}

// A value's code plus one, or 0 if it is no code and so counts as missing.
SHARDBOOST_HD std::uint32_t cell_of_code(double value, std::uint32_t codes) {
  const bool in_range = value >= 0 && value < codes;
  const std::uint32_t code = in_range ? static_cast<std::uint32_t>(value) : 0;
  return in_range && code == value ? code + 1 : 0;
}

// Neither cell may be 0.
SHARDBOOST_HD std::uint32_t key_of_pair(std::uint32_t first_cell, std::uint32_t second_cell) {
  return (first_cell - 1) << 16 | (second_cell - 1);
}

// value_of(feature) gives the row's value of a pair's second feature.
template <class ValueOf>
SHARDBOOST_HD double look_up_mean(const std::uint16_t* table, double value, ValueOf value_of) {
  const std::uint16_t* keys = table + kFirstKeyWord;
  const std::uint32_t cell = cell_of_code(value, table[0]);
  if (table[1] == 0) return bits_as<double>(four_words(keys + 4 * std::size_t{cell}));
  const std::uint32_t second = cell_of_code(value_of(two_words(table + kSecondFeatureWord)), table[1]);
  if (cell == 0 || second == 0) return 0;
  const std::uint32_t key = key_of_pair(cell, second);
  const std::size_t count = two_words(table + kKeyCountWord);
  const std::size_t below =
      count_leading(count, [=](std::size_t i) { return two_words(keys + 2 * i) < key; });
  if (below == count || two_words(keys + 2 * below) != key) return 0;
  return bits_as<double>(four_words(keys + 2 * count + 4 * below));
}

template <class ValueOf>
SHARDBOOST_HD bool mean_goes_left(const std::uint16_t* lists, const std::uint16_t* test, double value,
                                  ValueOf value_of) {
  return look_up_mean(lists + four_words(test + kMeanTableWord), value, value_of) <=
         bits_as<double>(four_words(test + kMeanThresholdWord));
}

}  // namespace shardboost
