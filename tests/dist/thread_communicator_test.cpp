#include "dist/thread_communicator.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>

#include "shardboost/error.hpp"

namespace shardboost {
namespace {

using Integers = std::vector<std::int64_t>;

TEST(ThreadRanks, SumAndMaximiseOverAllRanks) {
  for (const int size : {1, 3}) {
    run_on_threads(size, [size](Communicator& ranks) {
      for (std::int64_t round = 0; round < 200; ++round) {
        Integers sums = {round, ranks.rank()};
        ranks.allreduce(sums, Reduction::sum);
        EXPECT_EQ(sums, (Integers{round * size, size * (size - 1) / 2}));
        Integers largest = {ranks.rank() - round, -5 - ranks.rank()};
        ranks.allreduce(largest, Reduction::max);
        EXPECT_EQ(largest, (Integers{size - 1 - round, -5}));
      }
    });
  }
}

TEST(ThreadRanks, GatherPartsOfAnyLengthInRankOrder) {
  run_on_threads(3, [](Communicator& ranks) {
    const Integers mine(ranks.rank(), ranks.rank());
    EXPECT_EQ(concatenate_over_ranks<std::int64_t>(ranks, mine), (Integers{1, 2, 2}));
  });
}

TEST(ThreadRanks, AnExceptionOnOneEndsAllAndIsRethrown) {
  const auto work = [](Communicator& ranks) {
    if (ranks.rank() == 2) throw InputError("bad row");
    while (true) reduce_over_ranks(ranks, 1, Reduction::sum);
  };
  EXPECT_THROW(run_on_threads(3, work), InputError);
}

TEST(ThreadRanks, ARankThatReturnsEarlyIsAnErrorAndNotAHang) {
  const auto work = [](Communicator& ranks) {
    if (ranks.rank() != 0) reduce_over_ranks(ranks, 1, Reduction::sum);
  };
  EXPECT_THROW(run_on_threads(3, work), std::runtime_error);
}

TEST(ThreadRanks, UnequalLengthsAreAnError) {
  const auto work = [](Communicator& ranks) {
    Integers values(ranks.rank() + 1);
    ranks.allreduce(values, Reduction::sum);
  };
  EXPECT_THROW(run_on_threads(2, work), std::logic_error);
}

TEST(FailTogether, GivesEveryRankTheLowestRanksError) {
  std::atomic<int> told = 0;
  run_on_threads(3, [&](Communicator& ranks) {
    try {
      fail_together(ranks, [&] {
        if (ranks.rank() > 0) throw InputError(std::to_string(ranks.rank()));
      });
    } catch (const InputError& error) {
      told += std::string(error.what()) == "1" ? 1 : 0;
    }
  });
  EXPECT_EQ(told, 3);
}

TEST(ThreadRanks, GroupsAreRunsOfRanksThatCommunicateApart) {
  run_on_threads(6, [](World& world) {
    const auto group = world.split(3);
    EXPECT_EQ(group->rank(), world.rank() % 3);
    EXPECT_EQ(reduce_over_ranks(*group, world.rank(), Reduction::sum), world.rank() < 3 ? 3 : 12);
  });
}

TEST(ThreadRanks, AFailureReachesThoseWhoWaitInAGroupOrForAMessage) {
  const auto work = [](World& world) {
    const auto group = world.split(2);
    if (world.rank() == 3) throw InputError("bad");
    reduce_over_ranks(*group, 1, Reduction::sum);
    while (!world.receive(Box::worker, 0.001)) {
    }
  };
  EXPECT_THROW(run_on_threads(4, work), InputError);
}

}  // namespace
}  // namespace shardboost
