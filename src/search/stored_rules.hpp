#pragma once

#include <filesystem>

#include "core/communicator.hpp"
#include "core/params/setting.hpp"

namespace shardboost {

// Collective. Adds the rules_version that the sweep folder or the checkpoint file at `path` began under,
// unless nothing is there or `settings` give one. Call it before they become parameters, since defaults and
// cuts follow it.
Settings with_stored_rules(Communicator& ranks, Settings settings, const std::filesystem::path& path);

}  // namespace shardboost
