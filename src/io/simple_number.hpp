#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "io/byte_lanes.hpp"
#include "io/numbers.hpp"
#include "io/row_cursor.hpp"

namespace shardboost {

// A cell such as -12.5, which most are. It is recognised and converted without a branch on its length, to the
// same double as parse_number() gives.
class SimpleNumber {
 public:
  // kCellSlack bytes must be readable from the cell's start.
  SimpleNumber(std::string_view cell, NumberStyle style) {
    if (cell.size() > 2 * kByteLanes) return;
    negative_ = !cell.empty() & (*cell.data() == '-');
    start_ = cell.data() + (negative_ ? 1 : 0);
    const unsigned length = cell.size() - (negative_ ? 1 : 0);
    const std::uint64_t end = std::uint64_t{1} << length;
    const std::uint64_t others =
        ~(digit_bits(start_) | digit_bits(start_ + kByteLanes) << kByteLanes) & (end - 1);
    whole_digits_ = std::countr_zero(others | end);
    const bool has_mark = (others == std::uint64_t{1} << whole_digits_) &
                          (start_[whole_digits_] == style.decimal_mark) & !style.doubtful;
    digits_ = (others == 0) | has_mark ? length - (has_mark ? 1 : 0) : 0;
  }

  [[nodiscard]] bool is_valid() const { return digits_ > 0; }
  // If so, both its digits and its power of ten are exact as doubles, so their quotient is correctly rounded.
  [[nodiscard]] bool is_short() const {
    return digits_ > 0 && digits_ <= kMostExactDigits && std::endian::native == std::endian::little;
  }

  // It must be short.
  [[nodiscard]] double value() const {
    static constexpr std::array kPowers = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                           1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    constexpr ByteLanes kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const ByteLanes without_mark =
        kLaneNumbers < static_cast<signed char>(whole_digits_) ? load_lanes(start_) : load_lanes(start_ + 1);
    const __uint128_t digits = std::bit_cast<__uint128_t>(without_mark) << (8 * (kByteLanes - digits_));
    const std::uint64_t integer = 100'000'000 * eight_digits(static_cast<std::uint64_t>(digits)) +
                                  eight_digits(static_cast<std::uint64_t>(digits >> 64));
    const double size =
        static_cast<double>(static_cast<std::int64_t>(integer)) / kPowers[digits_ - whole_digits_];
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) | static_cast<std::uint64_t>(negative_)
                                                                          << 63);
  }

 private:
  static constexpr unsigned kMostExactDigits = 15;
  static_assert(kCellSlack >= 2 * kByteLanes + 2);

  static std::uint64_t digit_bits(const char* bytes) {
    const ByteLanes lanes = load_lanes(bytes);
    return lane_bits((lanes >= '0') & (lanes <= '9'));
  }

  // Joins neighbouring digits into pairs, then fours, then all. The lowest byte is the first.
  static std::uint64_t eight_digits(std::uint64_t text) {
    const std::uint64_t pairs = (text & 0x0F0F0F0F0F0F0F0F) * (10 * 0x100 + 1) >> 8;
    const std::uint64_t fours = (pairs & 0x00FF00FF00FF00FF) * (100 * 0x10000 + 1) >> 16;
    return (fours & 0x0000FFFF0000FFFF) * (10'000 * 0x100000000 + 1) >> 32;
  }

  const char* start_ = nullptr;
  unsigned digits_ = 0;  // 0 unless it is valid
  unsigned whole_digits_ = 0;
  bool negative_ = false;
};

}  // namespace shardboost
