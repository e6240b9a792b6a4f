#include "io/text/times.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/text/text.hpp"

// std::chrono::parse needs GCC 14, and strptime depends on the locale and knows no fractions of a second.
namespace shardboost {
namespace {

struct DigitRun {
  int value = 0;
  int length = 0;
};

// Each member removes what it returns from the front of the text.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  // One of these characters, or else 0.
  char one_of(std::string_view characters) {
    if (rest_.empty() || characters.find(rest_.front()) == std::string_view::npos) return 0;
    const char found = rest_.front();
    rest_.remove_prefix(1);
    return found;
  }

  void skip(std::string_view characters) {
    while (one_of(characters) != 0) {
    }
  }

  DigitRun digits(int most) {
    DigitRun run;
    for (; run.length < most && !rest_.empty() && is_digit(rest_.front()); ++run.length) {
      run.value = 10 * run.value + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    return run;
  }

  // In lower case.
  std::string word() {
    const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
    const std::string_view letters(rest_.begin(), std::ranges::find_if_not(rest_, is_letter));
    rest_.remove_prefix(letters.size());
    return folded(letters);
  }

 private:
  std::string_view rest_;
};

// It need not be in the calendar.
struct WrittenDate {
  DigitRun year;
  DigitRun month;
  DigitRun day;

