#include <algorithm>
#include <array>

#include "core/util/random.hpp"
#include "training/harness.hpp"

// How little ranks send, and that it is enough.
namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(PackedSums);

struct Sent {
  Traffic traffic;
  std::vector<StageTime> stages;
  std::vector<TrialResult> results;

  [[nodiscard]] const Model& model() const { return results.front().models.front(); }
  [[nodiscard]] std::int64_t calls_of(std::string_view stage) const {
    return std::ranges::find(stages, stage, &StageTime::name)->calls;
  }
};

Sent send_for(const TestTable& table, const std::vector<Params>& trials, const Placement& placement) {
  Sent sent;
  with_trainer({&table}, trials, placement, [&](Trainer& trainer, Backend& backend, int rank) {
    backend.profile().enable();
    std::vector<TrialRequest> requests;
    requests.reserve(trials.size());
    for (const Params& params : trials)
      requests.push_back({std::ssize(requests), params, TrialRows::all, true});
    const std::vector<TrialResult> results = trainer.run(requests);
    if (rank == 0) sent = {backend.profile().traffic(), backend.profile().stages(), results};
  });
  return sent;
}

// The fewest bytes that the histograms of a tree without limits would take in 64-bit words.
std::int64_t whole_bytes(const Tree& tree, std::int64_t cells, std::int64_t planes) {
  const auto builds =
      1 + std::ranges::count_if(tree, [&](const TreeNode& node) {
        return !node.is_leaf() && !(tree[node.left].is_leaf() && tree[node.left + 1].is_leaf());
      });
  return builds * cells * planes * 8;
}

TEST(PackedWords, AddUpToTheSumsOfTheirValuesAtAnyWidthsAndRankCounts) {
  constexpr std::size_t kValues = 200;
  for (const std::uint32_t ranks : {2, 3, 4, 5, 64, 257}) {
    const std::uint32_t payload = Packing{.ranks = ranks}.payload_bits();
    const auto width_of = [&](std::size_t i) { return 1 + hash_of(ranks, i) % 63; };
    std::array<std::int64_t, 2 * kValues> summed{};
    std::array<std::uint64_t, kValues> expected{};
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      std::array<std::uint64_t, 2 * kValues> own{};
      BitCursor cursor(0, payload);
      for (std::size_t i = 0; i < kValues; ++i) {
        // The last rank fills every other sum to its last bit.
        const std::uint64_t largest = (std::uint64_t{1} << width_of(i)) - 1;
        const std::uint64_t value = rank + 1 == ranks && i % 2 == 0
                                        ? largest - expected[i]
                                        : hash_of(rank, i) % (largest / ranks + 1);
        cursor.write(own.data(), value, width_of(i));
        expected[i] += value;
      }
      for (std::size_t word = 0; word < own.size(); ++word)
        summed[word] = static_cast<std::int64_t>(summed[word] + own[word]);
    }
    BitCursor cursor(0, payload);
    for (std::size_t i = 0; i < kValues; ++i)
      ASSERT_EQ(cursor.read(summed.data(), width_of(i)), expected[i]) << ranks << " ranks, value " << i;
  }
}

TEST_P(PackedSums, OfLargeNodesTakeUnderHalfOfWholeWords) {
  const TestTable table = make_table({.rows = 8000, .columns = 8, .objective = Objective::binary});
  const Params params{.objective = Objective::binary, .rounds = 1, .max_leaves = 0, .max_depth = 4};
  const Sent sent = send_for(table, {params}, here(2));
  EXPECT_LT(2 * sent.traffic.bytes, whole_bytes(sent.model().trees.front(), 8 * 256, 3));
}

TEST_P(PackedSums, OfADeepTreeTakeUnderATenthOfWholeWords) {
  const TestTable table = make_table({.rows = 1500, .columns = 32});
  const Params params{.rounds = 1, .max_leaves = 0, .max_depth = 40, .min_child_samples = 1, .reg_lambda = 0};
  const Sent sent = send_for(table, {params}, here(2));
  EXPECT_LT(10 * sent.traffic.bytes, whole_bytes(sent.model().trees.front(), 32 * 256, 2));
  EXPECT_EQ(sent.model(), train(table, params, {}));
}

TEST_P(PackedSums, SkipEmptyCellsOfAnyKindOfColumnAndGiveTheSameBits) {
  TestTable table = make_table({.rows = 400, .columns = 70, .missing = 0.1, .weighted = true});
  const TestTable levels = make_table({.rows = 400, .columns = 20, .weighted = true, .levels = {3000, 7}});
  const Params params{.rounds = 2, .max_leaves = 24, .min_child_samples = 1, .colsample_bytree = 0.8};
  for (const Exchange exchange : {Exchange::allreduce, Exchange::scatter}) {
    expect_same_everywhere({&table}, {params},
                           {{.device = GetParam(), .ranks = 2, .exchange = exchange},
                            {.device = GetParam(), .ranks = 5, .exchange = exchange}});
  }
  expect_same_everywhere({&levels}, {params}, {here(3)});
}

TEST_P(PackedSums, HoldOutliersAndExtremeWeights) {
  TestTable table = make_table({.rows = 3000, .columns = 3, .weighted = true, .distinct = 3});
  table.labels[5] = 1e15;
  table.labels[2900] = -1e15;
  table.weights[1500] = 1e9;
  expect_same_everywhere({&table}, {{.rounds = 3, .max_leaves = 8, .min_child_samples = 1}},
                         {here(2), here(4)});
}

TEST_P(PackedSums, OfLargeStepsTravelInTwoLanesAndGiveTheSameBits) {
  const TestTable table = make_table({.rows = 1500, .columns = 256, .weighted = true});
  std::vector<Params> trials(9, {.rounds = 2, .max_leaves = 0, .max_depth = 2});
  trials[1].colsample_bytree = trials[7].colsample_bytree = 0.8;
  trials[8].max_depth = 3;
  const std::vector<TrialResult> alone = run_trials({&table}, trials, {});
  for (const Exchange exchange : {Exchange::allreduce, Exchange::scatter}) {
    const Sent sent = send_for(table, trials, {.device = GetParam(), .ranks = 2, .exchange = exchange});
    EXPECT_EQ(sent.calls_of("histograms"), 3 + (2 + 3));  // the first wave shows how much there is to send
    for (std::size_t i = 0; i < trials.size(); ++i) EXPECT_TRUE(same_results(sent.results[i], alone[i]));
  }
}

}  // namespace
}  // namespace shardboost::test
