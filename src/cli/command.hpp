#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/console.hpp"
#include "core/params/switches.hpp"
#include "dist/stopwatch.hpp"
#include "dist/world.hpp"
#include "run/options.hpp"
#include "run/spec.hpp"

namespace shardboost {

// What every command is given on each rank.
struct Invocation {
  std::string_view command;
  World& world;
  const Options& options;
  const DeviceSpec& devices;
  const RunSpec* spec;  // null unless the command trains
  Console& console;
  int threads = 1;
  Stopwatch clock{};
};

// Each is collective, and throws InputError on all ranks or on none.
void run_training_command(const Invocation& invocation);  // train, cv, sweep or select
void run_predict(const Invocation& invocation);
void run_doctor(const Invocation& invocation);
void run_report(const Invocation& invocation);
void run_export(const Invocation& invocation);
void run_inspect(const Invocation& invocation);

// Collective. Does what the arguments after the program's name ask for.
void run_command_line(World& world, std::span<const std::string> arguments);

// Collective. Each host has its own program, config and files, so this throws InputError, naming a rank,
// unless all agree on whatever decides the result. Paths, threads, memory and the choice of GPUs may differ.
void check_same_job(const Invocation& invocation, std::string_view version);

// Reads the arguments that follow the command's name. Throws InputError for any that it does not take.
Options parse_flags(std::string_view command, std::span<const std::string> arguments);

// The command's options, and the parameters if it trains, laid out for --help.
std::string describe_flags(std::string_view command);

}  // namespace shardboost
