#pragma once

#include <span>
#include <string>
#include <string_view>

#include "run/options.hpp"

namespace shardboost {

// Reads the arguments that follow the command's name. Throws InputError for any that it does not take.
Options parse_flags(std::string_view command, std::span<const std::string> arguments);

// The command's options, and the parameters if it trains, laid out for --help.
std::string describe_flags(std::string_view command);

}  // namespace shardboost
