#include "cli/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/units.hpp"

namespace shardboost {
namespace {

constexpr double kSecondsBetweenDraws = 0.1;
constexpr double kSecondsBetweenLines = 10;
constexpr std::size_t kBarWidth = 16;
constexpr std::string_view kEraseLine = "\r\x1b[K";

bool error_stream_is_terminal() {
  const char* const terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(const Console& console, double share_at_start)
    : console_(console),
      share_at_start_(share_at_start),
      on_terminal_(error_stream_is_terminal()),
      next_update_(on_terminal_ ? 0 : kSecondsBetweenLines) {}

void Progress::update(double share_done, const std::function<std::string()>& status) {
  const double now = clock_.seconds();
  if (!console_.shows_notes() || now < next_update_ || std::min(share_done, 1.0) <= share_at_start_) return;
  share_done = std::min(share_done, 1.0);
  const std::string text =
      fmt::format("{:.0f}%, {} left, {}", 100 * share_done,
                  duration_text(now * (1 - share_done) / (share_done - share_at_start_)), status());
  if (on_terminal_) {
    draw_bar(share_done, text);
    next_update_ = now + kSecondsBetweenDraws;
  } else {
    log(text);
  }
}

void Progress::log(std::string_view line) {
  if (on_terminal_) return;
  console_.note(line);
  next_update_ = clock_.seconds() + kSecondsBetweenLines;
}

void Progress::warn(std::string_view line) {
  erase_bar();
  console_.warn(line);
}

void Progress::draw_bar(double share_done, std::string_view text) {
  const std::string filled(static_cast<std::size_t>(share_done * kBarWidth), '#');
  const std::string line = fmt::format("[{:.<{}}] {}", filled, kBarWidth, text);
  // A line that wrapped could not be erased.
  write_to_standard_error(fmt::format("{}{}", kEraseLine, line.substr(0, terminal_width() - 1)));
  bar_is_drawn_ = true;
}

void Progress::erase_bar() {
  if (bar_is_drawn_) write_to_standard_error(kEraseLine);
  bar_is_drawn_ = false;
}

}  // namespace shardboost
