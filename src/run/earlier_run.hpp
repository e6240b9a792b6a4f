#pragma once

#include <string_view>

#include "core/communicator.hpp"
#include "run/options.hpp"

namespace shardboost {

// Collective if the options name a sweep's folder or a checkpoint's. A run that resumes keeps what it began
// with, so this adds the rules_version stored there, unless the options give one. Call it before the spec is
// made, since defaults and cuts follow the rules.
void follow_earlier_run(Communicator& ranks, std::string_view command, Options& options);

}  // namespace shardboost
