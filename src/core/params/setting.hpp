#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "shardboost/error.hpp"

namespace shardboost {

// A parameter's value as a flag, a TOML key or a JSON member gives it. Text may stand for any other type.
using ParamValue = std::variant<bool, std::int64_t, double, std::string, std::vector<std::string>>;

struct Setting {
  std::string name;
  ParamValue value;
  std::string origin{};  // starts its error messages, such as "sweep.toml:7"; may be empty

  bool operator==(const Setting&) const = default;
};

using Settings = std::vector<Setting>;

// The value as a flag would give it. Numbers have digits enough to round-trip; a list is joined by commas.
std::string to_text(const ParamValue& value);

// Each is empty if the value is not exactly of that kind: 8, 8.0 and "8" are integers, and 8.5 is not.
std::optional<std::int64_t> as_integer(const ParamValue& value);
std::optional<double> as_real(const ParamValue& value);
std::optional<bool> as_boolean(const ParamValue& value);
// The text in lower case, without spaces around it.
std::string as_word(const ParamValue& value);

// Each throws an InputError that starts with the setting's origin, and has its name as the option.
[[noreturn]] void refuse(const Setting& setting, std::string_view problem,
                         ErrorCode code = ErrorCode::bad_value);
[[noreturn]] void refuse_value(const Setting& setting, std::string_view expected);
[[noreturn]] void refuse_conflict(const Setting& first, const Setting& second);

}  // namespace shardboost
