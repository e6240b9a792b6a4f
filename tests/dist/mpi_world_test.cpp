// Runs under mpirun, on three ranks.

#include <gtest/gtest.h>
#include <mpi.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <string_view>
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

// Value i is i times one more than the rank, so that it sums to 6 i.
Integers multiples(std::size_t count) {
  Integers values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<std::int64_t>(i) * (world->rank() + 1);
  return values;
}

std::size_t count_wrong_sums(const Integers& values, std::size_t begin, std::size_t end) {
  std::size_t wrong = 0;
  for (std::size_t i = begin; i < end; ++i) wrong += values[i] != 6 * static_cast<std::int64_t>(i) ? 1 : 0;
  return wrong;
}

TEST(MpiRanks, SumAnyLengthWhetherOrNotOneMessageHoldsIt) {
  for (const std::size_t count : {0, 1, 12'289, 3 * (1 << 20), 3 * (1 << 20) + 1}) {
    Integers values = multiples(count);
    world->allreduce(values, Reduction::sum);
    EXPECT_EQ(count_wrong_sums(values, 0, count), 0) << count;
  }
}

TEST(MpiRanks, ScatterLeavesEachItsOwnPartSummed) {
  for (const std::size_t part : {0, 1, (1 << 20) + 7}) {
    Integers values = multiples(3 * part);
    world->reduce_scatter(values);
    EXPECT_EQ(count_wrong_sums(values, world->rank() * part, (world->rank() + 1) * part), 0) << part;
  }
}

TEST(MpiRanks, WaitBeyondTheTimeoutForASlowRank) {
  world->set_timeout(1);
  if (world->rank() == 1) std::this_thread::sleep_for(std::chrono::seconds(2));
  EXPECT_EQ(reduce_over_ranks(*world, 1, Reduction::sum), 3);
  world->set_timeout(kDefaultTimeoutSeconds);
}

TEST(MpiRanks, AGroupCommunicatesApartFromTheWorld) {
  EXPECT_EQ(reduce_over_ranks(*world->split(1), 1, Reduction::sum), 1);
  EXPECT_EQ(reduce_over_ranks(*world->split(3), 1, Reduction::sum), 3);
}

TEST(MpiRanks, MessagesOfAnyLengthArriveInOrderInTheirOwnBox) {
  const std::string long_message(1 << 20, 'x');
  const int next = (world->rank() + 1) % 3;
  world->send(next, Box::worker, long_message);
  world->send(next, Box::worker, "");
  world->send(next, Box::coordinator, "other");
  EXPECT_EQ(world->receive(Box::coordinator, 60), "other");
  EXPECT_TRUE(world->receive(Box::worker, 60) == long_message);
  EXPECT_EQ(world->receive(Box::worker, 60), "");
  EXPECT_EQ(world->receive(Box::worker, 0), std::nullopt);
}

void print_why_the_sum_fails() {
  try {
    reduce_over_ranks(*world, 1, Reduction::sum);
  } catch (const LostRank& error) {
    std::puts(error.what());
    world->abort(1);
  }
  FAIL() << "the sum ended without rank 1";
}

// Ends the job, so it runs alone and is judged by what it prints.
TEST(SilentMpiRank, IsNamedAtTheDeadline) {
  world->set_timeout(1);
  if (world->rank() == 1) std::raise(SIGSTOP);
  print_why_the_sum_fails();
}

// Its heartbeats go on, as they do while it is stuck in freeing a GPU's memory.
TEST(FailedMpiRank, EndsTheOthersWaitWithItsReason) {
  if (world->rank() == 1) {
    world->give_up("its GPU failed");
    std::this_thread::sleep_for(std::chrono::minutes(10));
  }
  print_why_the_sum_fails();
}

}  // namespace
}  // namespace shardboost

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  // As mpi4py does, a caller may start MPI first, and end it while the world still exists.
  const bool owns_mpi = argc > 1 && std::string_view(argv[1]) == "--start-mpi";
  int level = 0;
  if (owns_mpi) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  const auto joined = shardboost::join_world();
  shardboost::world = joined.get();
  const int status = RUN_ALL_TESTS();
  if (owns_mpi) MPI_Finalize();
  return status;
}
