#include "search/search.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/folds.hpp"
#include "core/random.hpp"
#include "cpu/backend.hpp"
#include "search/outputs.hpp"

namespace shardboost {
namespace {

using Values = std::vector<ParamValue>;

constexpr std::size_t kRows = 300;

class SearchTest : public testing::Test {
 protected:
  SearchTest() {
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

 private:
  std::vector<double> features_;
  std::vector<double> labels_;
  LoneCommunicator rank_;
  std::optional<Dataset> data_;
  std::unique_ptr<Backend> backend_ = make_cpu_backend(rank_, 1);
};

TEST_F(SearchTest, EachTrialScoresAsItDoesAlone) {
  const Space space({}, {{"max_bin", Values{7, 63, 300}},
                         {"rounds", Interval{.low = 1, .high = 9}},
                         {"max_leaves", Interval{.low = 2, .high = 12}}});
  Trainer trainer = make_trainer(space.demand(), 80);
  const History history = run_search(trainer, space, RandomSampler(space, 0), 80);

  ASSERT_EQ(history.count(TrialState::complete), 80);
  for (const auto& [number, trial] : history.trials()) {
    const Params params = space.params_at(trial.point);
    Demand demand;
    demand.include(params);
    EXPECT_EQ(make_trainer(demand, 1).run({{.params = params}})[0].scores[0].folds, trial.scores[0].folds)
        << number;
    EXPECT_LE(history.best()->scores[0].mean, trial.scores[0].mean);
  }
}

TEST_F(SearchTest, KeepsTheTrainerFullAndReportsSteadyProgress) {
  const Space space({}, {{"seed", Interval{.low = 1, .high = 50}}, {"rounds", Values{2, 7}}});
  Trainer trainer = make_trainer(space.demand(), 3);
  const auto room = static_cast<std::size_t>(trainer.plan().trials_at_once);
  std::size_t finished = 0;
  std::vector<double> shares;
  run_search(trainer, space, GridSampler(space), 100,
             {.after_round =
                  [&](double share) {
                    EXPECT_EQ(trainer.running().size(), std::min(room, 100 - finished));
                    shares.push_back(share);
                  },
              .after_trial = [&](const TrialRecord&, const History&) { ++finished; }});
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_EQ(shares.back(), 1);
}

TEST_F(SearchTest, GoesOnAfterAFailedTrial) {
  const Space space({{"rounds", 400}, {"max_leaves", 2}},
                    {{"learning_rate", Values{1000, 0.1}}, {"metric", Values{"auc", "rmse"}}});
  Trainer trainer = make_trainer(space.demand(), 4);
  const History history = run_search(trainer, space, GridSampler(space), 4);

  EXPECT_EQ(history.count(TrialState::failed), 3);
  EXPECT_NE(history.trials().at(0).failure.find("does not apply"), std::string::npos);
  EXPECT_NE(history.trials().at(1).failure.find("diverged"), std::string::npos);
  EXPECT_EQ(history.best()->number, 3);
  EXPECT_TRUE(trials_csv(space, history)
                  .starts_with("trial,state,score,score_std,best_round,learning_rate,metric\n"
                               "0,failed,,,,1000,auc\n1,failed,,,,1000,rmse\n"));
}

TEST(History, TheEarliestOfEqualScoresIsBestWhateverFinishesFirst) {
  History history;
  for (const auto& [number, auc] : {std::pair{2, 0.9}, {0, 0.7}, {1, 0.9}, {3, 0.9}}) {
    history.add({.number = number, .state = TrialState::complete, .scores = {{Metric::auc, {}, auc}}});
  }
  EXPECT_EQ(history.best()->number, 1);
}

TEST(TomlTable, KeepsTextAsText) {
  const Settings settings = {
      {"label", "a\"\\\n"}, {"ignore", std::vector<std::string>{"b", "c"}}, {"eta", 0.1}};
  EXPECT_EQ(toml_table("data", settings),
            "\n[data]\nlabel = \"a\\\"\\\\\\u000A\"\nignore = [\"b\", \"c\"]\neta = 0.1\n");
}

}  // namespace
}  // namespace shardboost
