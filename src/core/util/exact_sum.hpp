#pragma once

#include <array>
#include <cstdint>

#include "core/util/math.hpp"

namespace shardboost {

class Communicator;

// A sum of doubles with no rounding until it is read, so the order of its terms does not matter. It is a
// fixed-point number as wide as the doubles' whole range. Up to 2^31 terms fit between calls of carry().
struct ExactSum {
  static constexpr int kDigitBits = 32;
  static constexpr std::uint64_t kDigitMask = (std::uint64_t{1} << kDigitBits) - 1;
  static constexpr int kDigits = 68;
  static constexpr int kUnitBit = kExponentBias + kFractionBits;  // the bit that is worth 1
  static constexpr int kWords = kDigits + 1;                      // the last counts terms that are not finite

  std::array<std::int64_t, kWords> words{};

  SHARDBOOST_HD void add(double term) {
    const int biased = exponent_of(term) + kExponentBias;
    if (biased > 2 * kExponentBias) {
      ++words[kDigits];
      return;
    }
    const std::uint64_t fraction = bits_as<std::uint64_t>(term) & kFractionMask;
    add_bits(biased == 0 ? fraction : fraction + kFractionMask + 1, greater(biased, 1), term < 0 ? -1 : 1);
  }

  // The first word that add() changes, and the one past the last.
  static SHARDBOOST_HD std::array<int, 2> words_of(double term) {
    const int biased = exponent_of(term) + kExponentBias;
    if (biased > 2 * kExponentBias) return {kDigits, kWords};
    return {biased / kDigitBits, biased / kDigitBits + 3};
  }

  SHARDBOOST_HD void add_product(std::uint64_t a, std::uint64_t b) {
    const auto product = static_cast<unsigned __int128>(a) * b;
    add_bits(static_cast<std::uint64_t>(product), kUnitBit, 1);
    add_bits(static_cast<std::uint64_t>(product >> 64), kUnitBit + 64, 1);
  }

  ExactSum& operator+=(const ExactSum& other);
  void carry();
  // NaN if a term was not finite.
  [[nodiscard]] double value() const;

 private:
  SHARDBOOST_HD void add_bits(std::uint64_t bits, int position, std::int64_t sign) {
    const int digit = position / kDigitBits;
    const int shift = position % kDigitBits;
    const std::uint64_t upper = bits >> (kDigitBits - shift);
    words[digit] += sign * static_cast<std::int64_t>((bits << shift) & kDigitMask);
    words[digit + 1] += sign * static_cast<std::int64_t>(upper & kDigitMask);
    words[digit + 2] += sign * static_cast<std::int64_t>(upper >> kDigitBits);
  }
};

// Collective. Replaces each of `count` sums by its total over the ranks.
void sum_over_ranks(Communicator& ranks, ExactSum* sums, std::size_t count);

}  // namespace shardboost
