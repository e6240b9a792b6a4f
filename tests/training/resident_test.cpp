#include <array>
#include <cmath>
#include <random>

#include "training/harness.hpp"

// A GPU grows trees step by step or in its resident kernel, and both give the CPU's bits.
namespace shardboost::test {
namespace {

using EitherGrowth = OnEachDevice;
INSTANTIATE_TEST_SUITE_P(Gpu, EitherGrowth, testing::Values(Device::gpu));

const Placement kResident{.device = Device::gpu, .growth = Growth::resident};
const Placement kStepwise{.device = Device::gpu, .growth = Growth::stepwise};
const Placement kInTiles{.device = Device::gpu, .growth = Growth::stepwise, .prefers_tiles = true};
const std::vector<Placement> kEveryGrowth{kResident, kStepwise, kInTiles};

class Draw {
 public:
  explicit Draw(std::uint64_t seed) : bits_(seed) {}

  template <class T>
  T operator()(std::initializer_list<T> choices) {
    return choices.begin()[bits_() % choices.size()];
  }

 private:
  std::mt19937_64 bits_;
};

Params draw_params(Draw& draw, Objective objective) {
  Params params;
  params.objective = objective;
  params.rounds = 2;
  params.learning_rate = 0.5;
  params.max_leaves = draw({0, 0, 2, 7, 40, 300});
  params.max_depth = params.max_leaves == 0 ? draw({1, 4, 9}) : draw({0, 0, 6});
  params.min_child_samples = draw({1, 1, 20});
  params.reg_lambda = draw({0.0, 1.0});
  params.reg_alpha = draw({0.0, 0.0, 0.5});
  params.max_delta_step = draw({0.0, 0.0, 0.0, 0.3});
  params.subsample = draw({1.0, 0.7});
  params.colsample_bytree = draw({1.0, 0.8, 0.3});
  params.colsample_bynode = draw({1.0, 1.0, 0.6});
  params.max_cat_threshold = draw({3, 16, 100});
  params.max_cat_to_onehot = draw({4, 4, 400});
  params.min_data_per_group = draw({1, 30});
  params.min_data_per_level = draw({0, 5});
  return params;
}

TEST_P(EitherGrowth, OnDrawnTablesAndParameters) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const Objective objective =
        draw({Objective::l2, Objective::l1, Objective::binary, Objective::multiclass});
    TestTable table = make_table({.rows = draw({50U, 900U, 6000U, 30000U}),
                                  .columns = draw({3U, 9U, 30U}),
                                  .objective = objective,
                                  .missing = draw({0.0, 0.1}),
                                  .weighted = draw({false, false, true}),
                                  .distinct = draw({0, 0, 2, 40}),
                                  .seed = seed,
                                  .levels = draw({std::vector<std::size_t>{},
                                                  {},
                                                  {3, 40, 127},
                                                  {128, 3000},
                                                  {2, 5, 6, 7, 8, 9, 10, 20, 30, 200, 600}})});
    // Outliers that a tile has room for, and ones that it has not.
    const double outlier = draw({1.0, 100.0, 1e9});
    for (std::size_t row = 0; objective == Objective::l2 && row < table.rows(); row += 1500)
      table.labels[row] *= outlier;
    std::vector<Params> trials{draw_params(draw, objective)};
    Problem problem{&table, &table};
    if (draw({false, true})) {
      problem = {&table, nullptr, FoldSpec{.count = 2}};
      trials.push_back(draw_params(draw, objective));
    }
    expect_same_everywhere(problem, trials, kEveryGrowth);
  }
}

// Each tree is left one worker, or few, so a piece takes several passes.
TEST_P(EitherGrowth, ForHundredsOfTreesAtOnce) {
  const TestTable table = make_table({.rows = 20000, .columns = 3, .missing = 0.05, .levels = {12, 700}});
  Draw draw(1);
  std::vector<Params> trials(130);
  for (Params& params : trials) {
    params = draw_params(draw, Objective::l2);
    params.rounds = 1;
  }
  expect_same_everywhere({&table, nullptr, FoldSpec{.count = 3}}, trials, kEveryGrowth);
}

