#include "cli/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "cli/signals.hpp"
#include "run/units.hpp"

namespace shardboost {
namespace {

constexpr double kSecondsBetweenDraws = 0.1;
constexpr double kSecondsBetweenLines = 10;
constexpr std::size_t kBarWidth = 16;
constexpr std::string_view kEraseLine = "\r\x1b[K";

// Does not throw: there is nowhere left to report a failure to.
void write_to_standard_error(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

bool error_stream_is_terminal() {
  const char* const terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if ((code < 0x20 && letter != '\n') || code == 0x7f) {
      shown += fmt::format("\\x{:02x}", code);
    } else {
      shown += letter;
    }
  }
  return shown;
}

bool is_standard_output(const std::string& path) {
  struct stat named {};
  struct stat output {};
  return path.empty() || path == "-" ||
         (path != "/dev/null" && ::stat(path.c_str(), &named) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 &&
          named.st_dev == output.st_dev && named.st_ino == output.st_ino);
}

Console::Console(bool speaks, bool quiet)
    : speaks_(speaks), quiet_(quiet), on_terminal_(error_stream_is_terminal()) {}

void Console::print(std::string_view text) {
  if (!speaks_) return;
  erase_bar();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void Console::say(std::string_view prefix, std::string_view line) {
  if (!speaks_) return;
  erase_bar();
  write_to_standard_error(fmt::format("{}{}\n", prefix, printable(line)));
}

void Console::note(std::string_view line) {
  if (!quiet_) say("", line);
}

void Console::warn(std::string_view line) { say("warning: ", line); }
void Console::error(std::string_view line) { say("error: ", line); }

int Console::stop_status() { return shardboost::stop_status(); }
void Console::before_saving() { allow_time_to_save(); }

void Console::begin_stage(double share_done) {
  erase_bar();
  share_at_start_ = share_done;
  stage_ = {};
  next_update_ = on_terminal_ ? 0 : kSecondsBetweenLines;
}

void Console::on_progress(double share_done, const std::function<std::string()>& status) {
  const double now = stage_.seconds();
  share_done = std::min(share_done, 1.0);
  if (!speaks_ || quiet_ || now < next_update_ || share_done <= share_at_start_) return;
  next_update_ = now + (on_terminal_ ? kSecondsBetweenDraws : kSecondsBetweenLines);
  const std::string text =
      fmt::format("{:.0f}%, {} left, {}", 100 * share_done,
                  duration_text(now * (1 - share_done) / (share_done - share_at_start_)), status());
  if (!on_terminal_) return note(text);
  const std::string filled(static_cast<std::size_t>(share_done * kBarWidth), '#');
  const std::string line = fmt::format("[{:.<{}}] {}", filled, kBarWidth, text);
  // A line that wrapped could not be erased.
  write_to_standard_error(fmt::format("{}{}", kEraseLine, line.substr(0, terminal_width() - 1)));
  bar_is_drawn_ = true;
}

void Console::on_trial(const TrialRecord& trial, std::string_view description) {
  if (trial.state == TrialState::failed) return warn(description);
  if (on_terminal_) return;  // which has the bar instead
  note(description);
  next_update_ = stage_.seconds() + kSecondsBetweenLines;
}

void Console::erase_bar() {
  if (std::exchange(bar_is_drawn_, false)) write_to_standard_error(kEraseLine);
}

}  // namespace shardboost
