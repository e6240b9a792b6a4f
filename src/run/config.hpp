#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "run/options.hpp"

namespace shardboost {

// Reads a TOML file, which may hold the options of any command. Its paths are taken relative to it.
// Throws InputError with the file and line.
Options read_config(const std::filesystem::path& path);
// Each value is text as under [space], such as "[15, 63]" or "{ low = 0.1, high = 1 }".
std::vector<Dimension> read_space(const Settings& dimensions);

// A section of a config file, after an empty line. Empty if there are no settings.
std::string toml_table(std::string_view name, std::span<const Setting> settings);

}  // namespace shardboost
