#include <gtest/gtest.h>

#include <functional>
#include <stdexcept>

#include "dist/failure_detector.hpp"
#include "dist/thread_communicator.hpp"
#include "run/devices.hpp"

namespace shardboost {
namespace {

constexpr double kTimeout = 10;

// Rank 0's detector of four ranks, after each has sent what `beat_of` gives, or nothing, every second.
FailureDetector detector_after(int seconds,
                               const std::function<std::optional<Heartbeat>(int rank, double now)>& beat_of) {
  FailureDetector detector(0, {"a", "a", "b", "b"});
  for (int now = 1; now <= seconds; ++now) {
    detector.pass_time(1);
    for (int rank = 0; rank < 4; ++rank) {
      if (const auto beat = beat_of(rank, now)) detector.hear(*beat);
    }
  }
  return detector;
}

TEST(FailureDetector, NamesEveryRankOfALostHostOnceTheTimeoutHasPassed) {
  const auto beats = [](int rank, double now) {
    return rank < 2 || (rank == 3 && now == 1) ? std::optional(Heartbeat{rank, now, 0, 4}) : std::nullopt;
  };
  EXPECT_EQ(detector_after(10, beats).verdict(kTimeout), std::nullopt);
  EXPECT_EQ(detector_after(11, beats).verdict(kTimeout),
            "rank 2 on b and rank 3 on b were silent for 10 s (--timeout): dead, stopped or cut off");
}

TEST(FailureDetector, WaitsForABusyRankForAnyTimeAndSaysWhich) {
  const FailureDetector detector = detector_after(1000, [](int rank, double now) {
    return Heartbeat{rank, rank == 2 ? 0 : now, 0, 4};
  });
  EXPECT_EQ(detector.verdict(kTimeout), std::nullopt);
  EXPECT_EQ(detector.stragglers(kTimeout), "rank 0 has waited 1000 s for rank 2 on b, alive but slow");
}

TEST(FailureDetector, EndsAGroupWhoseRanksAllWaitForEachOtherWhileAnotherWorks) {
  const FailureDetector detector = detector_after(11, [](int rank, double now) {
    return Heartbeat{rank, rank < 2 ? 0 : now, 2, 2};
  });
  EXPECT_TRUE(detector.verdict(kTimeout).value().starts_with("rank 2 on b and rank 3 on b are alive, but"));
}

TEST(FailureDetector, DoesNotCountTheTimeForWhichTheWholeJobWasSuspended) {
  const FailureDetector detector = detector_after(3, [](int rank, double now) {
    return Heartbeat{rank, 3600 + now, 0, 4};
  });
  EXPECT_EQ(detector.verdict(kTimeout), std::nullopt);
}

TEST(FailureDetector, BlamesASilentRankSoonAfterALinkHasFailed) {
  const FailureDetector detector = detector_after(2, [](int rank, double /*now*/) {
    return rank == 1 ? std::nullopt : std::optional(Heartbeat{.rank = rank, .link_failed = rank == 3});
  });
  EXPECT_TRUE(detector.verdict(kTimeout).value().starts_with("rank 1 on a was silent"));
}

TEST(FailureDetector, OfAnotherRankWatchesOnlyRankZero) {
  FailureDetector detector(2, {"a", "a", "b"});
  detector.pass_time(11);
  EXPECT_TRUE(detector.verdict(kTimeout).value().starts_with("rank 0 on a was silent"));
  detector.hear({});
  EXPECT_EQ(detector.verdict(kTimeout), std::nullopt);
}

TEST(ThreadGroup, ScatterLeavesEachItsOwnPartSummed) {
  run_on_threads(3, [](World& world) {
    std::vector<std::int64_t> values = {1, 2, 3, 4, 5, 6};
    for (std::int64_t& value : values) value *= world.rank() + 1;
    world.reduce_scatter(values);
    for (const int i : {2 * world.rank(), 2 * world.rank() + 1}) EXPECT_EQ(values[i], 6 * (i + 1));
  });
}

TEST(ThreadGroup, AWaitOnAnotherLinkEndsWithTheFailureOfAPeer) {
  const auto work = [](World& world) {
    const std::unique_ptr<Group> group = world.split(2);
    if (world.rank() == 1) throw std::domain_error("the GPU failed");
    for (;;) group->check_on_peers(2);
  };
  EXPECT_THROW(run_on_threads(2, work), std::domain_error);
}

TEST(ThreadGroup, AWaitOnAnotherLinkEndsAtTheTimeout) {
  const std::unique_ptr<World> world = make_lone_world();
  world->set_timeout(kTimeout);
  EXPECT_NO_THROW(world->check_on_peers(kTimeout - 1));
  EXPECT_THROW(world->check_on_peers(kTimeout + 1), LostRank);
}

std::string uuids_taken(const std::vector<GpuOffer>& offers) {
  const std::vector<std::size_t> taken = divide_gpus(offers);
  std::string uuids;
  for (std::size_t rank = 0; rank < offers.size(); ++rank) uuids += offers[rank].at(taken[rank]);
  return uuids;
}

TEST(GpuDivision, HostsMayHaveDifferentCounts) {
  EXPECT_EQ(uuids_taken({{"A", "B", "C"}, {"D"}, {"A", "B", "C"}, {"A", "B", "C"}}), "ADBC");
}

TEST(GpuDivision, GoesByUuidWhereRanksSeeDifferentGpusOrAnotherOrder) {
  EXPECT_EQ(uuids_taken({{"A", "B"}, {"B", "A"}}), "AB");
  EXPECT_EQ(uuids_taken({{"A", "B"}, {"C", "D"}, {"A", "B"}, {"C", "D"}}), "ACBD");
  EXPECT_EQ(uuids_taken({{"A", "B"}, {"A"}}), "BA");
}

TEST(GpuDivision, SharesEvenlyOrAsListed) {
  EXPECT_EQ(uuids_taken(std::vector<GpuOffer>(5, {"A", "B"})), "ABABA");
  EXPECT_EQ(uuids_taken(std::vector<GpuOffer>(3, {"A", "B", "B"})), "ABB");
}

TEST(GpuDivision, IsolationIsFoundOnlyWithinAHost) {
  EXPECT_EQ(find_hidden_gpu({{"a", "A", {"A", "B"}}, {"a", "B", {"A", "B"}}, {"b", "C", {"C"}}}),
            std::nullopt);
  EXPECT_EQ(find_hidden_gpu({{"a", "A", {"A", "B"}}, {"a", "B", {"B"}}}), std::pair(1, 0));
}

}  // namespace
}  // namespace shardboost
