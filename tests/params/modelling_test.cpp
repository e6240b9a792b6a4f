#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "params/given.hpp"

namespace shardboost {
namespace {

using testing::HasSubstr;
using Metrics = std::vector<Metric>;
using Numbers = std::vector<NamedNumber>;
using Sets = std::vector<FeatureSet>;

Numbers directions(const ParamValue& value) {
  return params_from(Settings{{"monotone_constraints", value}}).monotone_constraints;
}

Sets feature_sets(const std::string& text) {
  return params_from(Settings{{"interaction_constraints", text}}).interaction_constraints;
}

TEST(Objectives, HaveTheRivalsSpellings) {
  EXPECT_EQ(parse("objective=reg:quantileerror quantile_alpha=0.9"),
            parse("objective=quantile quantile=0.9"));
  EXPECT_EQ(parse("objective=count:poisson eval_metric=poisson-nloglik"),
            parse("objective=poisson metric=poisson"));
  EXPECT_EQ(parse("objective=reg:gamma metric=gamma-deviance"),
            parse("objective=gamma metric=gamma_deviance"));
  EXPECT_EQ(parse("objective=reg:tweedie metric=tweedie-nloglik@1.2 tweedie_variance_power=1.2").metrics,
            Metrics{Metric::tweedie});
  EXPECT_EQ(parse("objective=rank:ndcg").objective, Objective::lambdarank);
  EXPECT_EQ(parse("objective=binary metric=average_precision").metrics, Metrics{Metric::aucpr});
}

TEST(Objectives, OneThatOnlyLooksLikeOursIsRefusedWithTheNearest) {
  EXPECT_THAT(refusal("objective=fair"), HasSubstr("the nearest is pseudo_huber"));
  EXPECT_THAT(refusal("objective=rank:map"), HasSubstr("the nearest is lambdarank"));
  EXPECT_THAT(refusal("objective=multiclass metric=auc_mu"), HasSubstr("the nearest is auc"));
  EXPECT_THAT(refusal("objective=quantile alpha=0.9"), HasSubstr("reg_alpha, quantile or huber_delta"));
}

TEST(Objectives, CustomIsForModelFilesAndNotTheCommandLine) {
  const Params custom{.objective = Objective::custom};
  EXPECT_EQ(params_from(settings_of(custom)), custom);
  EXPECT_THROW(check_for_command_line(settings_of(custom)), InputError);
  EXPECT_NO_THROW(check_for_command_line(settings_of(Params())));
}

TEST(RankingMetrics, TakeTheirDepthFromTheNameOrFromEvalAt) {
  const Params params = parse("objective=lambdarank metric=ndcg@1,ndcg@5,map@3,map@1,map@5");
  EXPECT_EQ(params.metrics[1], Metric(Metric::ndcg, 5));
  EXPECT_EQ(params_from(settings_of(params)), params);
  EXPECT_EQ(parse("eval_at=[1,5] objective=lambdarank metric=ndcg,map@3,map"), params);
  EXPECT_EQ(parse("objective=lambdarank ndcg_eval_at=7").metrics, Metrics{Metric(Metric::ndcg, 7)});
  EXPECT_EQ(parse("eval_at=1,2,3"), Params());
  EXPECT_THAT(refusal("eval_at=1 ndcg_at=2"), HasSubstr("give only one"));
}

TEST(Goss, HasTwoSpellingsAndExcludesBagging) {
  EXPECT_EQ(parse("boosting_type=goss").data_sample_strategy, RowSampling::goss);
  EXPECT_EQ(parse("data_sample_strategy=goss boosting=gbdt"), parse("boosting=goss"));
  EXPECT_THAT(refusal("boosting=goss data_sample_strategy=bagging"), HasSubstr("give only one"));
  EXPECT_THAT(refusal("boosting=goss bagging_fraction=0.5"), HasSubstr("cannot be combined with goss"));
  EXPECT_EQ(refusal("boosting=goss bagging_fraction=0.5 bagging_freq=0"), "accepted");
  EXPECT_THAT(refusal("boosting=goss top_rate=0.95"), HasSubstr("more than 1"));
  for (int top = 1; top < 100; ++top) {
    EXPECT_EQ(refusal({{"boosting", "goss"}, {"top_rate", top / 100.0}, {"other_rate", (100 - top) / 100.0}}),
              "accepted");
  }
}

TEST(ClassWeights, AreBalancedOrListedAndNeedClasses) {
  EXPECT_TRUE(parse("objective=binary class_weight=balanced is_unbalance=false").balance_classes);
  EXPECT_EQ(parse("objective=multiclass class_weight=balanced"),
            parse("objective=multiclass is_unbalance=true"));
  EXPECT_EQ(parse("objective=binary class_weight={-1:1,>50K:2.5}").class_weight,
            (Numbers{{"-1", 1}, {">50K", 2.5}}));
  for (const char* text : {"class_weight=balanced", "class_weight=a:2", "is_unbalance=true",
                           "objective=multiclass scale_pos_weight=2"}) {
    EXPECT_THAT(refusal(text), HasSubstr("needs objective binary")) << text;
  }
}

TEST(MonotoneConstraints, AreReadAsPeopleWriteThem) {
  const Numbers by_position = {{"", 1}, {"", 0}, {"", -1}};
  for (const std::string text : {"1,0,-1", "(1,0,-1)", " [+1, -0, -1.0] ", "(1, 0, -1,)"})
    EXPECT_EQ(directions(text), by_position) << text;
  EXPECT_EQ(directions(std::vector<std::string>{"1", "0", "-1"}), by_position);
  const Numbers by_name = {{"Area (m²)", 1}, {"a:😀", -1}};
  for (const std::string text : {"Area (m²):1, a:😀:-1", "{'Area (m²)': 1, 'a:😀': -1}",
                                 R"json({"Area (m\u00b2)": 1, "a:\ud83d\ude00": -1})json"}) {
    EXPECT_EQ(directions(text), by_name) << text;
  }
}

TEST(MonotoneConstraints, AreRefusedWhereLeavesAreQuantiles) {
  EXPECT_THAT(refusal("objective=l1 mc=0,1"), HasSubstr("cannot hold under objective l1"));
  EXPECT_THAT(refusal("objective=quantile mc=a:-1"), HasSubstr("cannot hold under objective quantile"));
  EXPECT_EQ(refusal("objective=l1 mc=0,0"), "accepted");
}

TEST(InteractionConstraints, AreReadAsPeopleWriteThem) {
  for (const std::string text :
       {"[[0,1],[my age]]", "[0,1],[my age]", R"([ [0, 1], ["my age"] ])", "((0, 1), ('my age',))"}) {
    EXPECT_EQ(feature_sets(text), (Sets{{"0", "1"}, {"my age"}})) << text;
  }
  EXPECT_EQ(feature_sets("a,b"), (Sets{{"a", "b"}}));
  EXPECT_EQ(feature_sets("[a,b]"), (Sets{{"a", "b"}}));
  EXPECT_EQ(feature_sets("[ ]"), Sets());
}

TEST(Lists, AnyNameSurvivesTheTripThroughSettings) {
  const std::vector<std::string> pieces = {"a", "1",  " ",    ",",       ":",  "[",
                                           "]", "(",  ")",    "{",       "}",  "\"",
                                           "'", "\\", "\\u",  "\n",      "\t", std::string(1, '\0'),
                                           "é", "😀",  "none", "balanced"};
  std::mt19937 random(1);
  const auto name = [&] {
    std::string text;
    for (auto left = 1 + random() % 3; left > 0; --left) text += pieces[random() % pieces.size()];
    return text;
  };
  for (int trial = 0; trial < 300; ++trial) {
    const Params params{.objective = Objective::binary,
                        .class_weight = {{name(), 0.1}},
                        .monotone_constraints = {{name(), 1}, {"x" + name(), -1}},
                        .interaction_constraints = {{name(), name()}, {name()}}};
    ASSERT_EQ(params_from(settings_of(params)), params) << trial;
  }
}

TEST(Lists, BadOnesAreRefusedByName) {
  for (
      const std::string_view bad : split(
          R"(mc=2 mc=0.5 mc=nan mc=1,,0 mc=1,a:1 mc=a mc=a: mc=:1 mc=(1,0 mc="a:1 mc="a"1 mc="\x":1 mc="\ud83d":1 )"
          R"(mc="\u12 class_weight=a:0 class_weight=a:inf class_weight=balance interaction_constraints=[[0,1] )"
          "interaction_constraints=[0,[1]] interaction_constraints=[0]1 interaction_constraints=[[0,,1]] "
          "interaction_constraints=[ eval_at=0 eval_at=1.5 quantile=1 tweedie_variance_power=1 "
          "tweedie_variance_power=2 huber_delta=0 max_cat_threshold=1025 is_unbalance=maybe")) {
    EXPECT_THAT(refusal(bad), HasSubstr(std::string(bad.substr(0, bad.find('='))) + " must be")) << bad;
  }
  EXPECT_THAT(refusal("mc=a:1,a:-1"), HasSubstr("names \"a\" twice"));
}

TEST(RivalParams, AreRefusedOnlyWhereTheyWouldMatter) {
  for (const auto& [setting, context] : {std::pair{"mc_method=advanced", " mc=1"},
                                         {"monotone_penalty=2", " mc=1"},
                                         {"label_gain=0,1,2", " objective=lambdarank"},
                                         {"lambdarank_norm=false", " objective=lambdarank"}}) {
    EXPECT_EQ(refusal(setting), "accepted");
    EXPECT_THAT(refusal(std::string(setting) + context), HasSubstr("is not supported"));
  }
}

TEST(UnusedShapesOfALoss, NormalizeAway) {
  EXPECT_EQ(normalized(parse("quantile=0.9 huber_delta=3 top_rate=0.5 poisson_max_delta_step=1")), Params());
  EXPECT_EQ(normalized(parse("quantile=0.9 metric=quantile")).quantile, 0.9);
  EXPECT_EQ(normalized(parse("mc=b:1,a:-1")), parse("mc=a:-1,b:1"));
}

}  // namespace
}  // namespace shardboost
