#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "core/params/setting.hpp"

namespace shardboost {

using Json = nlohmann::ordered_json;

// An object with one member per setting.
Json json_object(std::span<const Setting> settings);
// Ends with a newline. NaN becomes null, and bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& json);

}  // namespace shardboost
