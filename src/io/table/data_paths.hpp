#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/communicator.hpp"
#include "io/table/table_options.hpp"

namespace shardboost {

// Replaces each folder by its files in order of name, less hidden files, markers and side files. Of its
// folders, only partitions such as year=2024 are entered.
std::vector<std::filesystem::path> list_data_files(std::span<const std::filesystem::path> paths,
                                                   std::vector<std::string>& warnings);

// Collective. Rank 0 reads each pipe among the paths, and every rank keeps a copy in `source.spooled`.
void spool_pipes(Communicator& ranks, TableSource& source);

}  // namespace shardboost
