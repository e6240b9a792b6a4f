#include "core/params/setting.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <string_view>

#include "core/params/words.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  text = stripped(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace

std::string to_text(const ParamValue& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_same_v<T, std::vector<std::string>>) {
          return fmt::format("{}", fmt::join(held, ","));
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

std::optional<std::int64_t> as_integer(const ParamValue& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (const auto integer = parse_number<std::int64_t>(*text)) return integer;
  }
  constexpr double kLargestExact = 0x1p53;
  const auto real = as_real(value);
  if (!real || std::trunc(*real) != *real || std::abs(*real) > kLargestExact) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

std::optional<double> as_real(const ParamValue& value) {
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* text = std::get_if<std::string>(&value)) return parse_number<double>(*text);
  return std::nullopt;
}

std::optional<bool> as_boolean(const ParamValue& value) {
  const std::string text = as_word(value);
  if (text == "true" || text == "1") return true;
  if (text == "false" || text == "0") return false;
  return std::nullopt;
}

std::string as_word(const ParamValue& value) { return lower_case(stripped(to_text(value))); }

void refuse(const Setting& setting, std::string_view problem, ErrorCode code) {
  const std::string option = replaced(setting.name.substr(setting.name.starts_with("--") ? 2 : 0), '-', '_');
  throw InputError(fmt::format("{}{}{}", setting.origin, setting.origin.empty() ? "" : ": ", problem), code,
                   option);
}

void refuse_value(const Setting& setting, std::string_view expected) {
  refuse(setting, fmt::format("{} must be {}, not \"{}\"", setting.name, expected, to_text(setting.value)));
}

void refuse_conflict(const Setting& first, const Setting& second) {
  refuse(second,
         fmt::format("{} = {} and {} = {} set the same thing to different values; give only one", first.name,
                     to_text(first.value), second.name, to_text(second.value)),
         ErrorCode::conflict);
}

}  // namespace shardboost
