#include "io/text/times.hpp"

#include <optional>
#include <string>

#include "io/text/dates.hpp"
#include "io/text/text.hpp"
#include "io/text/time_scanner.hpp"

// std::chrono::parse needs GCC 14, and strptime depends on the locale and knows no fractions of a second.
namespace shardboost {
namespace {

constexpr std::int64_t kSecondsPerDay = 86'400;
constexpr int kMostHoursOfADay = 24;
constexpr int kMostHoursOfADuration = 999;

struct ClockTime {
  std::int64_t seconds = 0;  // in UTC, so possibly negative
  std::int64_t nanoseconds = 0;
};

// All the rest, as in [Europe/Paris], (Central European Time) or CET. After an offset it adds nothing.
bool is_zone_remark(TimeScanner scanner) {
  scanner.skip(" ");
  if (scanner.one_of("[(") != 0) return true;
  const std::string word = scanner.word();
  return scanner.at_end() && word != "am" && word != "pm";
}

// The seconds east of UTC, of the zone that is all the rest.
std::optional<int> scan_zone(TimeScanner scanner, const std::string& name) {
  if (!name.empty() && name != "z" && name != "utc" && name != "gmt") return std::nullopt;
  if (scanner.at_end() || (name == "z" && is_zone_remark(scanner))) return 0;
  const char sign = scanner.one_of("+-");
  const DigitRun hours = scanner.digits(2);
  scanner.one_of(":");
  const DigitRun minutes = scanner.digits(2);
  if (sign == 0 || hours.length != 2 || hours.value > 14 || minutes.length == 1 || minutes.value > 59 ||
      !is_zone_remark(scanner)) {
    return std::nullopt;
  }
  return (sign == '-' ? -60 : 60) * (60 * hours.value + minutes.value);
}

// All that follows a clock's digits: a fraction of a second, AM or PM, and a zone.
std::optional<ClockTime> finish_clock(TimeScanner scanner, int hours, int minutes, int seconds) {
  if (minutes > 59 || seconds > 60) return std::nullopt;
  DigitRun fraction = scanner.one_of(".,") != 0 ? scanner.digits(9) : DigitRun{};
  if (fraction.length == 9) scanner.skip("0123456789");
  for (; fraction.length < 9; ++fraction.length) fraction.value *= 10;

  scanner.skip(" ");
  std::string word = scanner.word();
  if (word == "am" || word == "pm") {
    if (hours < 1 || hours > 12) return std::nullopt;
    hours = hours % 12 + (word == "pm" ? 12 : 0);
    scanner.skip(" ");
    word = scanner.word();
  }
  const std::optional<int> zone = scan_zone(scanner, word);
  if (!zone) return std::nullopt;
  return ClockTime{3600 * hours + 60 * minutes + seconds - *zone, fraction.value};
}

// All the rest, as in 9:05, 09:05:30.25 PM or 09:05:30+01:00.
std::optional<ClockTime> scan_clock(TimeScanner scanner, int most_hours) {
  const DigitRun hours = scanner.digits(3);
  if (hours.length == 0 || hours.value > most_hours || scanner.one_of(":") == 0) return std::nullopt;
  const DigitRun minutes = scanner.digits(2);
  const DigitRun seconds = scanner.one_of(":") != 0 ? scanner.digits(2) : DigitRun{0, 2};
  if (minutes.length != 2 || seconds.length != 2) return std::nullopt;
  return finish_clock(scanner, hours.value, minutes.value, seconds.value);
}

// All the rest, as in 09, 0905 or 090530.25Z.
std::optional<ClockTime> scan_packed_clock(TimeScanner scanner, int fewest_digits) {
  const DigitRun hours = scanner.digits(2);
  const DigitRun minutes = scanner.digits(2);
  const DigitRun seconds = scanner.digits(2);
  const int digits = hours.length + minutes.length + seconds.length;
  if (digits < fewest_digits || digits % 2 != 0 || hours.value > kMostHoursOfADay) return std::nullopt;
  if (seconds.length == 0 && scanner.one_of(".,") != 0) return std::nullopt;  // a fraction of another unit
  return finish_clock(scanner, hours.value, minutes.value, seconds.value);
}

// All that follows a date.
std::optional<ClockTime> scan_time_of_day(TimeScanner scanner) {
  if (scanner.at_end()) return ClockTime{};
  const bool is_marked = scanner.one_of("Tt") != 0;
  if (!is_marked && scanner.one_of(" ,:") == 0) return std::nullopt;
  scanner.skip(" ");
  const std::optional<ClockTime> clock = scan_clock(scanner, kMostHoursOfADay);
  return clock ? clock : scan_packed_clock(scanner, is_marked ? 2 : 6);
}

// All the rest, as pandas writes a duration: 2 days, 2 days 01:30:00 or -1 days +23:00:00.
std::optional<ClockTime> scan_days(TimeScanner scanner) {
  const int sign = scanner.one_of("-") != 0 ? -1 : 1;
  const DigitRun days = scanner.digits(6);
  if (days.length == 0 || scanner.one_of(" ") == 0) return std::nullopt;
  if (const std::string unit = scanner.word(); unit != "days" && unit != "day") return std::nullopt;
  scanner.skip(" ,+");
  std::optional<ClockTime> clock = scanner.at_end() ? ClockTime{} : scan_clock(scanner, 23);
  if (clock) clock->seconds += kSecondsPerDay * sign * days.value;
  return clock;
}

TimeReading read_date_and_time(std::string_view text) {
  TimeReading reading;
  TimeScanner scanner(text);
  const std::optional<DateUnderOrders> dates = scan_date(scanner);
  const std::optional<ClockTime> clock = dates ? scan_time_of_day(scanner) : std::nullopt;
  for (std::size_t order = 0; clock && order < kDateOrders; ++order) {
    const std::optional<std::int64_t> days = (*dates)[order].days_since_1970();
    if (!days) continue;
    reading.orders.set(order);
    reading.seconds[order] = seconds_of(*days * kSecondsPerDay + clock->seconds, clock->nanoseconds);
    reading.short_year = (*dates)[order].year.length == 2;
  }
  return reading;
}

// Jan 31 10:00:00 2024, as C's asctime() writes it, becomes Jan 31 2024 10:00:00.
std::optional<std::string> with_year_before_clock(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::size_t clock = text.rfind(' ', colon);
  const std::size_t year = text.rfind(' ');
  if (clock >= year || text.size() - year != 5 || !is_digit(text[year + 1])) return std::nullopt;
  return std::string(text.substr(0, clock))
      .append(text.substr(year))
      .append(text.substr(clock, year - clock));
}

}  // namespace

bool TimeReading::is_ambiguous() const {
  for (std::size_t order = 0; order < kDateOrders; ++order) {
    if (orders[order] && seconds[order] != value()) return true;
  }
  return false;
}

bool is_whole_days(std::string_view text) {
  return text.find(':') == std::string_view::npos && scan_days(TimeScanner(trimmed(text)));
}

TimeReading read_time(std::string_view text) {
  text = trimmed(text);
  std::optional<ClockTime> span = scan_clock(TimeScanner(text), kMostHoursOfADuration);
  if (!span) span = scan_days(TimeScanner(text));
  if (span) {
    TimeReading reading{.orders = kAnyDateOrder};
    reading.seconds.fill(seconds_of(span->seconds, span->nanoseconds));
    return reading;
  }
  const std::optional<std::string> reordered = with_year_before_clock(text);
  return read_date_and_time(reordered ? *reordered : text);
}

bool ends_in_zone_name(std::string_view text) {
  text = trimmed(text);
  const std::size_t gap = text.find_last_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  if (gap == std::string_view::npos || text[gap] != ' ' || !text.ends_with('T')) return false;
  const std::string_view time = text.substr(0, gap);
  return text.size() - gap <= 5 && time.find(':') != std::string_view::npos && read_time(time).orders.any();
}

}  // namespace shardboost
