#include "core/data/levels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <tuple>

#include "shardboost/model.hpp"

namespace shardboost {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";

// The finite number that a level spells, if its exponent has a sign.
std::optional<double> number_in_level(std::string_view text) {
  const std::size_t exponent = text.find_first_of("eE");
  if (exponent != std::string_view::npos && text.find_first_of("+-", exponent) != exponent + 1) {
    return std::nullopt;
  }
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

// Without leading zeros and a fraction of zeros. Empty unless the text is an integer without a sign.
std::string_view integer_digits(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDecimalDigits));
  const std::string_view rest = text.substr(digits.size());
  const bool whole =
      rest.empty() || (rest[0] == '.' && rest.find_first_not_of('0', 1) == std::string_view::npos);
  if (digits.empty() || !whole) return {};
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
}

struct RankedLevel {
  bool is_text = false;
  double value = 0;
  std::string_view level;
  std::int64_t rows = 0;

  bool operator<(const RankedLevel& other) const {
    return std::tie(is_text, value, level) < std::tie(other.is_text, other.value, other.level);
  }
};

}  // namespace

std::string canonical_level(std::string_view text) {
  if (text == "True" || text == "TRUE") return "true";
  if (text == "False" || text == "FALSE") return "false";
  const bool negative = text.starts_with('-');
  const std::string_view size = text.substr(negative || text.starts_with('+') ? 1 : 0);
  if (size.empty() || (size[0] != '.' && (size[0] < '0' || size[0] > '9'))) return std::string(text);

  if (const std::string_view digits = integer_digits(size); !digits.empty()) {
    return std::string(negative && digits != "0" ? "-" : "").append(digits);
  }
  const std::optional<double> value = number_in_level(size);
  return value ? canonical_level(negative ? -*value : *value) : std::string(text);
}

std::string canonical_level(double value) {
  if (value == 0) return "0";
  const bool integer = std::abs(value) < 0x1p64 && value == std::floor(value);
  return integer ? fmt::format("{:.0f}", value) : fmt::format("{}", value);
}

std::int64_t group_key(std::string_view level) {
  std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a, which unlike std::hash is the same everywhere
  for (const char c : level) hash = (hash ^ static_cast<std::uint8_t>(c)) * 0x100000001B3;
  hash = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15;
  return static_cast<std::int64_t>(hash >> 11);
}

LevelCounts sum_over_ranks(Communicator& ranks, LevelCounts mine) {
  if (ranks.size() == 1) return mine;
  struct Heading {
    std::size_t length;
    std::int64_t rows;
  };
  std::string packed;
  for (const auto& [level, rows] : mine) {
    const Heading heading{level.size(), rows};
    packed.append(reinterpret_cast<const char*>(&heading), sizeof heading).append(level);
  }

  LevelCounts all;
  const std::vector<char> joined = concatenate_over_ranks<char>(ranks, packed);
  for (std::size_t next = 0; next < joined.size();) {
    Heading heading{};
    std::memcpy(&heading, &joined[next], sizeof heading);
    all[std::string(joined.data() + next + sizeof heading, heading.length)] += heading.rows;
    next += sizeof heading + heading.length;
  }
  return all;
}

std::vector<std::string> order_levels(const LevelCounts& counts, std::span<const std::string> known) {
  const LevelCodes known_codes(known);
  std::vector<RankedLevel> others;
  for (const auto& [level, rows] : counts) {
    if (rows == 0 || known_codes.find(level)) continue;
    const std::optional<double> value = number_in_level(level);
    others.push_back({!value, value.value_or(0), level, rows});
  }

  auto pooled = others.end();
  if (known.size() + others.size() > kMostLevelCodes) {
    pooled = others.begin() +
             static_cast<std::ptrdiff_t>(std::max(kMostLevelCodes - 1, known.size()) - known.size());
    std::nth_element(others.begin(), pooled, others.end(), [](const RankedLevel& a, const RankedLevel& b) {
      return a.rows != b.rows ? a.rows > b.rows : a < b;
    });
  }
  std::sort(others.begin(), pooled);
  std::sort(pooled, others.end());

  std::vector<std::string> levels(known.begin(), known.end());
  for (const RankedLevel& other : others) levels.emplace_back(other.level);
  return levels;
}

bool looks_like_identifier(const LevelCounts& counts) {
  constexpr std::int64_t kFewestLevels = 20;
  std::int64_t levels = 0;
  std::int64_t rows = 0;
  for (const auto& [level, count] : counts) {
    levels += count > 0 ? 1 : 0;
    rows += count;
  }
  return levels >= kFewestLevels && 2 * levels > rows;
}

LevelCodes::LevelCodes(std::span<const std::string> levels) {
  codes_.reserve(levels.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    codes_.emplace(levels[i], static_cast<std::uint16_t>(std::min(i, kMostLevelCodes - 1)));
  }
}

}  // namespace shardboost
