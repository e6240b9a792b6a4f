#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/params/setting.hpp"

namespace shardboost {

// Every name that a setting may have: ours, their aliases, and then the rivals' other parameters.
std::vector<std::string_view> setting_names();

// The first name of the parameter that `setting` sets. Throws InputError, with the nearest name, if none.
std::string_view canonical_name(const Setting& setting);

// `overrides`, after those of `base` that they do not set under any spelling.
Settings overridden(std::span<const Setting> base, std::span<const Setting> overrides);

}  // namespace shardboost
