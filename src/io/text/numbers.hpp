#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace shardboost {

// How one file writes its numbers.
struct NumberStyle {
  char decimal_mark = '.';
  // Whether the mark is known rather than assumed. Only then does 1,234 mean one thing.
  bool certain = false;
  bool doubtful = false;  // so much that even 1.234 could mean two things
};

// Only what C's strtod would take in decimal, correctly rounded: 12, -1.5e3, inf, nan.
std::optional<double> parse_plain_number(std::string_view text, char decimal_mark = '.');

// Also what people and spreadsheets write: +1, 1,234.5, 1.5D+03, true. A missing value is NaN.
std::optional<double> parse_number(std::string_view text, NumberStyle style);

// Whether it would be a number with the other decimal mark.
bool fits_other_mark(std::string_view text, NumberStyle style);
// Whether it is a number but for a currency, a percent sign, or an accountant's way to write a minus.
bool is_decorated_number(std::string_view text);
// Whether it is as 1_000, which could as well be a code.
bool is_grouped_by_underscores(std::string_view text);

// Exactly, or not at all. Takes 12.0 too.
std::optional<std::int64_t> parse_integer(std::string_view text, NumberStyle style);

}  // namespace shardboost
