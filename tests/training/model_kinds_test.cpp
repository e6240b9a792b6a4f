#include <cmath>
#include <memory>

#include "core/model/predict.hpp"
#include "core/model/shap.hpp"
#include "core/params/convert.hpp"
#include "core/params/words.hpp"
#include "core/tree/feature_weights.hpp"
#include "training/harness.hpp"

// The further objectives, several outputs, DART, forests and their parameters give the same bits everywhere.
namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(ModelKinds);

Params kind_of(std::string_view text) {
  Settings settings;
  for (const std::string_view word : split(text))
    settings.push_back(
        {std::string(word.substr(0, word.find('='))), std::string(word.substr(word.find('=') + 1))});
  if (text.find("rounds=") == std::string_view::npos) settings.push_back({"rounds", "3"});
  settings.insert(settings.end(), {{"max_leaves", "6"}, {"max_bin", "31"}, {"min_child_samples", "5"}});
  return normalized(params_from(settings));
}

TestTable table_of_kind(Objective objective) {
  return make_table({.rows = 400, .objective = objective, .missing = 0.1, .weighted = true, .levels = {9}});
}

// Every grower, and rows that are shared among ranks.
void expect_kinds_agree(const TestTable& table, Device device,
                        std::initializer_list<std::string_view> kinds) {
  std::vector<Params> trials;
  for (const std::string_view kind : kinds) trials.push_back(kind_of(kind));
  std::vector<Placement> placements = {{.device = device, .threads = 2},
                                       {.device = device, .ranks = 3},
                                       {.device = device, .sparse_share = 1, .absent = 0},
                                       {.device = device, .ranks = 2, .sparse_share = 1}};
  if (device == Device::gpu) {
    placements.push_back({.device = device, .growth = Growth::stepwise});
    placements.push_back({.device = device, .growth = Growth::resident});
  }
  const FoldSpec folds{.count = 2};
  expect_same_everywhere(table.queries.empty() ? Problem{&table, nullptr, folds} : Problem{&table, &table},
                         trials, placements);
}

TEST_P(ModelKinds, ObjectivesAndMetricsAgreeEverywhere) {
  expect_kinds_agree(table_of_kind(Objective::gamma), GetParam(),
                     {"objective=mape metric=mape,r2", "objective=rmsle",
                      "objective=pseudo_huber huber_delta=0.5", "objective=mape boosting=goss"});
  TestTable shares = table_of_kind(Objective::binary);
  expect_kinds_agree(shares, GetParam(),
                     {"objective=binary metric=f1,gini pos_bagging_fraction=0.8 neg_bagging_fraction=0.4"});
  shares.classes = 0;
  expect_kinds_agree(shares, GetParam(),
                     {"objective=cross_entropy metric=logloss,auc", "metric=auc,logloss,error"});
  expect_kinds_agree(table_of_kind(Objective::multiclass), GetParam(), {"objective=multiclass metric=f1"});
  expect_kinds_agree(table_of_kind(Objective::lambdarank), GetParam(), {"objective=pairwise"});
}

TEST_P(ModelKinds, SurvivalAgreesEverywhere) {
  TestTable table = table_of_kind(Objective::gamma);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double time = std::ceil(10 * table.labels[row]);
    table.labels[row] = row % 3 == 0 ? -time : time;
  }
  expect_kinds_agree(table, GetParam(), {"objective=cox metric=cox,concordance", "objective=aft"});
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double time = std::abs(table.labels[row]);
    table.label_pairs.insert(table.label_pairs.end(), {row % 4 == 0 ? 0 : time, row % 4 == 1   ? HUGE_VAL
                                                                                : row % 4 == 2 ? 2 * time
                                                                                               : time});
  }
  expect_kinds_agree(table, GetParam(),
                     {"objective=aft metric=aft,concordance", "objective=aft aft_distribution=logistic",
                      "objective=aft aft_distribution=extreme aft_scale=0.5"});
}

TEST_P(ModelKinds, SeveralOutputsAgreeEverywhere) {
  TestTable table = table_of_kind(Objective::l2);
  expect_kinds_agree(table, GetParam(), {"objective=quantile quantile=0.45,0.5,0.55 learning_rate=1"});
  for (const double label : table.labels)
    table.label_pairs.insert(table.label_pairs.end(), {label, label * label});
  expect_kinds_agree(table, GetParam(), {"metric=rmse,r2", "objective=l1 subsample=0.7"});
  table.classes = 2;
  for (double& label : table.label_pairs) label = label > 0.5 ? 1 : 0;
  expect_kinds_agree(table, GetParam(), {"objective=binary metric=logloss,auc,f1 scale_pos_weight=2"});
}

TEST_P(ModelKinds, DartAndForestsAgreeEverywhere) {
  expect_kinds_agree(
      table_of_kind(Objective::multiclass), GetParam(),
      {"objective=multiclass boosting=dart drop_rate=0.6 skip_drop=0 rounds=4",
       "objective=multiclass boosting=rf subsample=0.6",
       "objective=multiclass boosting=dart one_drop=true skip_drop=0 num_parallel_tree=2 subsample=0.6"});
  expect_kinds_agree(table_of_kind(Objective::l2), GetParam(),
                     {"objective=l1 num_parallel_tree=3 colsample_bynode=0.5"});
}

