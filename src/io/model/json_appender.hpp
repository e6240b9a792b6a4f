#pragma once

#include <fmt/compile.h>

#include <array>
#include <cmath>
#include <concepts>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/text.hpp"

// JSON text is written directly: a library would first build a copy of the whole model, and its bytes could
// change with its version.
namespace shardboost::json_appender {

inline void append(std::string& json, std::string_view text) {
  json += '"';
  for (const char c : as_utf8(text)) {
    if (static_cast<unsigned char>(c) < 0x20) {
      json += fmt::format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') json += '\\';
    json += c;
  }
  json += '"';
}

inline void append(std::string& json, double value) {
  if (std::isnan(value)) throw std::invalid_argument("a model that holds NaN cannot be saved");
  if (std::isinf(value)) return append(json, value > 0 ? "inf" : "-inf");
  std::array<char, 32> digits{};
  json.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
  // Readers take -0 for the integer 0.
  if (value == 0 && std::signbit(value)) json += ".0";
}

template <std::integral Integer>
void append(std::string& json, Integer value) {
  if constexpr (std::is_same_v<Integer, bool>) {
    json += value ? "true" : "false";
  } else {
    json += fmt::format_int(value).c_str();
  }
}

template <class Item, class Pick = std::identity>
void append(std::string& json, const std::vector<Item>& items, const Pick& pick = {}) {
  json += '[';
  for (const Item& item : items) {
    if (&item != items.data()) json += ',';
    append(json, std::invoke(pick, item));
  }
  json += ']';
}

// Appends `lead`, which separates it from what came before, and then "name": value.
template <class... Value>
void append_member(std::string& json, std::string_view lead, std::string_view name, const Value&... value) {
  json += lead;
  append(json, name);
  json += ": ";
  append(json, value...);
}

}  // namespace shardboost::json_appender
