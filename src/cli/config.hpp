#pragma once

#include <filesystem>

#include "cli/options.hpp"

namespace shardboost {

// Reads a TOML file, which may hold the options of any command. Its paths are taken relative to it.
// Throws InputError with the file and line.
Options read_config(const std::filesystem::path& path);

}  // namespace shardboost
