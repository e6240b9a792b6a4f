#pragma once

#include <string>
#include <string_view>

#include "core/params/convert.hpp"
#include "core/params/switches.hpp"
#include "core/params/words.hpp"
#include "shardboost/error.hpp"

namespace shardboost {

// "a=1 b=2", with every value as text, as flags give it.
inline Settings given(std::string_view text) {
  Settings settings;
  for (const std::string_view pair : split(text)) {
    const std::size_t equals = pair.find('=');
    settings.push_back({std::string(pair.substr(0, equals)), std::string(pair.substr(equals + 1))});
  }
  return settings;
}

inline Params parse(std::string_view text) { return params_from(given(text)); }

inline std::string refusal(const Settings& settings) {
  try {
    params_from(settings);
    switches_from(settings);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

inline std::string refusal(std::string_view text) { return refusal(given(text)); }

}  // namespace shardboost
