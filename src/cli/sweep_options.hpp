#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/options.hpp"
#include "search/history.hpp"
#include "search/strategy.hpp"

// From a sweep's options to its search, and back to a config file. Bad options throw InputError.
namespace shardboost {

Space space_of(const Options& options);
SearchSpec search_spec(const Options& options, const Space& space);

// One for each label: --out itself, or DIR/LABEL if the labels are a list.
std::vector<std::filesystem::path> label_folders(const Options& options);

// The text of best.toml for this label.
std::string best_config(const Options& options, std::size_t label, const Space& space,
                        const TrialRecord& best);

}  // namespace shardboost
