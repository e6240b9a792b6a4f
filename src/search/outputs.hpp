#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/params/setting.hpp"
#include "search/history.hpp"
#include "search/space.hpp"

namespace shardboost {

// One line per trial, in trial order. It holds no timings, so equal sweeps give equal files.
std::string trials_csv(const Space& space, const History& history);

// A TOML table whose keys are the settings' names, which must need no quoting. Empty if there are none.
std::string toml_table(std::string_view name, std::span<const Setting> settings);

}  // namespace shardboost
