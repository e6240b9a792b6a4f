#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "cli/command.hpp"

// Each function is collective. The checks leave nothing behind, and come before any long work.
namespace shardboost {

// Throws InputError if the option's file cannot be written, or is one that the command reads.
void check_output_file(const Invocation& invocation, std::string_view flag);
// Likewise for these files in the option's folder, or in `folder` below it, which need not exist yet.
void check_output_folder(const Invocation& invocation, std::span<const std::string> files,
                         std::filesystem::path folder = {}, std::string_view flag = "out");
// Throws InputError if --out is a sweep's folder, since the sweep would go on taking `file` for its own.
void check_holds_no_sweep(const Invocation& invocation, std::string_view file);

}  // namespace shardboost
