#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shardboost {

inline constexpr std::string_view kNegatedFlag = "no-";

// Whether it is a parameter, of ours or a rival's, that a flag without a value can turn on.
bool is_truth_parameter(std::string_view name);

// Spells each flag with dashes, a toggle as --NAME or --no-NAME, and a parameter that is true or false as
// --NAME=VALUE. Users may write either of those two in any of these ways.
std::vector<std::string> in_standard_form(std::span<const std::string> arguments);

}  // namespace shardboost
