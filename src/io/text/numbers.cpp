#include "io/text/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string>

#include "io/text/text.hpp"

namespace shardboost {
namespace {

using namespace std::string_view_literals;

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
constexpr std::array kMissingWords = {""sv,     "na"sv,  "n/a"sv, "#n/a"sv, "<na>"sv, "null"sv,
                                      "none"sv, "\\n"sv, "?"sv,   "nan"sv,  "."sv};

// Removes the separators between groups of three digits, or as in India of two before the last three. Empty
// if the digits are not grouped so.
std::optional<std::string> ungrouped(std::string_view text, NumberStyle style) {
  const std::string_view other_mark = style.decimal_mark == '.' ? "," : ".";
  const auto leading_digits = [&] { return std::ranges::find_if_not(text, is_digit) - text.begin(); };
  const auto first_group = leading_digits();
  if (first_group < 1 || first_group > 3 || text.front() == '0') return std::nullopt;
  std::string digits(text.substr(0, first_group));
  text.remove_prefix(first_group);

  for (const std::string_view separator : {other_mark, " "sv, "'"sv, "\u00a0"sv, "\u202f"sv, "\xa0"sv}) {
    int groups = 0;
    bool in_pairs = false;
    for (; text.starts_with(separator); ++groups) {
      text.remove_prefix(separator.size());
      const auto length = leading_digits();
      const bool is_last = !text.substr(length).starts_with(separator);
      if (groups == 0) in_pairs = separator == "," && first_group < 3 && length == 2;
      if (length != (in_pairs && !is_last ? 2 : 3)) return std::nullopt;
      digits += text.substr(0, length);
      text.remove_prefix(length);
    }
    if (groups == 0) continue;
    const bool could_be_a_fraction = separator == other_mark && groups == 1 && text.empty();
    if (could_be_a_fraction && !style.certain) return std::nullopt;
    if (!text.empty() && text.front() != style.decimal_mark) return std::nullopt;
    return digits.append(text);
  }
  return std::nullopt;
}

// The same number with an ASCII minus or no sign, and without groups.
std::string plain_spelling(std::string_view text, NumberStyle style) {
  text = trimmed(text);
  for (const std::string_view sign : {"+"sv, "-"sv, "\u2212"sv}) {
    if (!text.starts_with(sign) || text.substr(sign.size()).starts_with('-')) continue;
    text.remove_prefix(sign.size());
    return std::string(sign == "+" ? "" : "-").append(ungrouped(text, style).value_or(std::string(text)));
  }
  return ungrouped(text, style).value_or(std::string(text));
}

// Fortran's 1.5D+03 as 1.5e+03. Without a mark or a signed exponent, as in 12D3, it is more likely a code.
std::string without_d_exponent(std::string text, char decimal_mark) {
  const std::size_t letter = text.find_first_of("Dd");
  if (letter != std::string::npos &&
      (text.find(decimal_mark) < letter || text.find_first_of("+-", letter) == letter + 1)) {
    text[letter] = 'e';
  }
  return text;
}

}  // namespace

std::optional<double> parse_plain_number(std::string_view text, char decimal_mark) {
  if (text.empty()) return std::nullopt;
  const char* const end = text.data() + text.size();
  double value = 0;
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  const auto [stop, error] = fast_float::from_chars_advanced(text.data(), end, value, options);
  // Out of range, the value is infinity or zero.
  if (stop != end || error == std::errc::invalid_argument) return std::nullopt;
  return value;
}

std::optional<double> parse_number(std::string_view text, NumberStyle style) {
  if (text.empty()) return kMissing;
  if (style.doubtful && text.find('.') != std::string_view::npos && fits_other_mark(text, style)) {
    return std::nullopt;
  }
  if (const auto value = parse_plain_number(text, style.decimal_mark)) return value;

  if (trimmed(text) == "NaT") return kMissing;  // only so, since Nat is a name
  const std::string word = folded(text);
  if (std::ranges::find(kMissingWords, word) != kMissingWords.end()) return kMissing;
  if (word == "true") return 1;
  if (word == "false") return 0;
  return parse_plain_number(without_d_exponent(plain_spelling(text, style), style.decimal_mark),
                            style.decimal_mark);
}

bool fits_other_mark(std::string_view text, NumberStyle style) {
  return parse_number(text, {style.decimal_mark == '.' ? ',' : '.', true}).has_value();
}

bool is_decorated_number(std::string_view text) {
  constexpr std::array kDecorations = {"$"sv, "€"sv, "£"sv, "¥"sv, "₹"sv, "%"sv, "("sv, ")"sv, "-"sv};
  const std::string utf8 = as_utf8(text);
  std::string_view bare = trimmed(utf8);
  for (int layer = 0; layer < 2; ++layer) {
    for (const std::string_view decoration : kDecorations) {
      if (bare.starts_with(decoration)) bare = trimmed(bare.substr(decoration.size()));
      if (bare.ends_with(decoration)) bare = trimmed(bare.substr(0, bare.size() - decoration.size()));
    }
  }
  return !bare.empty() && is_digit(bare.front()) && bare != trimmed(utf8) &&
         (parse_number(bare, {'.', true}) || parse_number(bare, {',', true}));
}

bool is_grouped_by_underscores(std::string_view text) {
  if (text.find('_') == std::string_view::npos) return false;
  std::string spaced(text);
  std::ranges::replace(spaced, '_', ' ');
  return is_digit(text.back()) && text.front() != '_' && parse_number(spaced, {});
}

std::optional<std::int64_t> parse_integer(std::string_view text, NumberStyle style) {
  const std::string plain = plain_spelling(text, style);
  const char* const end = plain.data() + plain.size();
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(plain.data(), end, value);
  const bool whole = stop == end || (*stop == style.decimal_mark &&
                                     std::all_of(stop + 1, end, [](char c) { return c == '0'; }));
  if (error != std::errc() || !whole) return std::nullopt;
  return value;
}

}  // namespace shardboost
