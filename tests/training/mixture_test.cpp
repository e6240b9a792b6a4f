#include <array>
#include <initializer_list>

#include "core/metric/metric_traits.hpp"
#include "core/util/random.hpp"
#include "training/harness.hpp"

namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(Mixture);

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(seed) {}

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[hash_of(seed_, thrown_++) % choices.size()];
  }
  bool rarely() { return pick({true, false, false}); }

 private:
  std::uint64_t seed_;
  std::uint64_t thrown_ = 0;
};

void draw_loss(Params& params, Objective family, Dice& dice) {
  using enum Objective;
  params.objective = family == poisson ? dice.pick({l2, l1, huber, quantile, poisson, tweedie}) : family;
  params.quantile = dice.pick({0.3, 0.8});
  params.tweedie_variance_power = dice.pick({1.2, 1.7});
  params.multiclass_hessian_factor = dice.pick({0, 2});
  params.lambdarank_truncation_level = dice.pick({3, 30});
  if (!is_classification(family)) return;
  params.balance_classes = dice.rarely();
  params.metrics = {dice.pick({Metric::logloss, Metric::auc, Metric::aucpr}), Metric::error};
}

Params draw_trial(Objective family, Dice& dice) {
  Params params{.rounds = dice.pick({1, 2, 4}),
                .max_leaves = dice.pick({0, 3, 12}),
                .max_depth = dice.pick({2, 5}),
                .max_bin = dice.pick({255, 255, 255, 255, 255, 16}),
                .min_child_samples = dice.pick({1, 20}),
                .reg_alpha = dice.pick({0.0, 0.5}),
                .max_delta_step = dice.pick({0.0, 0.0, 0.2}),
                .early_stopping = dice.pick({0, 0, 1}),
                .data_sample_strategy = dice.rarely() ? RowSampling::goss : RowSampling::bagging,
                .colsample_bytree = dice.pick({1.0, 0.7}),
                .colsample_bynode = dice.pick({1.0, 0.7}),
                .seed = dice.pick({0, 1}),
                .max_cat_threshold = dice.pick({2, 16}),
                .cat_l2 = 1,
                .min_data_per_group = dice.pick({0, 15}),
                .min_data_per_level = dice.pick({0, 5}),
                .min_weight_per_level = dice.pick({0.0, 1.5})};
  if (params.data_sample_strategy == RowSampling::bagging) params.subsample = dice.pick({1.0, 0.6});
  draw_loss(params, family, dice);
  if (dice.rarely() && !has_median_leaves(params.objective)) params.monotone_constraints = {{"0", 1}};
  if (dice.rarely()) params.interaction_constraints = {{"0", "1"}, {"1", "2", "3"}};
  return params;
}

// Trials share waves, and each takes over the memory of an earlier one that was unlike it.
TEST_P(Mixture, OfUnlikeTrialsGivesEachItsLoneResult) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    Dice dice(seed);
    const Objective family = std::array{Objective::poisson, Objective::binary, Objective::multiclass,
                                        Objective::lambdarank}[seed % 4];
    const TestTable table = make_table({.rows = 400,
                                        .columns = dice.pick<std::size_t>({4, 35}),
                                        .objective = family,
                                        .missing = 0.05,
                                        .weighted = dice.rarely(),
                                        .seed = seed,
                                        .levels = std::vector<std::size_t>(seed / 4 % 2, 25)});
    const Problem problem{&table, nullptr, FoldSpec{.count = 2}};
    std::vector<TrialRequest> requests;
    std::vector<Params> trials;
    while (trials.size() < 12) {
      trials.push_back(draw_trial(family, dice));
      requests.push_back({std::ssize(requests), trials.back(), TrialRows::folds, true});
      if (dice.rarely()) requests.back().features = {0, 2, 3};
    }
    std::vector<TrialResult> alone;
    for (const TrialRequest& request : requests) {
      with_trainer(problem, {request.params}, {},
                   [&](Trainer& trainer, Backend&, int) { alone.push_back(trainer.run({request}).front()); });
    }
    Placement placement = here(dice.pick({1, 1, 2}));
    placement.trials_at_once = 3;
    with_trainer(problem, trials, placement, [&](Trainer& trainer, Backend&, int) {
      const std::vector<TrialResult> together = trainer.run(requests);
      for (std::size_t i = 0; i < requests.size(); ++i)
        EXPECT_TRUE(same_results(together[i], alone[i])) << "seed " << seed << ", trial " << i;
    });
  }
}

}  // namespace
}  // namespace shardboost::test