  [[nodiscard]] std::optional<std::int64_t> days_since_1970() const {
    if (month.length > 2 || day.length > 2 || (year.length != 2 && year.length != 4)) return std::nullopt;
    const int century = year.length == 4 ? 0 : year.value < 69 ? 2000 : 1900;
    const std::chrono::year_month_day date =
        std::chrono::year(century + year.value) / month.value / day.value;
    if (!date.ok()) return std::nullopt;
    return std::chrono::sys_days(date).time_since_epoch().count();
  }
};

using DateUnderOrders = std::array<WrittenDate, kDateOrders>;

// From 1, or 0 if it is no English name of a month or the start of one.
int month_called(const std::string& word) {
  constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                        "may",       "june",     "july",     "august",
                                                        "september", "october",  "november", "december"};
  for (std::size_t i = 0; i < kMonths.size() && word.size() >= 3; ++i) {
    if (kMonths[i].starts_with(word)) return static_cast<int>(i) + 1;
  }
  return 0;
}

DateUnderOrders under_any_order(const WrittenDate& date) { return {date, date, date}; }

// Passes over the Wed of Wed, 31 Jan 2024.
TimeScanner after_weekday(const TimeScanner& start) {
  constexpr std::array<std::string_view, 7> kDays = {"monday", "tuesday",  "wednesday", "thursday",
                                                     "friday", "saturday", "sunday"};
  TimeScanner scanner = start;
  const std::string word = scanner.word();
  const auto is_meant = [&](std::string_view day) { return day.starts_with(word); };
  if (word.size() < 3 || std::ranges::none_of(kDays, is_meant)) return start;
  scanner.skip(" ,.");
  return scanner;
}

// All the rest, as in Jan 2024.
std::optional<DateUnderOrders> scan_month(TimeScanner& scanner) {
  const int month = month_called(scanner.word());
  scanner.skip(" -/.,");
  const DigitRun year = scanner.digits(4);
  if (month == 0 || year.length != 4 || !scanner.at_end()) return std::nullopt;
  return under_any_order({year, {month, 2}, {1, 1}});
}

// As in 31 Jan 2024, 31-Jan-24, 31JAN2024 and January 31, 2024.
std::optional<DateUnderOrders> scan_named_date(TimeScanner& scanner) {
  constexpr std::string_view kGaps = " -/.,";
  DigitRun day = scanner.digits(2);
  scanner.one_of(kGaps);
  const int month = month_called(scanner.word());
  if (month == 0) return std::nullopt;
  const bool is_joined = day.length > 0 && scanner.one_of(kGaps) == 0;
  scanner.skip(kGaps);
  if (day.length == 0) {
    day = scanner.digits(2);
    if (scanner.one_of(kGaps) == 0) return std::nullopt;
    scanner.skip(" ");
  }
  const DigitRun year = scanner.digits(4);
  // In Jan 31 10:00:00 that was the hour, but not in SAS's 31JAN24:10:00:00.
  if (year.length < 4 && !is_joined && TimeScanner(scanner).one_of(":") != 0) return std::nullopt;
  return under_any_order({year, {month, 2}, day});
}

// As in 2024-01-31, 2024-01, 1/31/2024 and 31.01.24.
std::optional<DateUnderOrders> scan_numeric_date(TimeScanner& scanner) {
  const DigitRun first = scanner.digits(4);
  const char gap = scanner.one_of("-/.");
  const DigitRun second = scanner.digits(2);
  if (gap == 0 || first.length == 0 || second.length == 0) return std::nullopt;
  if (scanner.at_end() && gap == '-' && first.length == 4 && second.length == 2) {
    return under_any_order({first, second, {1, 1}});
  }
  if (scanner.one_of({&gap, 1}) == 0) return std::nullopt;
  const DigitRun third = scanner.digits(4);
  if (first.length == 4) return under_any_order({first, second, third});
  const bool more_like_a_version = gap != '/' && third.length != 4 && first.length + second.length != 4;
  if (more_like_a_version) return std::nullopt;
  return DateUnderOrders{{{third, second, first}, {third, first, second}, {first, second, third}}};
}

// As in 20240131.
std::optional<DateUnderOrders> scan_packed_date(TimeScanner& scanner) {
  const WrittenDate date{scanner.digits(4), scanner.digits(2), scanner.digits(2)};
  if (date.day.length != 2) return std::nullopt;
  return under_any_order(date);
}

// As in 2024-W05, 2024-W05-3 and 2024W053. Week 1 is the one that holds the year's first Thursday.
std::optional<DateUnderOrders> scan_week(TimeScanner& scanner) {
  const DigitRun year = scanner.digits(4);
  scanner.one_of("-");
  if (year.length != 4 || scanner.one_of("W") == 0) return std::nullopt;
  const DigitRun week = scanner.digits(2);
  scanner.one_of("-");
  const int weekday = scanner.at_end() ? 1 : scanner.digits(1).value;
  if (week.length != 2 || weekday < 1 || weekday > 7) return std::nullopt;

  namespace chrono = std::chrono;
  const chrono::sys_days first(chrono::year(year.value) / chrono::January / chrono::Thursday[1]);
  const chrono::sys_days thursday = first + chrono::weeks(week.value - 1);
  if (chrono::year_month_day(thursday).year() != chrono::year(year.value)) return std::nullopt;
  const chrono::year_month_day date(thursday + chrono::days(weekday - 4));
  const auto run = [](unsigned value) { return DigitRun{static_cast<int>(value), 2}; };
  return under_any_order({{int{date.year()}, 4}, run(unsigned{date.month()}), run(unsigned{date.day()})});
}

// All the rest, as in 2024Q1, 2024-Q1 and Q1 2024.
std::optional<DateUnderOrders> scan_quarter(TimeScanner& scanner) {
  DigitRun year = scanner.digits(4);
  if (year.length > 0) scanner.one_of(" -");
  if (scanner.one_of("Qq") == 0) return std::nullopt;
  const int quarter = scanner.digits(1).value;
  if (year.length == 0 && scanner.one_of(" -") != 0) year = scanner.digits(4);
  if (year.length != 4 || quarter < 1 || quarter > 4 || !scanner.at_end()) return std::nullopt;
  return under_any_order({year, {3 * quarter - 2, 2}, {1, 1}});
}

// Removes a date from the front of the text. A week, a month or a quarter stands for its first day.
std::optional<DateUnderOrders> scan_date(TimeScanner& scanner) {
  const TimeScanner start = after_weekday(scanner);
  for (const auto scan :
       {scan_numeric_date, scan_named_date, scan_month, scan_packed_date, scan_week, scan_quarter}) {
    scanner = start;
    if (const std::optional<DateUnderOrders> dates = scan(scanner)) return dates;
  }
  return std::nullopt;
}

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
