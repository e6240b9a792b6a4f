#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <random>
#include <stdexcept>

#include "core/memory/arena.hpp"
#include "core/tree/quantize.hpp"
#include "core/tree/team.hpp"
#include "core/util/exact_sum.hpp"
#include "core/util/parallel.hpp"
#include "core/util/random.hpp"

namespace shardboost {
namespace {

TEST(PortableMath, MatchesTheLibraryToAFewUnitsInTheLastPlace) {
  for (std::uint64_t i = 0; i < 20000; ++i) {
    const double x = (unit_interval(hash_of(0, i)) - 0.5) * (i % 2 == 0 ? 1390 : 2);
    ASSERT_NEAR(portable_exp(x) / std::exp(x), 1, 1e-15) << x;
    ASSERT_NEAR(portable_log(std::exp(x)) / std::log(std::exp(x)), 1, 1e-15) << x;
  }
  EXPECT_EQ(portable_exp(0), 1);
  EXPECT_EQ(portable_log(1), 0);
}

TEST(SortKey, OrdersAsTheValuesDo) {
  const std::vector<double> values{-INFINITY, -1e300, -1, -5e-324, 0, 5e-324, 1, INFINITY};
  EXPECT_TRUE(std::ranges::is_sorted(values, {}, sort_key));
  for (const double value : values) EXPECT_EQ(from_sort_key(sort_key(value)), value);
  EXPECT_EQ(sort_key(-0.0), sort_key(0.0));
}

TEST(ExactSum, LosesNothingToCancellationInAnyOrder) {
  std::mt19937_64 random(1);
  for (const double remainder : {0.1, -3e-200, 5e-324}) {
    std::vector<double> terms{remainder};
    for (int i = 0; i < 200; ++i) {
      terms.push_back(std::ldexp(unit_interval(random()), i * 10 - 1000));
      terms.push_back(-terms.back());
    }
    std::ranges::shuffle(terms, random);
    ExactSum sum;
    for (const double term : terms) sum.add(term);
    EXPECT_EQ(sum.value(), remainder);
  }
}

TEST(ExactSum, HoldsWideProductsAndReportsInfinity) {
  ExactSum sum;
  sum.add_product((1ULL << 62) + 1, (1ULL << 62) - 1);
  sum.add(-0x1p124);
  EXPECT_EQ(sum.value(), -1);
  sum.add(INFINITY);
  EXPECT_TRUE(std::isnan(sum.value()));
}

TEST(Shuffle, IsAPermutationThatFavoursNoPlace) {
  for (const std::uint64_t count : {1, 2, 5, 17, 1000}) {
    std::vector<std::uint64_t> indexes(count);
    std::iota(indexes.begin(), indexes.end(), 0);
    std::vector<std::uint64_t> places;
    places.reserve(count);
    for (const std::uint64_t index : indexes) places.push_back(shuffled(index, count, mix(count)));
    std::ranges::sort(places);
    EXPECT_EQ(places, indexes);
  }
  std::vector<int> landings(10);
  for (std::uint64_t key = 0; key < 10000; ++key) ++landings[shuffled(3, 10, mix(key))];
  for (const int count : landings) EXPECT_NEAR(count, 1000, 120);
}

TEST(Quantize, IsUnbiased) {
  double sum = 0;
  for (std::uint64_t i = 0; i < 10000; ++i)
    sum += quantize(-0.65, 1, static_cast<std::uint32_t>(hash_of(0, i)));
  EXPECT_NEAR(sum / 10000, -1.3, 0.02);
}

TEST(Scale, FollowsTypicalValuesAndNotAnOutlier) {
  std::vector<std::int64_t> exponent_histogram(kExponentBins);
  exponent_histogram[exponent_bin(0.75)] = 5000;
  const auto scale_of = [](std::vector<std::int64_t> histogram) {
    accumulate_exponents(SerialTeam{}, histogram.data());
    return choose_scale(histogram.data(), 5001);
  };
  EXPECT_EQ(scale_of(exponent_histogram).split_exponent, kNarrowBits);
  exponent_histogram[exponent_bin(1e9)] = 1;
  const Scale scale = scale_of(exponent_histogram);
  EXPECT_GE(0.75 * power_of_two(scale.split_exponent), 512);
  EXPECT_LT(5001 * 1e9 * power_of_two(scale.leaf_exponent), 0x1p62);
}

TEST(Arena, CarvesWhatItMeasuredAndNoMore) {
  Arena plan;
  plan.take<double>(100, "a");
  plan.take<char>(1, "b");
  std::vector<std::byte> block(plan.used());
  Arena arena(block);
  EXPECT_EQ(static_cast<void*>(arena.take<double>(100, "a")), block.data());
  EXPECT_NE(arena.take<char>(1, "b"), nullptr);
  EXPECT_THROW(arena.take<char>(1, "c"), std::logic_error);
}

TEST(ParallelFor, RunsEachItemOnceOnItsOwnWorkers) {
  for (int loop = 0; loop < 300; ++loop) {
    const int threads = 1 + loop % 4;
    std::vector<std::atomic<int>> visits(loop);
    parallel_for(visits.size(), threads,
                 [&](std::size_t item, int worker) { visits[item] += worker < threads ? 1 : 100; });
    ASSERT_EQ(std::count(visits.begin(), visits.end(), 1), loop);
  }
}

TEST(ParallelFor, RethrowsTheLowestItemsException) {
  try {
    parallel_for(100, 3, [](std::size_t item, int) {
      if (item >= 40) throw std::runtime_error(std::to_string(item));
    });
    FAIL();
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "40");
  }
}

}  // namespace
}  // namespace shardboost
