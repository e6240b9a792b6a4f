#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

#include "core/data/feature_source.hpp"
#include "core/util/portable.hpp"

// Quick tests that values are known or missing. They never pass one that is neither, and may fail one that
// is.
namespace shardboost {

// A hash table of one column's known values, each of which has two slots that it may take.
class HashTest {
 public:
  HashTest(std::uint32_t feature, std::span<const double> known)
      : feature_(feature),
        shift_(1 + std::countl_zero(std::uint64_t{std::bit_ceil(kSlotsPerValue * known.size())})),
        slots_(std::size_t{1} << (64 - shift_), std::numeric_limits<double>::quiet_NaN()) {
    for (const double value : known) {
      const std::size_t slot = slot_of(value);
      slots_[std::isnan(slots_[slot]) ? slot : slot ^ 1] = value;
    }
  }

  [[nodiscard]] std::uint32_t feature() const { return feature_; }
  // It has no branch, since the values come in no order.
  [[nodiscard]] bool passes(double value) const {
    const std::size_t slot = slot_of(value);
    const auto bits = bits_as<std::uint64_t>(value);
    const std::uint64_t difference = std::min(bits ^ bits_as<std::uint64_t>(slots_[slot]),
                                              bits ^ bits_as<std::uint64_t>(slots_[slot ^ 1]));
    return (std::isnan(value) ? 0 : difference) == 0;
  }

 private:
  static constexpr std::size_t kSlotsPerValue = 8;

  [[nodiscard]] std::size_t slot_of(double value) const {
    return bits_as<std::uint64_t>(value) * 0x9E3779B97F4A7C15 >> shift_;
  }

  std::uint32_t feature_;
  int shift_;
  std::vector<double> slots_;
};

// For flags and counts, whose known values are mostly one run of whole numbers. It is vectorized.
template <class Value>
class RunTest {
 public:
  explicit RunTest(std::size_t columns)
      : lowest_(columns, -kInfinity), highest_(columns, kInfinity), fraction_(columns, kInfinity) {}

  // False if it cannot serve this column, all of whose values then pass.
  bool cover(std::size_t column, std::span<const double> known) {
    if (std::abs(known.front()) > kRounder / 8 || known.front() != std::floor(known.front())) return false;
    std::size_t run = 1;
    while (run < known.size() && known[run] == known[run - 1] + 1) ++run;
    if (2 * run <= known.size()) return false;
    lowest_[column] = static_cast<Value>(known.front());
    highest_[column] = static_cast<Value>(known[run - 1]);
    fraction_[column] = 0;
    return true;
  }

  [[nodiscard]] bool row_passes(const Value* row) const {
    return all_pass({row, lowest_.size()}, [](std::size_t i) { return i; });
  }
  [[nodiscard]] bool column_passes(std::size_t column, std::span<const Value> values) const {
    return all_pass(values, [=](std::size_t) { return column; });
  }

 private:
  static constexpr Value kInfinity = std::numeric_limits<Value>::infinity();
  static constexpr Value kRounder = 1.5 / std::numeric_limits<Value>::epsilon();  // sums with it are whole

  template <class ColumnOf>
  [[nodiscard]] bool all_pass(std::span<const Value> values, ColumnOf column_of) const {
    // The compiler vectorizes doubles only in this form.
    using Bits = std::conditional_t<sizeof(Value) == 4, std::uint32_t, std::uint64_t>;
    const auto bits_if = [](bool fails) { return std::bit_cast<Bits>(fails ? Value{1} : Value{0}); };
    Bits failures = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t column = column_of(i);
      const Value fraction = std::abs(values[i] - (values[i] + kRounder - kRounder));
      failures |= bits_if(values[i] < lowest_[column]) | bits_if(values[i] > highest_[column]) |
                  bits_if(fraction > fraction_[column]);
    }
    return failures == 0;
  }

  std::vector<Value> lowest_;
  std::vector<Value> highest_;
  std::vector<Value> fraction_;  // the largest that passes
};

// Those for all the features of dense rows.
template <class Value>
struct DenseTests {
  RunTest<Value> runs;
  std::vector<HashTest> covered;  // by `runs`, so they are needed only where it fails
  std::vector<HashTest> others;

  explicit DenseTests(const KnownValues& known) : runs(known.places.size()) {
    for (std::uint32_t feature = 0; feature < known.places.size(); ++feature) {
      if (!known[feature].empty())
        (runs.cover(feature, known[feature]) ? covered : others).emplace_back(feature, known[feature]);
    }
  }
};

}  // namespace shardboost
