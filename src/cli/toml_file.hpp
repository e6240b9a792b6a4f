#pragma once

#include <filesystem>
#include <string>

namespace shardboost {

// A config file's text, within limits that make it safe to parse. Throws InputError.
std::string read_toml_text(const std::filesystem::path& path);

}  // namespace shardboost
