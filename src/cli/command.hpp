#pragma once

#include <optional>
#include <string_view>

#include "cli/console.hpp"
#include "cli/options.hpp"
#include "core/params/switches.hpp"
#include "dist/stopwatch.hpp"
#include "dist/world.hpp"

namespace shardboost {

// What every command is given.
struct Invocation {
  std::string_view command;
  World& world;
  Options options;
  Switches switches;
  Console console;
  int threads = 1;
  double timeout_seconds = 0;
  Stopwatch clock{};

  // Of --time-limit.
  [[nodiscard]] std::optional<double> seconds_left() const {
    const std::optional<double> limit = options.seconds("time-limit");
    return limit ? std::optional(*limit - clock.seconds()) : std::nullopt;
  }
};

// Each is collective, and throws InputError on all ranks or on none.
void run_train(const Invocation& invocation);
void run_predict(const Invocation& invocation);
void run_cv(const Invocation& invocation);
void run_sweep(const Invocation& invocation);
void run_select(const Invocation& invocation);
void run_doctor(const Invocation& invocation);
void run_report(const Invocation& invocation);
void run_export(const Invocation& invocation);
void run_inspect(const Invocation& invocation);

}  // namespace shardboost
