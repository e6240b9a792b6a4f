#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "cli/console.hpp"
#include "dist/stopwatch.hpp"

namespace shardboost {

// A bar with the time left if standard error is a terminal, and otherwise a plain line now and then.
class Progress {
 public:
  // The work may go on from `share_at_start`, which an earlier run did.
  explicit Progress(const Console& console, double share_at_start = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase_bar(); }

  // `status` is called only when something is shown, since a round can take microseconds.
  void update(double share_done, const std::function<std::string()>& status);
  // A line for a log. A terminal has the bar instead.
  void log(std::string_view line);
  void warn(std::string_view line);

 private:
  void draw_bar(double share_done, std::string_view text);
  void erase_bar();

  const Console& console_;
  double share_at_start_;
  bool on_terminal_;
  bool bar_is_drawn_ = false;
  Stopwatch clock_;
  double next_update_;  // in seconds on clock_
};

}  // namespace shardboost