// Its blocks lie side by side, and many workers share each build and its two searches.
TEST_P(EitherGrowth, OnATableThatTheCacheDoesNotHold) {
  for (const std::size_t columns : {20, 100}) {
    const TestTable table = make_table({.rows = 26'000'000 / columns,
                                        .columns = columns,
                                        .objective = Objective::binary,
                                        .missing = 0.05,
                                        .levels = {5, 40, 900}});
    Params all{.objective = Objective::binary, .rounds = 2, .max_leaves = 50};
    Params sampled = all;
    sampled.colsample_bytree = 0.3;
    expect_same_everywhere({&table}, {all, sampled}, kEveryGrowth);
  }
}

// One launch finds them, unless the placement asks for steps. With 300 bins it follows steps all the same.
TEST_P(EitherGrowth, WithMediansAmongTiedAndDistinctLabels) {
  for (const bool tied : {false, true}) {
    TestTable table = make_table({.rows = 5000, .columns = 4, .weighted = tied});
    for (double& label : table.labels) label = tied ? std::round(label) : label;
    std::vector<Params> trials;
    for (const Objective objective : {Objective::l1, Objective::quantile, Objective::l2, Objective::mape}) {
      Params params{.objective = objective, .rounds = 2, .max_leaves = objective == Objective::l1 ? 2 : 60};
      params.max_bin = tied ? 300 : 255;
      params.min_child_samples = 1;
      params.subsample = objective == Objective::mape ? 0.6 : 1;
      trials.push_back(params);
    }
    expect_same_everywhere({&table, nullptr, FoldSpec{.count = 2}}, trials, kEveryGrowth);
  }
}

// Few launches, so that it can run under compute-sanitizer's racecheck.
TEST_P(EitherGrowth, InEveryVariantOfTheResidentKernel) {
  for (const Objective objective : {Objective::l2, Objective::l1, Objective::binary}) {
    for (const std::vector<std::size_t>& levels : {std::vector<std::size_t>{}, {3, 40, 600}}) {
      const TestTable table = make_table(
          {.rows = 12000, .columns = 17, .objective = objective, .missing = 0.1, .levels = levels});
      Params params;
      params.objective = objective;
      params.rounds = 1;
      params.max_leaves = 6;
      params.min_data_per_level = 1;
      params.colsample_bytree = objective == Objective::l2 ? 0.4 : 1;
      expect_same_everywhere({&table}, {params}, {kResident});
    }
  }
}

// Small too, for racecheck. Blocks share the large nodes, and the outliers' sums outgrow a tile.
TEST_P(EitherGrowth, InEveryVariantOfTheSearchInTiles) {
  for (const Objective objective : {Objective::l2, Objective::binary}) {
    TestTable table = make_table({.rows = 4000, .columns = 40, .objective = objective, .missing = 0.1});
    if (objective == Objective::l2) table.labels[7] *= 1e6;
    Params params{.objective = objective, .rounds = 1, .max_leaves = 0};
    params.max_depth = 3;
    params.reg_alpha = objective == Objective::l2 ? 0 : 0.5;
    expect_same_everywhere({&table}, {params}, {kInTiles});
  }
}

// Each block searches one histogram after another, without being asked to prefer its tile.
TEST_P(EitherGrowth, WithThousandsOfHistogramsInAStep) {
  const TestTable table = make_table({.rows = 6000, .columns = 330, .missing = 0.1, .levels = {5}});
  Params params{.rounds = 2, .max_leaves = 0};
  params.max_depth = 7;
  Params sampled = params;
  sampled.subsample = 0.7;
  sampled.colsample_bynode = 0.5;
  sampled.min_child_samples = 1;
  expect_same_everywhere({&table, nullptr, FoldSpec{.count = 4}}, {params, sampled}, {kStepwise});
}

}  // namespace
}  // namespace shardboost::test
