#pragma once

#include <fmt/core.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/params/setting.hpp"

namespace shardboost::api {

// Takes options out of a list of settings. A value stays as it is if its option is not there.
class OptionReader {
 public:
  explicit OptionReader(Settings settings) : rest(std::move(settings)) {}

  // The last one of that name.
  std::optional<Setting> take(std::string_view name) {
    std::optional<Setting> found;
    std::erase_if(rest, [&](const Setting& setting) {
      if (setting.name == name) found = setting;
      return setting.name == name;
    });
    return found;
  }

  template <class Integer>
  void read_integer(std::string_view name, Integer& value, Integer low, std::string_view unless = {}) {
    const auto given = take(name);
    if (!given || (!unless.empty() && as_word(given->value) == unless)) return;
    const auto integer = as_integer(given->value);
    if (!integer || *integer < low || !std::in_range<Integer>(*integer))
      refuse_value(*given, low >= 0 ? fmt::format("an integer of {} or more", low) : "an integer");
    value = static_cast<Integer>(*integer);
  }

  template <class Value>
  void read_choice(std::string_view name, Value& value,
                   std::initializer_list<std::pair<std::string_view, Value>> choices) {
    const auto given = take(name);
    if (!given) return;
    std::string names;
    for (const auto& [word, meaning] : choices) {
      value = meaning;
      if (word == as_word(given->value)) return;
      names.append(names.empty() ? "one of " : ", ").append(word);
    }
    refuse_value(*given, names);
  }

  Settings rest;
};

}  // namespace shardboost::api
