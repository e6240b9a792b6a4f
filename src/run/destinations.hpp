#pragma once

#include <string>
#include <string_view>

#include "dist/world.hpp"
#include "run/spec.hpp"

// Each function is collective. The checks leave nothing behind, and come before any long work.
namespace shardboost {

inline constexpr const char* kRankingFile = "ranking.csv";
inline constexpr const char* kScoresFile = "scores.csv";
inline constexpr const char* kSelectedFile = "selected.toml";
inline constexpr const char* kTrainingStem = "train";  // of its checkpoint's name

std::string fold_file(std::size_t fold);

// Throws InputError if the option's file cannot be written, or is one that the command reads.
void check_output_file(World& world, std::string_view command, const Options& options, std::string_view flag);
// Likewise for all that the run will write, and if that would spoil a sweep's folder.
void check_destinations(World& world, const RunSpec& spec);

// Collective if the options name a sweep's folder or a checkpoint's. A run that resumes keeps what it began
// with, so this adds the rules_version stored there, unless the options give one. Call it before the spec is
// made, since defaults and cuts follow the rules.
void follow_earlier_run(Communicator& ranks, std::string_view command, Options& options);

}  // namespace shardboost
