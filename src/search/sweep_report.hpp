#pragma once

#include <filesystem>
#include <vector>

namespace shardboost {

// Writes report.html from the journal in `folder`, or else in each of its labels' folders, and returns the
// paths written. The sweep may still be running. Throws InputError if there is none.
std::vector<std::filesystem::path> rewrite_reports(const std::filesystem::path& folder);

}  // namespace shardboost