TEST_P(ModelKinds, FurtherParametersAgreeEverywhere) {
  TestTable table = make_table({.rows = 400, .columns = 40, .missing = 0.1, .distinct = 7});
  expect_kinds_agree(table, GetParam(),
                     {"grow_policy=depthwise", "base_score=3 learning_rate_schedule=1:0.5",
                      "feature_weights=0:9,1:0 colsample_bytree=0.5 colsample_bynode=0.5",
                      "feature_weights=2:30 colsample_bylevel=0.5 colsample_bynode=0.5"});
  expect_kinds_agree(table, GetParam(), {"zero_as_missing=true"});
  expect_kinds_agree(table, GetParam(), {"use_missing=false"});
}

TEST_P(ModelKinds, EachGoesOnFromASnapshotWithTheSameBits) {
  const TestTable table = make_table({.rows = 300, .missing = 0.2, .distinct = 7, .levels = {9}});
  for (const std::string_view kind :
       {"boosting=dart drop_rate=0.5 skip_drop=0", "boosting=rf subsample=0.5",
        "num_parallel_tree=2 subsample=0.5", "zero_as_missing=true", "use_missing=false",
        "objective=quantile quantile=0.2,0.8", "objective=cox",
        "boosting=dart drop_rate=0.5 skip_drop=0 category_encoding=means", "learning_rates=1,0.5,0.2,0.1"}) {
    Params params = kind_of(kind);
    params.rounds = 5;
    with_trainer({&table, nullptr, FoldSpec{.count = 2}}, {params}, here(),
                 [&](Trainer& trainer, Backend&, int) {
                   for (const bool keep_models : {true, false}) {
                     TrialRequest request{.params = params, .keep_models = keep_models};
                     const TrialResult whole = trainer.run({request})[0];
                     trainer.start(request);
                     for (int round = 0; round < 3; ++round) trainer.advance();
                     request.resume = std::make_shared<TrialSnapshot>(trainer.snapshot(0));
                     trainer.stop(0);
                     EXPECT_TRUE(same_results(trainer.run({request})[0], whole)) << kind;
                   }
                 });
  }
}

TEST_P(ModelKinds, ExplanationsAndRivalsSplitsAreTheHostsOnABackend) {
  const TestTable table = make_table(
      {.rows = 150, .objective = Objective::multiclass, .missing = 0.1, .distinct = 7, .levels = {9}});
  const Params params = kind_of("objective=multiclass zero_as_missing=true");
  Model model = train(table, params, {});
  for (Tree& tree : model.trees) tree.unseen_right = true;
  TestTable unseen = table;
  for (std::size_t row = 0; row < table.rows(); row += 3) unseen.at(row, table.columns - 1) = -1;
  with_trainer({&table}, {params}, here(), [&](Trainer&, Backend& backend, int) {
    EXPECT_EQ(Predictor(model, kAllRounds, &backend).margins(unseen.features()),
              predict_margins(model, unseen.features()));
    EXPECT_EQ(Explainer(model, kAllRounds, &backend, 1 << 16).interactions(unseen.features()),
              predict_shap_interactions(model, unseen.features()));
  });
}

TEST(AftLoss, HasTheDerivativesOfItsValue) {
  constexpr double kStep = 1e-4;
  for (const auto distribution :
       {AftDistribution::normal, AftDistribution::logistic, AftDistribution::extreme}) {
    for (const SurvivalTime time : {SurvivalTime{2, 2}, {0, 2}, {2, HUGE_VAL}, {2, 3}}) {
      for (const double margin : {-2.0, 0.0, 0.9, 4.0, 9.0}) {
        const auto at = [&](double step) { return aft_loss(distribution, 0.8, margin + step, time); };
        EXPECT_NEAR(at(0).gradient, (at(kStep).loss - at(-kStep).loss) / (2 * kStep), 1e-5);
        EXPECT_NEAR(at(0).hessian, (at(kStep).gradient - at(-kStep).gradient) / (2 * kStep), 1e-5);
      }
    }
  }
}

TEST(FeatureWeights, EveryNodeDrawsItsShareWithChancesInProportion) {
  const std::vector<double> weights = {1, 1, 2, 4, 100, 0};
  std::vector<double> shares(weights.size());
  constexpr int kDraws = 4000;
  for (std::uint64_t draw = 0; draw < kDraws; ++draw) {
    FeatureSample sample{mix(draw / 10), nullptr, 6, 6, 6, 6, 2};
    const std::vector<std::uint32_t> places = draw_weighted_features(sample, weights, {});
    sample.places = places.data();
    int drawn = 0;
    for (std::uint32_t feature = 0; feature < 6; ++feature) {
      if (!sample.has(feature, 1, draw)) continue;
      ++drawn;
      shares[feature] += 1.0 / kDraws;
    }
    ASSERT_EQ(drawn, 2);
  }
  const std::vector<double> expected = {0.125, 0.125, 0.25, 0.5, 1, 0};
  for (std::size_t feature = 0; feature < 6; ++feature)
    EXPECT_NEAR(shares[feature], expected[feature], 0.025);
}

}  // namespace
}  // namespace shardboost::test
