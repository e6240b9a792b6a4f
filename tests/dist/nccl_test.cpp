// Drives NCCL's start, failures and end through a stand-in library, which lies where pip would put it.

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "core/gpu_turns.hpp"
#include "dist/nccl_communicator.hpp"
#include "dist/nccl_stand_in.hpp"
#include "dist/stopwatch.hpp"
#include "dist/thread_communicator.hpp"

namespace shardboost::test {
namespace {

using testing::HasSubstr;
using testing::UnorderedElementsAre;

class HostBuffer final : public WarmUpBuffer {
 public:
  [[nodiscard]] std::span<std::int64_t> words() const override { return words_; }
  [[nodiscard]] void* stream() const override { return &stream_; }
  [[nodiscard]] bool is_idle() const override { return stream_.unfinished == 0; }

 private:
  mutable std::vector<std::int64_t> words_ = std::vector<std::int64_t>(256);
  mutable StandInStream stream_;
};

// One rank, which waits for its stream as the CUDA backend does.
struct NcclRank {
  explicit NcclRank(Group& world, double seconds = 60, const std::string& gpus = "gpu")
      : peers(make_nccl_communicator(
            world, {gpus + std::to_string(world.rank()), std::make_unique<HostBuffer>, seconds}, why_not)) {}

  void wait() {
    for (const Stopwatch clock; stream.unfinished != 0; std::this_thread::yield())
      peers->check(clock.seconds());
    peers->note_idle();
  }

  std::int64_t sum(std::int64_t own) {
    word = own;
    peers->allreduce(&word, 1, Reduction::sum, &stream);
    wait();
    return word;
  }

  std::string why_not;
  std::int64_t word = 0;
  StandInStream stream;
  std::unique_ptr<DeviceCommunicator> peers;
};

class Nccl : public testing::Test {
 protected:
  static void SetUpTestSuite() { look_for_nccl_in({"/no/such/folder", SHARDBOOST_STAND_IN_PACKAGES}); }

  void SetUp() override {
    ASSERT_EQ(nccl_version(), "2.99.1");
    void* library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_NOLOAD);
    stand_in = reinterpret_cast<NcclStandIn* (*)()>(dlsym(library, "nccl_stand_in"))();
    const std::lock_guard lock(stand_in->mutex);
    stand_in->endings.clear();
    stand_in->communicators_overlapped = false;
  }

  void TearDown() override {
    if (stand_in != nullptr) stand_in->fault = NcclFault::none;
  }

  [[nodiscard]] std::vector<std::string> endings(std::size_t count) const {
    for (const Stopwatch clock;; std::this_thread::yield()) {
      const std::lock_guard lock(stand_in->mutex);
      if (stand_in->endings.size() >= count || clock.seconds() > 30) return stand_in->endings;
    }
  }

  void set_fault_together(World& world, NcclFault fault) const {
    world.allgather({});
    stand_in->fault = fault;
    world.allgather({});
  }

  static void expect_all_to_fall_back(const std::string& reason, double seconds = 60) {
    run_on_threads(2, [&](World& world) {
      const NcclRank rank(world, seconds);
      EXPECT_EQ(rank.peers, nullptr);
      EXPECT_THAT(rank.why_not, HasSubstr(reason));
      EXPECT_EQ(reduce_over_ranks(world, 1, Reduction::sum), 2);
    });
  }

