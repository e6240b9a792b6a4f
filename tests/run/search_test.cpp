#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <set>

#include "core/data/folds.hpp"
#include "core/util/random.hpp"
#include "cpu/backend.hpp"
#include "dist/thread_communicator.hpp"
#include "run/options.hpp"
#include "run/search.hpp"
#include "run/store/encoding.hpp"
#include "run/store/sweep_folder.hpp"

namespace shardboost {
namespace {

using Values = std::vector<ParamValue>;

constexpr std::size_t kRows = 300;

// A rank with a small table of its own, and so a group of one.
class Bench {
 public:
  Bench() {
    for (std::size_t i = 0; i < 2 * kRows; ++i) features_.push_back(unit_interval(hash_of(1, i)));
    for (std::size_t row = 0; row < kRows; ++row)
      labels_.push_back(features_[2 * row] * features_[2 * row + 1]);
    Schema schema;
    schema.features = {"a", "b"};
    data_.emplace(
        rank_, schema,
        LabeledRows{MatrixView::row_major(features_.data(), kRows, 2), MatrixView::column(labels_), {}});
  }

  Trainer make_trainer(Demand demand, std::int64_t trials_at_once) {
    demand.trials = trials_at_once;
    return {*backend_, *data_, make_folds(*data_, {.count = 3}), demand};
  }

  Communicator& group() { return rank_; }

