#pragma once

#include <string_view>

#include "cli/console.hpp"
#include "core/params/switches.hpp"
#include "dist/stopwatch.hpp"
#include "dist/world.hpp"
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

}  // namespace shardboost
