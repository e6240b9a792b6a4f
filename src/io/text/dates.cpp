#include "io/text/dates.hpp"

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>

namespace shardboost {
namespace {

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

}  // namespace

std::optional<std::int64_t> WrittenDate::days_since_1970() const {
  if (month.length > 2 || day.length > 2 || (year.length != 2 && year.length != 4)) return std::nullopt;
  const int century = year.length == 4 ? 0 : year.value < 69 ? 2000 : 1900;
  const std::chrono::year_month_day date = std::chrono::year(century + year.value) / month.value / day.value;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

std::optional<DateUnderOrders> scan_date(TimeScanner& scanner) {
  const TimeScanner start = after_weekday(scanner);
  for (const auto scan :
       {scan_numeric_date, scan_named_date, scan_month, scan_packed_date, scan_week, scan_quarter}) {
    scanner = start;
    if (const std::optional<DateUnderOrders> dates = scan(scanner)) return dates;
  }
  return std::nullopt;
}

}  // namespace shardboost
