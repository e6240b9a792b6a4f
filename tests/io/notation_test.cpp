#include "reading.hpp"
#include "sample_model.hpp"
#include "shardboost/model_file.hpp"

// Missing markers, decimal marks and date orders, and how they travel in the model.

namespace shardboost {
namespace {

class Notations : public FileTest {
 protected:
  TableSource marked(std::string_view text, const Names& markers) {
    TableSource source = file(text);
    source.missing = markers;
    return source;
  }

  static Schema saved(const Schema& schema) {
    return model_from_json(model_to_json({{}, schema, {0}, {}}), "m.json").schema;
  }

  Schema learned_from(std::string_view text) { return saved(train(file(text)).schema); }
};

TEST_F(Notations, ALoneDotIsMissingAmongNumbersAndALevelAmongWords) {
  const WholeTable table = train(file("y,x,c,t\n1,.,.,.\n2,.,a,1970-01-02\n3,5,a,.\n"));
  EXPECT_EQ(table.features, (Values{kGap, 0, kGap, kGap, 1, 86'400, 5, 1, kGap}));
  EXPECT_TRUE(mentions(train_error(file("y,x\n1,2\n.,3\n")), "the label is missing"));
}

TEST_F(Notations, AMarkerIsMissingInEveryKindOfColumn) {
  constexpr std::string_view kText = "y,x,c,t\n1,***,a,1970-01-02\n2,5, *** ,***\n3,6,--,1970-01-01\n";
  EXPECT_TRUE(mentions(train_error(file(kText)), "give it with --missing"));
  EXPECT_EQ(train(marked(kText, {"***", "--"})).features,
            (Values{kGap, 0, 86'400, 5, kGap, kGap, 6, kGap, 0}));
  EXPECT_EQ(train(marked("1,***\n2,3\n", {"***"}), labeled_by("0")).features, (Values{kGap, 3}));
  EXPECT_EQ(train(marked("1 0:*** 1:2\n", {"***"}), {}).features, (Values{kGap, 2}));
  EXPECT_EQ(train(marked("y,x\n1,\x96\n2,3\n", {"–"})).features, (Values{kGap, 3}));
  EXPECT_TRUE(mentions(train_error(marked("y,x\n1,2\n-999,3\n", {"-999"})),
                       "t.csv:3: column \"y\": the label is missing"));
}

TEST_F(Notations, AMarkerThatIsANumberGoesByValueAndShowsNoDecimalMark) {
  EXPECT_EQ(train(marked("y,x\n1,-999\n2,-999.00\n3,-9.99e2\n4,-9990\n", {"-999"})).features,
            (Values{kGap, kGap, kGap, -9990}));
  EXPECT_EQ(train(marked("y;x\n1;-99.9\n2;-99,90\n3;1.500\n4;2,5\n", {"-99.9"})).features,
            (Values{kGap, kGap, 1500, 2.5}));
}

TEST_F(Notations, MarkersReachPredictionAndFurtherTraining) {
  ColumnRoles roles = labeled_by("y");
  roles.initial_schema = saved(train(marked("y,x,c\n1,2,a\n", {"-999", "***"})).schema);
  const WholeTable table = predict(marked("x,c\n***,a\n-999,***\n7,n.d.\n", {"n.d."}), *roles.initial_schema);
  EXPECT_EQ(table.features, (Values{kGap, 0, kGap, kGap, 7, kGap}));
  EXPECT_EQ(train(marked("y,x,c\n1,***,a\n", {"x"}), roles).schema.notation.missing,
            (Names{"***", "-999", "x"}));
}

TEST_F(Notations, TheDecimalMarkReachesPrediction) {
  const Schema german = learned_from("y\tx\tz\n1\t1.500,0\t1\n");
  EXPECT_EQ(predict(file("x\tz\n1.500\t2,000\n"), german).features, (Values{1500, 2}));
  EXPECT_EQ(predict(file("x,z\n1.500,2\n"), german).features, (Values{1.5, 2}));
  EXPECT_TRUE(mentions(predict_error(file("x|z\n1.500|2\n"), german), "--decimal"));
  EXPECT_TRUE(
      mentions(predict(file("x\tz\n1.500\t2.5\n"), german).warnings.at(0), "where training had \",\""));
  EXPECT_EQ(predict(file("x\n1.500\n"), learned_from("y;x\n1;2,5\n")).features, Values{1500});
  EXPECT_EQ(predict(file("x;z\n1.500;1\n"), learned_from("y;x;z\n1;2.5;1\n")).features, (Values{1.5, 1}));
  EXPECT_EQ(predict(file("x,z\n\"1,500\",1\n"), learned_from("y,x,z\n1,\"1,234.5\",1\n")).features,
            (Values{1500, 1}));

  TableSource given = file("x\tz\n1.500\t2\n");
  given.decimal_mark = '.';
  EXPECT_EQ(predict(given, german).features, (Values{1.5, 2}));
}

TEST_F(Notations, TheDateOrderReachesPrediction) {
  constexpr double kDaySeconds = 86'400;
  const Schema day_first = learned_from("y,t\n1,31/01/2024\n");
  EXPECT_EQ(predict(file("t\n01/02/1970\n"), day_first).features, Values{31 * kDaySeconds});
  EXPECT_EQ(predict(file("t\n01/02/1970\n"), learned_from("y,t\n1,01/31/2024\n")).features,
            Values{kDaySeconds});
  EXPECT_TRUE(
      mentions(predict(file("t\n01/02/1970\n01/31/1970\n"), day_first).warnings.at(0), "another order"));
}

TEST_F(Notations, OnlyAModelThatHasOneIsOfFormatVersion2) {
  Model model = sample_model();
  model.schema.notation = learned_from("y,x,t\n1,2.5,2024-01-31\n").notation;
  model.schema.unnamed_offset = true;
  model.schema.had_missing = {1};
  model.schema.types = {{FeatureType::Kind::category, {"7"}, false, "str", {"007"}}, {}};
  EXPECT_TRUE(mentions(model_to_json(model), "\"format_version\": 1"));
  model.schema.notation = {{"***"}, {{'\t', ','}, {';', '.'}}, "mdy"};
  const std::string json = model_to_json(model);
  EXPECT_TRUE(mentions(json, "\"format_version\": 2"));
  EXPECT_TRUE(model_from_json(json, "m.json") == model);

  for (const auto& [from, to] : {std::pair<std::string, std::string>("\"mdy\"", "\"myd\""),
                                 {"\";\",", "\"\","},
                                 {"\"had_missing\": [1]", "\"had_missing\": [2]"},
                                 {"\"feature\": 0", "\"feature\": 1"}}) {
    std::string damaged = json;
    damaged.replace(damaged.find(from), from.size(), to);
    EXPECT_TRUE(mentions(error_of([&] { model_from_json(damaged, "m.json"); }), "is expected")) << to;
  }
}

}  // namespace
}  // namespace shardboost
