#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>

namespace shardboost {

// Of day, month and year, in a date such as 01/02/03.
enum class DateOrder : std::uint8_t { dmy, mdy, ymd };

inline constexpr std::size_t kDateOrders = 3;
inline constexpr std::array<std::string_view, kDateOrders> kDateOrderNames = {"dmy", "mdy", "ymd"};
using DateOrders = std::bitset<kDateOrders>;
inline constexpr DateOrders kAnyDateOrder{0b111};

// The one of that name, or else all.
inline DateOrders date_orders_called(std::string_view name) {
  for (std::size_t order = 0; order < kDateOrders; ++order) {
    if (name == kDateOrderNames[order]) return DateOrders().set(order);
  }
  return kAnyDateOrder;
}

// What a cell means under each order.
struct TimeReading {
  DateOrders orders;  // under which it is a time; none if it is something else
  std::array<double, kDateOrders> seconds{};
  bool short_year = false;  // of two digits, taken to lie in 1969 to 2068

  // Under the first of its orders, of which it must have one.
  [[nodiscard]] double value() const { return seconds[orders[0] ? 0 : orders[1] ? 1 : 2]; }
  [[nodiscard]] bool is_ambiguous() const;
};

// Whether it is as 7 days, which pandas writes for a duration, but which may also be a level.
bool is_whole_days(std::string_view text);

// A date, with or without a time and a zone, in seconds since 1970; without a zone it is in UTC. A time of
// day alone is in seconds since midnight.
TimeReading read_time(std::string_view text);
// Whether it is a time followed by a name such as CST, which stands for several zones.
bool ends_in_zone_name(std::string_view text);

// The one way to round, so that a time is the same double whatever it was stored as.
inline double seconds_of(std::int64_t whole, std::int64_t nanoseconds) {
  return static_cast<double>(whole) + static_cast<double>(nanoseconds) / 1e9;
}

}  // namespace shardboost
