#pragma once

#include <cstdint>

#include "core/objective/objective.hpp"
#include "core/util/random.hpp"

namespace shardboost {

// Gradient-based one-side sampling: a tree trains on the rows whose derivatives are largest, and on a few of
// the rest, which are amplified to stand for them all. Two histograms find the cut, a digit of its size each.
struct Goss {
  static constexpr int kDigitBits = 11;
  static constexpr std::uint32_t kDigitValues = 1 << kDigitBits;

  double top_rate = 0;
  double other_chance = 0;   // for a row below the cut
  double amplification = 0;  // 0 if GOSS is off
  double tie_chance = 0;     // that a row at the cut counts as above it
  std::uint32_t cut = 0;

  [[nodiscard]] SHARDBOOST_HD bool is_on() const { return amplification != 0; }

  // The exponent and the leading bits of the fraction.
  static SHARDBOOST_HD std::uint32_t size_of(const Derivatives& exact) {
    return bits_as<std::uint64_t>(magnitude(exact.gradient * exact.hessian)) >> (63 - 2 * kDigitBits);
  }

  // A row that is left out gets a negative hessian.
  [[nodiscard]] SHARDBOOST_HD Derivatives thinned(const Derivatives& exact, std::uint64_t hash) const {
    const std::uint32_t size = size_of(exact);
    if (size > cut || (size == cut && unit_interval(hash) < tie_chance)) return exact;
    if (unit_interval(mix(hash)) >= other_chance) return {0, -1};
    return {exact.gradient * amplification, exact.hessian * amplification};
  }

  // Takes in the histogram of the next digit. `wanted` rows are still to be found at or below the digits so
  // far.
  void narrow(const std::int64_t* counts, double& wanted) {
    std::uint32_t digit = kDigitValues - 1;
    for (; digit > 0 && static_cast<double>(counts[digit]) < wanted; --digit)
      wanted -= static_cast<double>(counts[digit]);
    cut = cut << kDigitBits | digit;
    tie_chance = counts[digit] > 0 ? wanted / static_cast<double>(counts[digit]) : 0;
  }
};

}  // namespace shardboost
