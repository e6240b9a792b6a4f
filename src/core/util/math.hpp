#pragma once

#include <cmath>
#include <cstdint>

#include "core/util/portable.hpp"

// Math libraries round differently from one another. These use only +, -, * and /, which do not.
namespace shardboost {

inline constexpr int kExponentBias = 1023;
inline constexpr int kFractionBits = 52;
inline constexpr std::uint64_t kFractionMask = (std::uint64_t{1} << kFractionBits) - 1;
inline constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
// ln 2 in two parts; the first has few enough bits to multiply by an exponent exactly.
inline constexpr double kLn2High = 0x1.62e42feep-1;
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

// Saturates at the smallest and largest normal powers.
SHARDBOOST_HD double power_of_two(int exponent) {
  const int biased = clamped(exponent + kExponentBias, 1, 2 * kExponentBias);
  return bits_as<double>(static_cast<std::uint64_t>(biased) << kFractionBits);
}

// floor(log2 |x|); -1023 for zero and denormals, 1024 for infinities and NaN.
SHARDBOOST_HD int exponent_of(double x) {
  return static_cast<int>((bits_as<std::uint64_t>(x) & ~kSignBit) >> kFractionBits) - kExponentBias;
}

SHARDBOOST_HD double magnitude(double x) { return bits_as<double>(bits_as<std::uint64_t>(x) & ~kSignBit); }

// The bits that `count` needs, or one more where the conversion rounds up.
SHARDBOOST_HD int bits_in(std::int64_t count) {
  return exponent_of(static_cast<double>(greater<std::int64_t>(count, 1))) + 1;
}

SHARDBOOST_HD std::int64_t round_down(double x) {
  const auto truncated = static_cast<std::int64_t>(x);
  return truncated - (static_cast<double>(truncated) > x ? 1 : 0);
}

// An integer that sorts as `x` does, with -0 and +0 equal.
SHARDBOOST_HD std::uint64_t sort_key(double x) {
  const auto bits = bits_as<std::uint64_t>(x + 0.0);
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

SHARDBOOST_HD double from_sort_key(std::uint64_t key) {
  return bits_as<double>((key & kSignBit) != 0 ? key & ~kSignBit : ~key);
}

// Within a few units in the last place. Saturates near 1e-304 and 1e304.
SHARDBOOST_HD double portable_exp(double x) {
  constexpr double kRounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  x = clamped(x, -700.0, 700.0);
  const double shifted = x * 1.4426950408889634 + kRounder;
  const double twos = shifted - kRounder;
  const double r = (x - twos * kLn2High) - twos * kLn2Low;
  // The Taylor series, grouped so that its terms do not wait for one another.
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
  const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
  const double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600);
  const double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
  return series * bits_as<double>((bits_as<std::uint64_t>(shifted) + kExponentBias) << kFractionBits);
}

// For positive, normal `x`; within a few units in the last place.
SHARDBOOST_HD double portable_log(double x) {
  int twos = exponent_of(x);
  auto fraction = bits_as<double>((bits_as<std::uint64_t>(x) & kFractionMask) | bits_as<std::uint64_t>(1.0));
  if (fraction > 1.4142135623730951) {
    fraction *= 0.5;
    ++twos;
  }
  // log f = 2 atanh((f - 1) / (f + 1))
  const double s = (fraction - 1) / (fraction + 1);
  const double z = s * s;
  const double z2 = z * z;
  const double z4 = z2 * z2;
  const double low = (1.0 / 3 + z * (1.0 / 5)) + z2 * (1.0 / 7 + z * (1.0 / 9));
  const double middle = (1.0 / 11 + z * (1.0 / 13)) + z2 * (1.0 / 15 + z * (1.0 / 17));
  const double tail = z * (low + z4 * (middle + z4 * (1.0 / 19 + z * (1.0 / 21))));
  return twos * kLn2High + (2 * s + (2 * s * tail + twos * kLn2Low));
}

// log(1 + x), without losing a small x. For x above -1.
SHARDBOOST_HD double portable_log1p(double x) {
  const double sum = 1 + x;
  return sum == 1 ? x : portable_log(sum) * (x / (sum - 1));
}

// log(1 + e^x).
SHARDBOOST_HD double softplus(double x) {
  return greater(x, 0.0) + portable_log1p(portable_exp(-magnitude(x)));
}

// IEEE 754 has it rounded exactly, as it has the four operations.
SHARDBOOST_HD double square_root(double x) { return std::sqrt(x); }

}  // namespace shardboost