  NcclStandIn* stand_in = nullptr;
};

TEST_F(Nccl, IsFoundAmongPipsPackagesAndSumsWithoutChangingTheEnvironment) {
  run_on_threads(3, [](World& world) {
    NcclRank rank(world);
    EXPECT_EQ(rank.sum(world.rank() + 1), 6);
    std::vector<std::int64_t> words = {1, 2, 3};
    rank.peers->reduce_scatter(words.data(), 3, &rank.stream);
    rank.wait();
    EXPECT_EQ(words[world.rank()], 3 * (world.rank() + 1));
  });
  EXPECT_EQ(std::getenv("NCCL_RUNTIME_CONNECT"), nullptr);
}

TEST_F(Nccl, EndsInGoodOrderWithoutAnAbort) {
  run_on_threads(2, [](World& world) { NcclRank(world).sum(1); });
  const std::vector<std::string> calls = endings(4);
  EXPECT_THAT(calls, UnorderedElementsAre("finalize 0", "finalize 1", "destroy 0", "destroy 1"));
  EXPECT_LT(std::ranges::find(calls, "finalize 1"), std::ranges::find(calls, "destroy 1"));
}

TEST_F(Nccl, ThatCannotMakeAnIdIsPassedOverByAllRanks) {
  stand_in->fault = NcclFault::no_id;
  expect_all_to_fall_back("on rank 0, NCCL failed: unhandled system error: no space in /dev/shm");
}

TEST_F(Nccl, ThatFailsToStartOnOneRankIsPassedOverByThoseThatWaitInIt) {
  stand_in->fault = NcclFault::start_fails;
  expect_all_to_fall_back("on rank 1, NCCL failed");
  stand_in->fault = NcclFault::none;
  EXPECT_THAT(endings(1), UnorderedElementsAre("abort 0"));  // once that start returns at last
}

TEST_F(Nccl, ThatFailsToConnectIsAbortedAndPassedOverByAllRanks) {
  stand_in->fault = NcclFault::connecting_fails;
  expect_all_to_fall_back("on rank 1, NCCL failed");
  EXPECT_THAT(endings(2), UnorderedElementsAre("abort 0", "abort 1"));
}

TEST_F(Nccl, ThatNeverStartsIsGivenUp) {
  stand_in->fault = NcclFault::start_hangs;
  expect_all_to_fall_back("NCCL has not started in 0.05 s", 0.05);
  stand_in->fault = NcclFault::none;
  EXPECT_THAT(endings(2), UnorderedElementsAre("abort 0", "abort 1"));
}

TEST_F(Nccl, AbortsASumThatOutlastsTheTimeout) {
  const auto work = [&](World& world) {
    world.set_timeout(0.05);
    NcclRank rank(world);
    stand_in->faulty_rank = -1;
    set_fault_together(world, NcclFault::link_breaks);
    rank.sum(1);
  };
  EXPECT_THROW(run_on_threads(2, work), LostRank);
  stand_in->faulty_rank = 1;
  EXPECT_THAT(endings(2), UnorderedElementsAre("abort 0", "abort 1"));
}

TEST_F(Nccl, EndsEveryRankWithTheErrorOfOnesLink) {
  const auto work = [&](World& world) {
    NcclRank rank(world);
    set_fault_together(world, NcclFault::link_breaks);
    rank.sum(1);
  };
  EXPECT_THAT([&] { run_on_threads(2, work); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("NCCL failed: unhandled system error")));
  EXPECT_THAT(endings(2), UnorderedElementsAre("abort 0", "abort 1"));
}

TEST_F(Nccl, TellsThePeersOfAFailureBeforeAnAbortThatWaitsForThem) {
  run_on_threads(2, [&](World& world) {
    NcclRank rank(world);
    set_fault_together(world, NcclFault::abort_waits);
    if (world.rank() == 0) {
      EXPECT_THROW(rank.sum(1), std::runtime_error);
      EXPECT_EQ(rank.stream.unfinished, 0);  // so memory can be freed
      return;
    }
    rank.peers->abandon("a kernel failed");
    EXPECT_THAT(endings(0), testing::Contains("abort 1"));  // it was not given up
    EXPECT_EQ(endings(2).size(), 2);                        // while this rank has not yet left its world
  });
}

TEST_F(Nccl, CommunicatorsOnTheSameGpusTakeTurnsWithEachOtherAndWithAllocations) {
  constexpr int kSums = 200;
  std::atomic<int> under_way = 0;
  const auto fit = [&] {
    run_on_threads(2, [&](World& world) {
      NcclRank rank(world);
      for (int sum = 0; sum < kSums; ++sum) {
        rank.word = sum;
        rank.peers->allreduce(&rank.word, 1, Reduction::sum, &rank.stream);
        ++under_way;
        std::this_thread::yield();
        --under_way;
        rank.wait();
        EXPECT_EQ(rank.word, 2 * sum);
      }
    });
  };
  {
    const std::jthread first(fit);
    const std::jthread second(fit);
    for (int allocation = 0; allocation < kSums; ++allocation) {
      const BetweenCollectives allocating;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      EXPECT_EQ(under_way, 0);
    }
  }
  EXPECT_FALSE(stand_in->communicators_overlapped);
}

TEST_F(Nccl, CommunicatorsOnOtherGpusDoNotWaitForEachOther) {
  run_on_threads(4, [&](World& world) {
    const std::unique_ptr<Group> pair = world.split(2);
    NcclRank rank(*pair, 60, world.rank() < 2 ? "gpu" : "other");
    if (world.rank() == 0) rank.peers->allreduce(&rank.word, 1, Reduction::sum, &rank.stream);
    world.allgather({});
    if (world.rank() >= 2) rank.sum(1);
    world.allgather({});
    if (world.rank() == 1) rank.peers->allreduce(&rank.word, 1, Reduction::sum, &rank.stream);
    rank.wait();
    EXPECT_EQ(rank.word, world.rank() < 2 ? 0 : 2);
  });
}

}  // namespace
}  // namespace shardboost::test
