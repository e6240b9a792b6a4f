#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "core/params/switches.hpp"
#include "core/params/table.hpp"
#include "core/params/words.hpp"
#include "params/given.hpp"

namespace shardboost {
namespace {

using testing::HasSubstr;

TEST(Params, NothingGivenIsTheDefault) { EXPECT_EQ(parse(""), Params()); }

TEST(Params, EveryMemberSurvivesTheTripThroughSettingsAndText) {
  const Params params{.objective = Objective::binary,
                      .metrics = {Metric::auc, Metric::logloss},
                      .rounds = 99999999,
                      .learning_rate = 0.1 + 0.2,
                      .max_leaves = 31,
                      .max_depth = 7,
                      .max_bin = 65535,
                      .min_child_samples = 0,
                      .min_child_weight = 5e-300,
                      .min_split_gain = 1e300,
                      .reg_lambda = 0,
                      .reg_alpha = 1.0 / 3,
                      .max_delta_step = 0.25,
                      .early_stopping = 9,
                      .data_sample_strategy = RowSampling::goss,
                      .subsample = 0.7,
                      .subsample_freq = 0,
                      .top_rate = 0.3,
                      .other_rate = 0.7,
                      .colsample_bytree = 0.6,
                      .colsample_bylevel = 0.5,
                      .colsample_bynode = 0.4,
                      .seed = INT64_MIN,
                      .bagging_seed = INT64_MAX,
                      .feature_fraction_seed = 0,
                      .huber_delta = 1e9,
                      .quantile = 0.9,
                      .poisson_max_delta_step = 0,
                      .tweedie_variance_power = 1.1,
                      .multiclass_hessian_factor = 2,
                      .lambdarank_truncation_level = 3,
                      .scale_pos_weight = 7,
                      .balance_classes = true,
                      .class_weight = {{"yes", 1.0 / 3}},
                      .monotone_constraints = {{"", 1}, {"", -1}},
                      .interaction_constraints = {{"a", "0"}, {}},
                      .max_cat_to_onehot = 1,
                      .max_cat_threshold = 1024,
                      .cat_smooth = 0,
                      .cat_l2 = 2,
                      .min_data_per_group = 77,
                      .min_data_per_level = 7,
                      .min_weight_per_level = 0.5,
                      .category_encoding = CategoryEncoding::both,
                      .category_pairs = 2,
                      .extra_trees = true,
                      .extra_seed = 4,
                      .path_smooth = 0.5,
                      .aft_distribution = AftDistribution::extreme,
                      .aft_scale = 0.3,
                      .base_score = 0.25,
                      .learning_rate_schedule = {{"5", 0.1}, {"20", 0.01}},
                      .early_stopping_min_delta = 1e-3,
                      .grow_policy = GrowPolicy::depthwise,
                      .pos_bagging_fraction = 0.9,
                      .neg_bagging_fraction = 0.1,
                      .feature_weights = {{"a", 0}},
                      .use_missing = false,
                      .zero_as_missing = true,
                      .boosting = Boosting::dart,
                      .num_parallel_tree = 3,
                      .drop_rate = 1,
                      .max_drop = 0,
                      .skip_drop = 0,
                      .uniform_drop = true,
                      .one_drop = true,
                      .normalize_type = DropNormalization::forest,
                      .drop_seed = 4};
  Settings settings = settings_of(params);
  EXPECT_EQ(std::ssize(settings), std::ranges::count(param_table(), false, &ParamSpec::is_amendment));
  EXPECT_EQ(params_from(settings), params);
  for (Setting& setting : settings) setting.value = to_text(setting.value);
  EXPECT_EQ(params_from(settings), params);
}

TEST(Params, NoNameMeansTwoThings) {
  std::set<std::string_view> seen;
  for (const std::string_view name : setting_names()) EXPECT_TRUE(seen.insert(name).second) << name;
}

TEST(Params, BothRivalsSpellingsGiveTheSameParams) {
  const Params ours = parse(
      "objective=binary metric=logloss,error rounds=7 learning_rate=0.3 max_leaves=9 "
      "min_split_gain=2 reg_lambda=3 subsample=0.5 colsample_bytree=0.25 seed=4");
  EXPECT_EQ(ours.min_split_gain, 2);
  EXPECT_EQ(ours, parse("objective=binary:logistic eval_metric=logloss,error n_estimators=7.0 eta=3e-1 "
                        "max-leaves=9 gamma=2 lambda=3 subsample=.5 colsample_bytree=0.25 random_state=+4 "
                        "tree_method=hist booster=gbtree grow_policy=lossguide"));
  EXPECT_EQ(ours,
            parse("application=binary metrics=binary_logloss,binary_error num_iterations=7 "
                  "shrinkage_rate=0.3 num_leaves=9 min_gain_to_split=2 lambda_l2=3 bagging_fraction=0.5 "
                  "feature_fraction=0.25 seed=4 boosting_type=gbdt force_row_wise=true verbose=-1"));
}

TEST(Params, L2IsAnObjectiveAndTheSquaredMetric) {
  EXPECT_EQ(parse("objective=rmse").objective, Objective::l2);
  EXPECT_EQ(parse("metric=l1,L2,regression_l2,l2_root").metrics,
            (std::vector<Metric>{Metric::mae, Metric::mse, Metric::rmse}));
}

TEST(Params, ADepthAloneLiftsTheLimitOnLeaves) {
  EXPECT_EQ(parse("max_depth=8").max_leaves, 0);
  EXPECT_EQ(parse("max_depth=8 num_leaves=31").max_leaves, 31);
  EXPECT_EQ(parse("max_depth=-1"), Params());
  EXPECT_EQ(parse("max_depth=0"), Params());
}

TEST(Params, SettingsWithoutEffectNormalizeAway) {
  EXPECT_EQ(normalized(parse("metric=rmse bagging_freq=5")), Params());
  EXPECT_EQ(normalized(parse("subsample=0.5 bagging_freq=0")), Params());
  EXPECT_EQ(normalized(parse("subsample=0.5 bagging_freq=5")).subsample_freq, 5);
  EXPECT_EQ(to_text(parse("reg_alpha=-0.0").reg_alpha), "0");
}

TEST(Params, AnUnknownNameSuggestsTheNearest) {
  EXPECT_THAT(refusal("max_dpeth=3"), HasSubstr("did you mean \"max_depth\""));
  EXPECT_THAT(refusal("objective=binray"), HasSubstr("did you mean \"binary\""));
  EXPECT_THAT(refusal("metric=rsme"), HasSubstr("did you mean \"rmse\""));
}

TEST(Params, TwoSpellingsMustAgree) {
  EXPECT_EQ(refusal("eta=0.50 learning_rate=.5"), "accepted");
  EXPECT_THAT(refusal("eta=0.5 learning_rate=0.1"), HasSubstr("eta = 0.5 and learning_rate = 0.1"));
  EXPECT_THAT(refusal("n_jobs=2 nthread=3"), HasSubstr("n_jobs = 2 and nthread = 3"));
}

TEST(Params, BadValuesAreRefusedByName) {
  for (const std::string_view bad :
       split("learning_rate=0 learning_rate=1000.5 eta=nan reg_lambda=inf reg_lambda=-1 reg_alpha=1x "
             "subsample=0 "
             "subsample=1.1 max_bin=1 max_bin=65536 max_leaves=1 max_depth=-2 max_depth=2.5 rounds=0 rounds= "
             "rounds=3000000000 seed=9223372036854775808 seed=true device=tpu device=cuda: device=cuda:x "
             "threads=-2")) {
    EXPECT_THAT(refusal(bad), HasSubstr(std::string(bad.substr(0, bad.find('='))) + " must be")) << bad;
  }
  EXPECT_EQ(refusal(Settings{{"rounds", true, "a.toml:3"}}),
            "a.toml:3: rounds must be an integer from 1 up, not \"true\"");
}

TEST(Params, WhatWouldChangeTheModelIsRefusedAsUnsupported) {
  for (const std::string_view text :
       split("objective=fair objective=rank:map objective=binary:logitraw metric=ndcg@5- metric=map- "
             "metric=pre@3 "
             "metric=error@0.7 metric=ndcg@0 metric=tweedie-nloglik@1.2 booster=gblinear "
             "tree_method=exact sampling_method=gradient_based")) {
    EXPECT_THAT(refusal(text), HasSubstr("is not supported")) << text;
  }
  EXPECT_THAT(refusal("first_metric_only=false early_stopping=5 metric=l1,l2"),
              HasSubstr("is not supported"));
  EXPECT_THAT(refusal("alpha=0.9"), HasSubstr("reg_alpha"));
}

TEST(Params, ValuesThatChangeNothingAreAccepted) {
  EXPECT_EQ(
      normalized(parse(
          "monotone_constraints=(0,0) scale_pos_weight=1.0 is_unbalance=False class_weight=None missing=NaN "
          "predictor=gpu_predictor gpu_platform_id=0 gpu_use_dp=true feature_pre_filter=false "
          "is_enable_sparse=false data_sample_strategy=bagging metric=None")),
      Params());
  EXPECT_EQ(refusal("grow_policy=depthwise max_depth=6"), "accepted");
}

TEST(Params, VectorLeavesNeedTheSameRowsForEveryOutput) {
  EXPECT_EQ(parse("multi_strategy=multi_output_tree subsample=0.5").multi_strategy,
            MultiStrategy::multi_output_tree);
  EXPECT_THAT(refusal("multi_strategy=multi_output_tree boosting=goss"), HasSubstr("the same rows"));
  EXPECT_THAT(refusal("multi_strategy=multi_output_tree objective=binary neg_bagging_fraction=0.5"),
              HasSubstr("the same rows"));
}

TEST(Params, AMetricMustSuitTheObjective) {
  EXPECT_THAT(refusal("metric=cox"), HasSubstr("cox does not apply to objective l2"));
  EXPECT_THAT(refusal("metric=logloss,rmse objective=multiclass"), HasSubstr("rmse does not apply"));
}

TEST(Params, AnOverrideReplacesEverySpelling) {
  EXPECT_EQ(params_from(overridden(given("eta=0.5 num_leaves=7"), given("learning_rate=0.2"))),
            parse("learning_rate=0.2 max_leaves=7"));
}

TEST(Switches, RivalsDeviceSettingsMapToOurs) {
  using enum DeviceKind;
  const std::vector<std::pair<std::string_view, DeviceChoice>> cases = {
      {"tree_method=hist", {automatic}},
      {"device_type=gpu", {cuda}},
      {"device=cuda_exp gpu_device_id=-1", {cuda}},
      {"tree_method=gpu_hist n_gpus=-1", {cuda}},
      {"tree_method=gpu_hist gpu_id=1", {cuda, {1}}},
      {"device=gpu gpu_id=1 n_gpus=2", {cuda, {1, 2}}},
      {"device=cuda:0,2", {cuda, {0, 2}}},
      {"device=cpu tree_method=gpu_hist gpu_id=1", {cpu}},
      {"n_gpus=0", {cpu}}};
  for (const auto& [text, choice] : cases) EXPECT_EQ(switches_from(given(text)).device, choice) << text;
}

TEST(Switches, RivalsThreadAndLogSettingsMapToOurs) {
  EXPECT_EQ(switches_from(given("num_thread=3")).threads, 3);
  EXPECT_EQ(switches_from(given("n_jobs=-1")).threads, 0);
  EXPECT_TRUE(switches_from(given("verbose=-1")).quiet);
  EXPECT_TRUE(switches_from(given("silent=True")).quiet);
  EXPECT_FALSE(switches_from(given("verbosity=1")).quiet);
}

}  // namespace
}  // namespace shardboost
