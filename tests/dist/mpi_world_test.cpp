// Runs under mpirun, on three ranks.

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>

#include "dist/world.hpp"

namespace shardboost {
namespace {

using Integers = std::vector<std::int64_t>;

World* world = nullptr;

TEST(MpiRanks, KnowTheirPlaceOnTheHost) {
  EXPECT_EQ(world->size(), 3);
  EXPECT_EQ(world->local_size(), 3);
  EXPECT_EQ(world->local_rank(), world->rank());
}

TEST(MpiRanks, SumAndMaximiseExactly) {
  constexpr std::int64_t kLarge = (std::int64_t{1} << 60) + 1;
  EXPECT_EQ(reduce_over_ranks(*world, kLarge + world->rank(), Reduction::sum), 3 * kLarge + 3);
  EXPECT_EQ(reduce_over_ranks(*world, -kLarge - world->rank(), Reduction::max), -kLarge);
}

TEST(MpiRanks, GatherPartsOfAnyLengthInRankOrder) {
  const Integers mine(world->rank(), world->rank());
  EXPECT_EQ(concatenate_over_ranks<std::int64_t>(*world, mine), (Integers{1, 2, 2}));
}

TEST(MpiRanks, SumMoreThanOneMessageHolds) {
  Integers values(9'000'000, world->rank());
  world->allreduce(values, Reduction::sum);
  EXPECT_EQ(std::ranges::count(values, 3), std::ssize(values));
}

TEST(MpiRanks, WaitForASlowRank) {
  if (world->rank() == 1) std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_EQ(reduce_over_ranks(*world, 1, Reduction::sum), 3);
}

TEST(MpiRanks, AGroupCommunicatesApartFromTheWorld) {
  EXPECT_EQ(reduce_over_ranks(*world->split(1), 1, Reduction::sum), 1);
  EXPECT_EQ(reduce_over_ranks(*world->split(3), 1, Reduction::sum), 3);
}

TEST(MpiRanks, LettersOfAnyLengthArriveInOrderInTheirOwnBox) {
  const std::string long_letter(1 << 20, 'x');
  const int next = (world->rank() + 1) % 3;
  world->send(next, Box::worker, long_letter);
  world->send(next, Box::worker, "");
  world->send(next, Box::coordinator, "other");
  EXPECT_EQ(world->receive(Box::coordinator, 60), "other");
  EXPECT_TRUE(world->receive(Box::worker, 60) == long_letter);
  EXPECT_EQ(world->receive(Box::worker, 60), "");
  EXPECT_EQ(world->receive(Box::worker, 0), std::nullopt);
}

// Ends the job, so it runs alone and is judged by what it prints.
TEST(SilentMpiRank, EndsTheJobAtTheDeadline) {
  world->set_timeout(0.2);
  if (world->rank() == 1) std::this_thread::sleep_for(std::chrono::minutes(5));
  try {
    reduce_over_ranks(*world, 1, Reduction::sum);
  } catch (const std::runtime_error& error) {
    std::puts(error.what());
    world->abort(1);
  }
  FAIL() << "the sum ended without rank 1";
}

}  // namespace
}  // namespace shardboost

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const auto joined = shardboost::join_world();
  shardboost::world = joined.get();
  return RUN_ALL_TESTS();
}
