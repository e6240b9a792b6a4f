#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "io/text/time_scanner.hpp"
#include "io/text/times.hpp"

namespace shardboost {

// It need not be in the calendar.
struct WrittenDate {
  DigitRun year;
  DigitRun month;
  DigitRun day;

  [[nodiscard]] std::optional<std::int64_t> days_since_1970() const;
};

using DateUnderOrders = std::array<WrittenDate, kDateOrders>;

// Removes a date from the front of the text. A week, a month or a quarter stands for its first day.
std::optional<DateUnderOrders> scan_date(TimeScanner& scanner);

}  // namespace shardboost
