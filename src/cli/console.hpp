#pragma once

#include <string>
#include <string_view>

#include "dist/stopwatch.hpp"
#include "run/observer.hpp"

namespace shardboost {

// `text` with control characters other than newlines spelled out, so that data cannot drive a terminal.
std::string printable(std::string_view text);

// Results go to standard output and everything else to standard error. Only rank 0 speaks. Progress is a bar
// with the time left on a terminal, and otherwise a plain line now and then.
class Console final : public Log, public Observer {
 public:
  Console(bool speaks, bool quiet);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override { erase_bar(); }

  // Throws std::system_error if the text cannot be written.
  void print(std::string_view text);
  void note(std::string_view line) override;
  void warn(std::string_view line) override;
  void error(std::string_view line);

  int stop_status() override;
  void before_saving() override;
  void begin_stage(double share_done) override;
  void on_progress(double share_done, const std::function<std::string()>& status) override;
  void on_trial(const TrialRecord& trial, std::string_view description) override;

 private:
  void say(std::string_view prefix, std::string_view line);
  void erase_bar();

  bool speaks_;
  bool quiet_;
  bool on_terminal_;
  bool bar_is_drawn_ = false;
  double share_at_start_ = 0;
  Stopwatch stage_;
  double next_update_ = 0;  // in seconds of the stage
};

// Whether the path is empty or -, or leads to what standard output does, as /dev/stdout does. Never
// /dev/null.
bool is_standard_output(const std::string& path);

}  // namespace shardboost
