#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/option_table.hpp"
#include "core/params/setting.hpp"
#include "search/dimension.hpp"

namespace shardboost {

// What the user asked for, by flags or by a config file. Options are named by their flags. Each getter is
// empty if the option was not given, and throws InputError if its value is bad.
class Options {
 public:
  Settings settings;             // the parameters, and options of OptionKind::setting
  std::vector<Dimension> space;  // the parameters to search

  // Throws InputError if the option already has another value.
  void add(const OptionSpec& spec, Setting given);
  // A parameter that `flags` sets is no longer searched.
  void override_with(const Options& flags);

  [[nodiscard]] const Setting* find(std::string_view flag) const;
  // Throws InputError unless the option was given.
  void require(std::string_view flag) const;

  [[nodiscard]] std::optional<bool> toggle(std::string_view flag) const;
  [[nodiscard]] bool is_on(std::string_view flag) const { return toggle(flag).value_or(false); }
  [[nodiscard]] std::string text(std::string_view flag) const;
  [[nodiscard]] std::vector<std::string> list(std::string_view flag) const;
  // The value that applies to this one of the labels: the only one, or its own of a list.
  [[nodiscard]] std::optional<Setting> for_label(std::string_view flag, std::size_t label) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view flag, std::int64_t low = INT64_MIN,
                                                    std::int64_t high = INT64_MAX) const;
  [[nodiscard]] std::optional<double> seconds(std::string_view flag) const;
  [[nodiscard]] std::optional<std::size_t> bytes(std::string_view flag) const;

  template <class Value>
  [[nodiscard]] std::optional<Value> choice(
      std::string_view flag, const std::vector<std::pair<std::string_view, Value>>& choices) const {
    const Setting* given = find(flag);
    if (given == nullptr) return std::nullopt;
    std::vector<std::string_view> names;
    for (const auto& [name, value] : choices) {
      if (name == as_word(given->value)) return value;
      names.push_back(name);
    }
    refuse_choice(*given, names);
  }

 private:
  [[noreturn]] static void refuse_choice(const Setting& given, const std::vector<std::string_view>& names);

  std::map<std::string_view, Setting> given_;
};

}  // namespace shardboost
