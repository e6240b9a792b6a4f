#include "rig/sizes.hpp"

#include <cmath>
#include <string>

#include "core/params/setting.hpp"
#include "core/params/words.hpp"

namespace shardboost {
namespace {

std::optional<double> bytes_per(const std::string& unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t prefix = std::string_view("kmgt").find(unit.front());
  const std::string ending = unit.substr(1);
  if (prefix == std::string::npos || !(ending.empty() || is_one_of(ending, "b i ib"))) return std::nullopt;
  return std::pow(ending == "b" ? 1000 : 1024, prefix + 1);
}

}  // namespace

std::optional<std::size_t> parse_bytes(std::string_view text) {
  const std::size_t unit_start = text.find_last_of("0123456789.") + 1;
  const auto number = as_real(std::string(text.substr(0, unit_start)));
  const auto unit = bytes_per(lower_case(stripped(text.substr(unit_start))));
  if (!number || !unit || *number * *unit < 1 || *number * *unit > 0x1p62) return std::nullopt;
  return static_cast<std::size_t>(*number * *unit);
}

}  // namespace shardboost