 private:
  std::vector<double> features_;
  std::vector<double> labels_;
  LoneCommunicator rank_;
  std::optional<Dataset> data_;
  std::unique_ptr<Backend> backend_ = make_cpu_backend(rank_, 1);
};

History search(const Space& space, const SearchSpec& spec, int groups, std::int64_t trials_at_once,
               const History& earlier = {}, const SearchEvents& events = {}) {
  History history;
  run_on_threads(groups, [&](World& world) {
    Bench bench;
    Trainer trainer = bench.make_trainer(space.demand(), trials_at_once);
    Observer observer;
    SearchOutcome outcome =
        run_search({world, bench.group(), trainer, observer}, Strategy(space, spec), earlier, events);
    if (world.rank() == 0) history = std::move(outcome.history);
  });
  return history;
}

Space wide_space() {
  return {{},
          {{"max_bin", Values{7, 63, 300}},
           {"rounds", Interval{.low = 1, .high = 9}},
           {"max_leaves", Interval{.low = 2, .high = 12}}}};
}

TEST(Search, EachTrialScoresAsItDoesAlone) {
  const Space space = wide_space();
  const History history = search(space, {.trials = 80}, 2, 40);

  ASSERT_EQ(history.count(TrialState::complete), 80);
  Bench bench;
  for (const auto& [number, trial] : history.trials()) {
    const Params params = space.params_at(trial.point);
    Demand demand;
    demand.include(params);
    EXPECT_EQ(bench.make_trainer(demand, 1).run({{.params = params}})[0].scores[0].folds,
              trial.scores[0].folds)
        << number;
    EXPECT_LE(history.best()->scores[0].mean, trial.scores[0].mean);
  }
}

TEST(Search, AnAdaptiveOneIsTheSameOnAnyPoolAndFromAnyFinishedTrials) {
  const Space space = wide_space();
  for (const PrunerKind kind : {PrunerKind::median, PrunerKind::asha}) {
    const SearchSpec spec{.sampler = SamplerKind::tpe, .trials = 40, .pruner = {kind, 2}, .lookahead = 5};
    const History alone = search(space, spec, 1, 1);
    EXPECT_GT(alone.count(TrialState::pruned), 0);
    EXPECT_EQ(trials_csv(space, search(space, spec, 3, 2)), trials_csv(space, alone));

    History some;
    for (const auto& [number, trial] : alone.trials()) {
      if (hash_of(2, number) % 2 == 0) some.add(decode_record(encode(trial, space), 3).value());
    }
    EXPECT_EQ(trials_csv(space, search(space, spec, 2, 4, some)), trials_csv(space, alone));
  }
}

TEST(Search, TriesNoPointTwiceAndEndsWhenItsSpaceIsUsedUp) {
  const Space space(
      {}, {{"rounds", Interval{.low = 1, .high = 7, .log = true}}, {"max_leaves", Values{2, 3, 4, 3.0}}});
  for (const SamplerKind sampler : {SamplerKind::random, SamplerKind::tpe}) {
    const SearchSpec spec{.sampler = sampler, .trials = 50, .lookahead = 3};
    const History alone = search(space, spec, 1, 1);
    PointSet points;
    History some;
    for (const auto& [number, trial] : alone.trials()) {
      EXPECT_TRUE(points.insert(trial.point)) << number;
      if (number % 3 == 1) some.add(trial);
    }
    EXPECT_EQ(alone.trials().size(), 21);
    EXPECT_EQ(trials_csv(space, search(space, spec, 2, 3, some)), trials_csv(space, alone));
  }
}

TEST(Search, KeepsTheRepeatsOfAnEarlierVersionAndThenTriesWhatIsLeft) {
  const Space space({}, {{"rounds", Values{1, 2, 3}}});
  History earlier;
  for (std::int64_t number = 0; number < 4; ++number)
    earlier.add(
        {.number = number, .point = {1}, .state = TrialState::complete, .scores = {{Metric::rmse, {9}, 9}}});
  const History history = search(space, {.trials = 50}, 1, 2, earlier);
  ASSERT_EQ(history.trials().size(), 6);
  EXPECT_EQ(history.trials().at(4).rounds_run * history.trials().at(5).rounds_run, 2 * 3);
}

TEST(Search, GoesOnAfterAFailedTrial) {
  const Space space({{"rounds", 400}, {"max_leaves", 2}},
                    {{"learning_rate", Values{1000, 0.1}}, {"metric", Values{"cox", "rmse"}}});
  const History history = search(space, {.sampler = SamplerKind::grid}, 1, 4);

  EXPECT_EQ(history.count(TrialState::failed), 3);
  EXPECT_NE(history.trials().at(0).failure.find("does not apply"), std::string::npos);
  EXPECT_NE(history.trials().at(1).failure.find("diverged"), std::string::npos);
  EXPECT_EQ(history.best()->number, 3);
  EXPECT_TRUE(trials_csv(space, history)
                  .starts_with("trial,state,score,score_std,best_round,learning_rate,metric\n"
                               "0,failed,,,,1000,cox\n1,failed,,,,1000,rmse\n"));
}

TEST(Search, AFailureToRecordEndsEveryGroup) {
  const SearchEvents full_disk{.after_trials = [](auto, const History&) { throw std::range_error("full"); }};
  EXPECT_THROW(search(wide_space(), {.trials = 1'000'000}, 3, 1, {}, full_disk), std::range_error);
}

TrialRecord with_rungs(std::int64_t number, TrialState state, const std::vector<double>& scores) {
  return {
      .number = number, .state = state, .scores = {{Metric::rmse, {}, scores.back()}}, .rung_scores = scores};
}

TEST(Strategy, WaitsForAndSeesExactlyTheTrialsUpToItsLookahead) {
  const Space space = wide_space();
  const Strategy strategy(space, {.pruner = {PrunerKind::asha, 1, 2}, .lookahead = 3});
  History history;
  for (const int number : {0, 1, 3}) history.add(with_rungs(number, TrialState::complete, {9.0 - number}));
  EXPECT_TRUE(strategy.can_decide(4, history));
  EXPECT_FALSE(strategy.can_decide(5, history));
  history.add(with_rungs(2, TrialState::complete, {1}));
  EXPECT_EQ(strategy.decide(4, history).limits, std::vector{8.0});
  EXPECT_TRUE(Strategy(space, {.lookahead = 1}).can_decide(40, history));
}

TEST(Pruner, TheMedianIsOfCompleteTrialsAndAshaKeepsTheBestThirdOfAll) {
  History history;
  for (int i = 0; i < 4; ++i) history.add(with_rungs(i, TrialState::complete, {10.0 + i, 1.0 + i}));
  history.add(with_rungs(4, TrialState::complete, {0.5}));  // it ended before the second rung
  history.add(with_rungs(5, TrialState::pruned, {99}));
  const Pruner median{PrunerKind::median};
  const Pruner asha{PrunerKind::asha};
  EXPECT_EQ(median.limits(history, 6, Metric::rmse), (std::vector{11.0, 2.0}));
  EXPECT_TRUE(std::isnan(median.limits(history, 4, Metric::rmse).at(0)));
  EXPECT_EQ(asha.limits(history, 6, Metric::rmse), (std::vector{10.0, 1.0}));
  EXPECT_EQ(asha.limits(history, 6, Metric::auc), (std::vector{13.0, 3.0}));
  EXPECT_EQ(asha.round_of(2), 90);
  EXPECT_EQ(median.round_of(2), 17);
}

TEST(History, TheEarliestOfEqualScoresIsBestWhateverFinishesFirst) {
  History history;
  for (const auto& [number, auc] : {std::pair{2, 0.9}, {0, 0.7}, {1, 0.9}, {3, 0.9}}) {
    history.add({.number = number, .state = TrialState::complete, .scores = {{Metric::auc, {}, auc}}});
  }
  EXPECT_EQ(history.best()->number, 1);
}

TEST(History, ComparesTrialsOverTheSameFoldsInAnyOrder) {
  const auto best_among = [](const std::vector<std::vector<double>>& folds) {
    std::vector<std::int64_t> order(folds.size());
    std::iota(order.begin(), order.end(), 0);
    std::set<std::int64_t> winners;
    do {
      History history;
      for (const std::int64_t number : order)
        history.add({.number = number,
                     .state = TrialState::complete,
                     .scores = {summarize(Metric::rmse, folds[number])}});
      winners.insert(history.best()->number);
    } while (std::ranges::next_permutation(order).found);
    return winners;
  };
  using Winners = std::set<std::int64_t>;
  EXPECT_EQ(best_among({{NAN, 1, 1}, {9, 2, 2}, {9, 3, 3}}), Winners{1});
  EXPECT_EQ(best_among({{NAN, 2, 2}, {NAN, 1, 1}}), Winners{1});
  EXPECT_EQ(best_among({{NAN, 1, 3}, {9, NAN, 2}, {NAN, 0, 4}}), Winners{1});
}

TEST(TomlTable, KeepsTextAsText) {
  const Settings settings = {
      {"label", "a\"\\\n"}, {"ignore", std::vector<std::string>{"b", "c"}}, {"eta", 0.1}};
  EXPECT_EQ(toml_table("data", settings),
            "\n[data]\neta = 0.1\nignore = [ \"b\", \"c\" ]\nlabel = \"a\\\"\\\\\\n\"\n");
}

}  // namespace
}  // namespace shardboost
