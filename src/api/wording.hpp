#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shardboost::api {

enum class Language : std::uint8_t { c, python };

// The engine's advice names the command line's flags. This names a caller's settings or keywords instead.
std::string without_flags(std::string_view message, Language language);

}  // namespace shardboost::api
