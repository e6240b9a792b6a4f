#pragma once

#include <optional>

namespace shardboost {

// Thrown on all ranks by a command that was told to stop, once it has saved its work and said so.
struct Stopped {
  int status;
};

// SIGINT, SIGTERM, SIGHUP and SIGUSR1 end the process at once. Results appear by atomic rename, so none is
// left half written.
void exit_on_signals();

// From now on those signals, and the passing of so many seconds since the process began, only set
// stop_status(). The process is still ended if it has not stopped a few seconds later, or a minute after
// SIGUSR1.
void stop_gently(std::optional<double> seconds_until_stop, double seconds_passed);

// If the process is stopping, this lets it live for another minute.
void allow_time_to_save();

// 0, or the exit status that was asked for.
int stop_status();

}  // namespace shardboost
