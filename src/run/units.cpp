#include "run/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "core/params/setting.hpp"
#include "core/params/words.hpp"

namespace shardboost {
namespace {

constexpr std::string_view kPrefixes = "KMGT";

std::optional<double> bytes_per(const std::string& unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t prefix = std::string_view("kmgt").find(unit.front());
  const std::string ending = unit.substr(1);
  if (prefix == std::string::npos || !(ending.empty() || is_one_of(ending, "b i ib"))) return std::nullopt;
  return std::pow(ending == "b" ? 1000 : 1024, prefix + 1);
}

}  // namespace

std::string bytes_text(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t prefix = 0;
  for (; amount >= 1024 && prefix + 1 < kPrefixes.size(); ++prefix) amount /= 1024;
  return fmt::format("{:.1f} {}iB", amount, kPrefixes[prefix]);
}

std::string duration_text(double seconds) {
  if (seconds < 10) return fmt::format("{:.2f} s", seconds);
  const auto whole = std::llround(std::min(seconds, 1e15));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

std::string count_text(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string score_text(double score) {
  return std::isnan(score) ? "undefined" : fmt::format("{:.6g}", score);
}

std::optional<double> parse_duration(std::string_view text) {
  for (const auto& [unit, seconds] : {std::pair<std::string_view, double>{"s", 1},
                                      {"min", 60},
                                      {"h", 3600},
                                      {"d", 86'400},
                                      {"w", 604'800}}) {
    if (!text.ends_with(unit)) continue;
    const auto number = as_real(std::string(text.substr(0, text.size() - unit.size())));
    if (number >= 0 && std::isfinite(number.value_or(0))) return number.value_or(0) * seconds;
  }
  return std::nullopt;
}

std::optional<std::size_t> parse_bytes(std::string_view text) {
  const std::size_t unit_start = text.find_last_of("0123456789.") + 1;
  const auto number = as_real(std::string(text.substr(0, unit_start)));
  const auto unit = bytes_per(lower_case(stripped(text.substr(unit_start))));
  if (!number || !unit || *number * *unit < 1 || *number * *unit > 0x1p62) return std::nullopt;
  return static_cast<std::size_t>(*number * *unit);
}

}  // namespace shardboost
