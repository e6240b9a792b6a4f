#pragma once

#include <span>
#include <string>

#include "dist/world.hpp"

namespace shardboost {

// Collective. Does what the arguments after the program's name ask for.
void run_command_line(World& world, std::span<const std::string> arguments);

}  // namespace shardboost
