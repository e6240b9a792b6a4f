#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <set>

#include "shardboost/error.hpp"
#include "training/harness.hpp"

namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(Constraint);

struct RandomCase {
  TestTable table;
  Params params;
};

RandomCase random_case(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto one_of = [&](auto... choices) { return std::array{choices...}[random() % sizeof...(choices)]; };
  const Objective objective =
      one_of(Objective::l2, Objective::binary, Objective::poisson, Objective::multiclass);
  const Params params{.objective = objective,
                      .rounds = 3,
                      .learning_rate = 0.5,
                      .max_leaves = one_of(0, 24),
                      .max_depth = 6,
                      .max_bin = one_of(15, 300),
                      .min_child_samples = one_of(1, 8),
                      .reg_lambda = one_of(0.0, 3.0),
                      .reg_alpha = one_of(0.0, 0.4),
                      .subsample = one_of(1.0, 0.7)};
  return {make_table({.rows = 400,
                      .columns = 4,
                      .objective = objective,
                      .missing = one_of(0.0, 0.2),
                      .weighted = one_of(false, true),
                      .noise = 1,
                      .seed = seed,
                      .levels = std::vector<std::size_t>(one_of(0, 1), 9)}),
          params};
}

// The margins of the first rows never move against `direction` as `feature` rises past each of its
// thresholds.
bool is_monotone(const Model& model, const TestTable& table, std::uint32_t feature, double direction) {
  std::set<double> values{1e9};
  for (const Tree& tree : model.trees) {
    for (const TreeNode& node : tree) {
      if (!node.is_leaf() && node.feature == feature) values.insert(node.value);
    }
  }
  TestTable probe = table;
  probe.labels.resize(100);
  std::vector<double> last;
  for (const double value : values) {
    for (std::size_t row = 0; row < probe.rows(); ++row) probe.at(row, feature) = value;
    const std::vector<double> margins = predict_margins(model, probe.features());
    for (std::size_t i = 0; i < last.size(); ++i) {
      if (direction * (margins[i] - last[i]) < 0) return false;
    }
    last = margins;
  }
  return true;
}

std::vector<std::set<std::uint32_t>> features_on_paths(const Model& model) {
  std::vector<std::set<std::uint32_t>> paths;
  for (const Tree& tree : model.trees) {
    std::vector<std::set<std::uint32_t>> above(tree.size());
    for (std::size_t i = 0; i < tree.size(); ++i) {
      if (tree[i].is_leaf()) continue;
      above[i].insert(std::uint32_t{tree[i].feature});
      paths.push_back(above[tree[i].left] = above[tree[i].left + 1] = above[i]);
    }
  }
  return paths;
}

TEST_P(Constraint, MonotoneHoldsOnRandomTables) {
  int broken_without = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    auto [table, params] = random_case(seed);
    broken_without += is_monotone(train(table, params, {}), table, 0, 1) ? 0 : 1;
    params.monotone_constraints = {{"0", 1}, {"1", -1}, {"3", seed % 2 == 0 ? 1.0 : -1.0}};
    params.max_delta_step = seed % 3 == 0 ? 0.6 : 0;
    const Model model = train(table, params, here());
    EXPECT_GT(leaves_in(model.trees[0]), 4);
    for (const auto& [name, direction] : params.monotone_constraints)
      EXPECT_TRUE(is_monotone(model, table, std::stoi(name), direction)) << name;
  }
  EXPECT_GE(broken_without, 10);
}

TEST_P(Constraint, MonotoneCostsLittleWhereItIsTrue) {
  const TestTable table = make_table({.rows = 2000, .columns = 4});
  const TestTable other = make_table({.rows = 2000, .columns = 4, .seed = 2});
  Params params{.rounds = 30, .learning_rate = 0.4};
  const double free = rmse(train(table, params, here()), other);
  params.monotone_constraints = {{"", 1}, {"", 0}, {"", 0}, {"", 1}};
  EXPECT_LT(rmse(train(table, params, here()), other), 1.15 * free);
}

TEST_P(Constraint, InteractionsHoldOnRandomTables) {
  const std::vector<std::set<std::uint32_t>> allowed{{0, 1}, {1, 2}, {3}, {4}};
  std::set<std::set<std::uint32_t>> seen;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    auto [table, params] = random_case(seed);
    params.interaction_constraints.assign(seed % 2 * 70, {"0"});  // so that the rest are in a second word
    params.interaction_constraints.insert(params.interaction_constraints.end(), {{"0", "1"}, {"1", "2"}});
    for (const std::set<std::uint32_t>& path : features_on_paths(train(table, params, here()))) {
      EXPECT_TRUE(std::ranges::any_of(allowed, [&](const auto& set) {
        return std::ranges::includes(set, path);
      })) << seed;
      seen.insert(path);
    }
  }
  EXPECT_TRUE(seen.contains({0, 1}));
}

TEST_P(Constraint, MaxDeltaStepCapsEveryLeaf) {
  const TestTable table = make_table({});
  for (const Objective objective : {Objective::l2, Objective::l1}) {
    const Model model = train(
        table, {.objective = objective, .rounds = 1, .learning_rate = 0.5, .max_delta_step = 0.25}, here());
    double largest = 0;
    for (const TreeNode& node : model.trees[0])
      largest = std::max(largest, node.is_leaf() ? std::abs(node.value) : 0);
    EXPECT_EQ(largest, 0.125);
  }
}

TEST_P(Constraint, GivesTheSameBitsEverywhereAndLeavesOtherTrialsAlone) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const auto [table, free] = random_case(seed);
    Params held = free;
    held.monotone_constraints = {{"0", 1}, {"2", -1}};
    held.interaction_constraints = {{"0", "1", "2"}, {"0", "3"}};
    held.max_delta_step = 2;
    expect_same_everywhere({&table}, {held, free}, {{.device = GetParam(), .threads = 2}, here(2)});
    EXPECT_TRUE(same_results(run_trials({&table}, {held, free}, here())[1], run_trial({&table}, free, {})));
  }
}

TEST_P(Constraint, ThatDoesNotFitTheTableIsRefused) {
  const TestTable table = make_table({.columns = 2, .levels = {5}});
  EXPECT_THROW(train(table, {.monotone_constraints = {{"", 1}}}, here()), InputError);
  EXPECT_THROW(train(table, {.monotone_constraints = {{"price", 1}}}, here()), InputError);
  EXPECT_THROW(train(table, {.monotone_constraints = {{"2", 1}}}, here()), InputError);
  EXPECT_THROW(train(table, {.interaction_constraints = {{"0", "3"}}}, here()), InputError);
}

TEST_P(Constraint, HoldsInAJobThatTakesOverTheMemoryOfOneWithNone) {
  const TestTable table = make_table({.objective = Objective::binary});
  const Params brief{.objective = Objective::binary, .rounds = 1};
  const Params longer{.objective = Objective::binary, .rounds = 5};
  TrialRequest ruled{2, brief, TrialRows::all, true};
  ruled.params.scale_pos_weight = 3;
  ruled.params.monotone_constraints = {{"0", 1}};
  ruled.params.interaction_constraints = {{"0", "1"}};
  ruled.features = {0, 1, 2};
  with_trainer({&table}, {brief, ruled.params}, here(), [&](Trainer& trainer, Backend&, int) {
    const TrialResult alone = trainer.run({ruled}).front();
    ASSERT_EQ(trainer.plan().trials_at_once, 2);
    EXPECT_TRUE(same_results(
        trainer.run({{0, longer, TrialRows::all}, {1, brief, TrialRows::all}, ruled}).back(), alone));
  });
}

}  // namespace
}  // namespace shardboost::test
