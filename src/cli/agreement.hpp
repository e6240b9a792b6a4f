#pragma once

#include <string_view>

#include "cli/command.hpp"

namespace shardboost {

// Collective. Each host has its own program, config and files, so this throws InputError, naming a rank,
// unless all agree on whatever decides the result. Paths, threads, memory and the choice of GPUs may differ.
void check_same_job(const Invocation& invocation, std::string_view version);

}  // namespace shardboost
