#include "core/util/exact_sum.hpp"

#include <cmath>
#include <limits>

#include "core/communicator.hpp"

namespace shardboost {

ExactSum& ExactSum::operator+=(const ExactSum& other) {
  for (int i = 0; i < kWords; ++i) words[i] += other.words[i];
  return *this;
}

void ExactSum::carry() {
  for (int i = 0; i + 1 < kDigits; ++i) {
    words[i + 1] += words[i] >> kDigitBits;
    words[i] &= static_cast<std::int64_t>(kDigitMask);
  }
}

double ExactSum::value() const {
  if (words[kDigits] != 0) return std::numeric_limits<double>::quiet_NaN();
  ExactSum size = *this;
  size.carry();
  const bool negative = size.words[kDigits - 1] < 0;
  if (negative) {
    for (std::int64_t& word : size.words) word = -word;
    size.carry();
  }
  double total = 0;
  for (int i = 0; i < kDigits; ++i) {
    total += std::ldexp(static_cast<double>(size.words[i]), i * kDigitBits - kUnitBit);
  }
  return negative ? -total : total;
}

void sum_over_ranks(Communicator& ranks, ExactSum* sums, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) sums[i].carry();
  ranks.allreduce({reinterpret_cast<std::int64_t*>(sums), count * ExactSum::kWords}, Reduction::sum);
}

}  // namespace shardboost
