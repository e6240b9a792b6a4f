#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace shardboost {

struct NumberStyle {
  char decimal_mark = '.';
  // Whether the mark is known rather than assumed. Only then does 1,234 mean one thing.
  bool certain = false;
};

// Only what C's strtod would take in decimal, correctly rounded: 12, -1.5e3, inf, nan.
std::optional<double> parse_plain_number(std::string_view text, char decimal_mark = '.');

// Also what people and spreadsheets write: +1, 1,234.5, true. A missing value is NaN.
std::optional<double> parse_number(std::string_view text, NumberStyle style);

// Exactly, or not at all. Takes 12.0 too.
std::optional<std::int64_t> parse_integer(std::string_view text, NumberStyle style);

}  // namespace shardboost
