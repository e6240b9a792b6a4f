#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "io/table/row_cursor.hpp"
#include "io/text/byte_lanes.hpp"
#include "io/text/numbers.hpp"

namespace shardboost {

// A cell such as -12.5, which most are. It is recognised and converted without a branch on its length, to the
// same double as parse_number() gives. With fast_float in its place, reading a table of seven-digit numbers
// takes over twice the CPU time, and one of three or seventeen digits a third more.
class SimpleNumber {
 public:
  // kCellSlack bytes must be readable from the cell's start.
  SimpleNumber(std::string_view cell, NumberStyle style) : start_(cell.data()), length_(cell.size()) {
    if (length_ > 2 * kByteLanes) return;
    const ByteLanes first = load_lanes(start_);
    const auto mark = static_cast<signed char>(style.decimal_mark);
    std::uint64_t digits = lane_bits(are_digits(first));
    std::uint64_t marks = lane_bits(first == mark);
    if (length_ > kByteLanes) {
      const ByteLanes second = load_lanes(start_ + kByteLanes);
      digits |= lane_bits(are_digits(second)) << kByteLanes;
      marks |= lane_bits(second == mark) << kByteLanes;
    }
    const std::uint64_t end = std::uint64_t{1} << length_;
    mark_at_ = std::countr_zero(marks | end);
    const std::uint64_t one_mark = std::uint64_t{!style.doubtful} << mark_at_;
    is_valid_ = (digits & (end - 1)) != 0 && (~(digits | one_mark | sign()) & (end - 1)) == 0;
  }

  [[nodiscard]] bool is_valid() const { return is_valid_; }
  // If so, both its digits and its power of ten are exact as doubles, so their quotient is correctly rounded.
  [[nodiscard]] bool is_short() const {
    return is_valid_ && length_ <= kByteLanes && mark_at_ < kByteLanes &&
           std::endian::native == std::endian::little;
  }

  // It must be short. What comes before the mark moves up to close the gap, which leaves 15 digits, with
  // zeros for the sign and after the end.
  [[nodiscard]] double value() const {
    static constexpr std::array kPowers = {1e15, 1e14, 1e13, 1e12, 1e11, 1e10, 1e9, 1e8,
                                           1e7,  1e6,  1e5,  1e4,  1e3,  1e2,  1e1, 1e0};
    const ByteLanes text = load_lanes(start_);
    const ByteLanes digits = text & are_digits(text) & first_lanes(length_) & 0x0F;
    const ByteLanes whole = first_lanes(mark_at_);
    const auto halves =
        std::bit_cast<std::array<std::uint64_t, 2>>(moved_up(digits & whole) | (digits & ~whole));
    const auto integer =
        static_cast<std::int64_t>(100'000'000 * eight_digits(halves[0]) + eight_digits(halves[1]));
    const double size = static_cast<double>(integer) / kPowers[mark_at_];
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) | sign() << 63);
  }

 private:
  static_assert(kCellSlack >= 2 * kByteLanes);

  static ByteLanes are_digits(ByteLanes lanes) { return (lanes >= '0') & (lanes <= '9'); }
  [[nodiscard]] std::uint64_t sign() const { return *start_ == '-' ? 1 : 0; }

  // Joins neighbouring digits into pairs, then fours, then all. The lowest byte is the first.
  static std::uint64_t eight_digits(std::uint64_t digits) {
    const std::uint64_t pairs = digits * (10 * 0x100 + 1) >> 8;
    const std::uint64_t fours = (pairs & 0x00FF00FF00FF00FF) * (100 * 0x10000 + 1) >> 16;
    return (fours & 0x0000FFFF0000FFFF) * (10'000 * 0x100000000 + 1) >> 32;
  }

  const char* start_;
  std::size_t length_;
  std::size_t mark_at_ = 0;  // the length if there is none
  bool is_valid_ = false;
};

}  // namespace shardboost
