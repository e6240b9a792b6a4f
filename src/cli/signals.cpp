#include "cli/signals.hpp"

#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "run/observer.hpp"

namespace shardboost {
namespace {

constexpr int kAfterSignal = 128;
constexpr unsigned kGraceSeconds = 5;
constexpr unsigned kSavingSeconds = 60;

std::atomic<bool> is_gentle = false;
std::atomic<int> asked_status = 0;

void on_signal(int number) {
  const int status = number == SIGUSR1 || number == SIGALRM ? kWorkLeft : kAfterSignal + number;
  if (!is_gentle) _exit(status);
  if (int none = 0; asked_status.compare_exchange_strong(none, status)) {
    alarm(number == SIGUSR1 ? kSavingSeconds : kGraceSeconds);  // a scheduler sends that one in good time
  } else if (number == SIGALRM) {
    _exit(asked_status);
  }
}

}  // namespace

void exit_on_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) std::signal(number, on_signal);
  if (std::signal(SIGHUP, on_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // as under nohup
  std::signal(SIGXFSZ, SIG_IGN);  // a write beyond the limit on file size then fails, as on a full disk
}

void stop_gently(std::optional<double> seconds_until_stop, double seconds_passed) {
  if (is_gentle.exchange(true)) return;
  std::signal(SIGALRM, on_signal);
  if (!seconds_until_stop || asked_status != 0) return;
  const double seconds = *seconds_until_stop - seconds_passed;
  const auto microseconds = std::max<std::int64_t>(static_cast<std::int64_t>(seconds * 1e6), 1);
  const itimerval timer{{}, {microseconds / 1'000'000, microseconds % 1'000'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void allow_time_to_save() {
  if (asked_status != 0) alarm(kSavingSeconds);
}

int stop_status() { return asked_status; }

}  // namespace shardboost
