#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>

#include "core/params/setting.hpp"

namespace shardboost {

using Json = nlohmann::ordered_json;

// An object with one member per setting.
inline Json json_object(std::span<const Setting> settings) {
  Json object = Json::object();
  for (const Setting& setting : settings) {
    std::visit([&](const auto& value) { object[setting.name] = value; }, setting.value);
  }
  return object;
}

// Ends with a newline. NaN becomes null, and bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace shardboost
