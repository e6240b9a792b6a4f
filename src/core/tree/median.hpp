#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "core/util/math.hpp"

namespace shardboost {

// Finds a weighted median, or another quantile, one digit of its sort key at a time. Only sums of integer
// weights pass between ranks. After the digits, one more pass finds the next larger value, in case the median
// lies between two.
struct MedianSearch {
  static constexpr int kDigitBits = 4;
  static constexpr int kDigitValues = 1 << kDigitBits;
  static constexpr int kPasses = 64 / kDigitBits;
  static constexpr std::int64_t kNoSuccessor = std::numeric_limits<std::int64_t>::min();

  std::uint64_t key = 0;    // the digits found so far
  std::int64_t needed = 0;  // twice the weight still to pass; 0 at the end if the share is met exactly

  static SHARDBOOST_HD int shift(int pass) { return 64 - kDigitBits * (pass + 1); }

  // The digit of `value` that this pass counts, or -1 if the median is known not to start as it does.
  [[nodiscard]] SHARDBOOST_HD int digit_of(double value, int pass) const {
    const std::uint64_t difference = (sort_key(value) ^ key) >> shift(pass);
    return difference < kDigitValues ? static_cast<int>(difference) : -1;
  }

  // Takes the weight counted for each digit, and leaves zeros for the next pass. `share` is 0.5 for the
  // median.
  SHARDBOOST_HD void narrow(std::int64_t* digit_weights, int pass, double share) {
    std::array<std::int64_t, kDigitValues> weights{};  // read together, since a GPU waits long for each read
    for (int digit = 0; digit < kDigitValues; ++digit) weights[digit] = digit_weights[digit];
    MedianSearch next = pass == 0 ? MedianSearch{} : *this;
    for (int digit = 0; pass == 0 && digit < kDigitValues; ++digit) next.needed += weights[digit];
    if (pass == 0 && share != 0.5 && next.needed > 0) {
      next.needed = clamped<std::int64_t>(
          static_cast<std::int64_t>(2 * share * static_cast<double>(next.needed)), 1, 2 * next.needed);
    }
    bool found = false;
    for (int digit = 0; digit < kDigitValues; ++digit) {
      digit_weights[digit] = 0;
      if (found) continue;
      found = 2 * weights[digit] >= next.needed;
      if (found) next.key |= static_cast<std::uint64_t>(digit) << shift(pass);
      if (!found || pass + 1 == kPasses) next.needed -= 2 * weights[digit];
    }
    *this = next;
  }

  // In place of the passes that are left, once all votes are for one value. The first pass cannot be left
  // out.
  SHARDBOOST_HD void settle(double value, std::int64_t weight) {
    key = sort_key(value);
    needed -= 2 * weight;
  }

  // The largest bid of all rows names the smallest value above the one found.
  [[nodiscard]] SHARDBOOST_HD std::int64_t successor_bid(double value) const {
    const std::uint64_t own = sort_key(value);
    return needed == 0 && own > key ? static_cast<std::int64_t>(~own ^ kSignBit) : kNoSuccessor;
  }

  [[nodiscard]] SHARDBOOST_HD double median(std::int64_t largest_bid) const {
    if (key == 0) return 0;  // there were no rows
    if (largest_bid == kNoSuccessor) return from_sort_key(key);
    return (from_sort_key(key) + from_sort_key(~(static_cast<std::uint64_t>(largest_bid) ^ kSignBit))) / 2;
  }
};

}  // namespace shardboost
