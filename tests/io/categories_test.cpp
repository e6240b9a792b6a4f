#include <fmt/core.h>

#include "core/data/levels.hpp"
#include "core/model/missing_values.hpp"
#include "reading.hpp"

namespace shardboost {
namespace {

using Categories = FileTest;

ColumnRoles with_categorical(const Names& columns) {
  ColumnRoles roles = labeled_by("y");
  roles.categorical = columns;
  return roles;
}

TEST(Levels, ANumberHasOneSpelling) {
  for (const char* three : {"3", "03", "+3", "3.0", "3.", "3.000e+00", "30e-1"})
    EXPECT_EQ(canonical_level(three), "3");
  EXPECT_EQ(canonical_level(3.0), "3");
  EXPECT_EQ(canonical_level("-0.0"), "0");
  EXPECT_EQ(canonical_level("-.50"), canonical_level(-0.5));
  EXPECT_EQ(canonical_level("1e+17"), "100000000000000000");
  EXPECT_EQ(canonical_level("TRUE"), "true");
  for (const char* text : {"9007199254740993", "3e5", "3rd", "-", "1.2.3", "Paris", ""})
    EXPECT_EQ(canonical_level(text), text);
}

TEST(Levels, AreSortedByValueAfterTheKnownOnes) {
  const LevelCounts counts = {{"b", 1}, {"10", 1}, {"9", 5}, {"a", 2}, {"-1.5", 1}, {"weightless", 0}};
  EXPECT_EQ(order_levels(counts), (Names{"-1.5", "9", "10", "a", "b"}));
  EXPECT_EQ(order_levels(counts, Names{"z", "a"}), (Names{"z", "a", "-1.5", "9", "10", "b"}));
}

TEST(Levels, TheRarestShareTheLastCode) {
  LevelCounts counts;
  for (std::size_t level = 0; level < kMostLevelCodes + 1; ++level) counts[std::to_string(level)] = 2;
  counts["7"] = counts["500"] = 1;
  const Names levels = order_levels(counts);
  const LevelCodes codes(levels);
  EXPECT_EQ(levels.size(), kMostLevelCodes + 1);
  EXPECT_EQ(codes.find("7"), kMostLevelCodes - 1);
  EXPECT_EQ(codes.find("500"), kMostLevelCodes - 1);
  EXPECT_EQ(codes.find("8"), 7);
  EXPECT_EQ(codes.find("65535"), kMostLevelCodes - 2);
}

TEST_F(Categories, TextColumnsGetCodesInTheOrderOfTheirLevels) {
  const WholeTable table =
      train(file("y,x,c\n1,5,red\n2,6, blue \n3,7,NA\n4,8,None\n5,9,\"red\"\n6,0,caf\xe9\n7,1,café\n"));
  EXPECT_EQ(table.schema.types,
            (std::vector<FeatureType>{{}, {FeatureType::Kind::category, {"None", "blue", "café", "red"}}}));
  EXPECT_EQ(table.features, (Values{5, 3, 6, 1, 7, kGap, 8, 0, 9, 3, 0, 2, 1, 2}));
  EXPECT_TRUE(mentions(table.summary, "2 features (1 numeric, 1 categorical)"));
  EXPECT_EQ(table.warnings, Names{});
}

TEST_F(Categories, NamedColumnsOfNumbersAreLevelsByValue) {
  const WholeTable table =
      train(file("y;c\n1;10\n2;3,0\n3;3\n4;2,5\n5;\n6;other\n"), with_categorical({"C"}));
  EXPECT_EQ(table.schema.types.at(0).levels, (Names{"2.5", "3", "10", "other"}));
  EXPECT_EQ(table.features, (Values{2, 1, 1, 0, kGap, 3}));
}

TEST_F(Categories, NumbersAmongMoreWordsAreLevelsWithAWarning) {
  const WholeTable table = train(file("y,c\n1,2\n2,many\n3,few\n"));
  EXPECT_EQ(table.schema.types.at(0).levels, (Names{"2", "few", "many"}));
  EXPECT_TRUE(mentions(table.warnings.at(0), "2 cells of words and 1 of numbers"));
}

TEST_F(Categories, AStrayWordOnTheLastLineIsRefusedButWordsAfterEmptyCellsAreLevels) {
  std::string numbers = "y,c\n";
  std::string gaps = numbers;
  for (int row = 0; row < 1000; ++row) {
    numbers += "1,2\n";
    gaps += "1,\n";
  }
  EXPECT_TRUE(
      mentions(train_error(file(numbers + "1,oops")), "t.csv:1002: column \"c\": \"oops\" is not a number"));
  EXPECT_EQ(train(file(gaps + "1,rare")).schema.types.at(0).levels, Names{"rare"});
}

TEST_F(Categories, RowsOfWeightZeroAddNoLevelAndNoStray) {
  ColumnRoles roles = labeled_by("y");
  roles.weight = "w";
  const WholeTable table = train(file("y,w,x,c\n1,1,5,b\n2,0,wild,a\n3,0,wild,b\n"), roles);
  EXPECT_EQ(table.schema.types.at(1).levels, Names{"b"});
  EXPECT_EQ(table.features, (Values{5, 0, kGap, kGap, kGap, 0}));
}

TEST_F(Categories, IdentifiersAndLevelsAlikeGetAWarning) {
  std::string text = "y,id,c\n";
  for (int row = 0; row < 50; ++row) text += fmt::format("1,u{},{}\n", row, row == 7 ? "RED" : "red");
  const Names warnings = train(file(text)).warnings;
  ASSERT_EQ(warnings.size(), 2U);
  EXPECT_TRUE(
      mentions(warnings[0], "column \"id\" has 50 levels in 50 rows, so it looks like an identifier"));
  EXPECT_TRUE(mentions(warnings[1], "differ only in case, such as \"RED\" and \"red\""));
}

TEST_F(Categories, LaterFilesMatchByValueAndUnseenLevelsAreMissingAndCounted) {
  const TableSource training = file("y,c\n1,a\n2,b\n3,c\n", "train.csv");
  const Schema schema = train(training).schema;
  EXPECT_EQ(predict(file("c\nc\na\n"), schema).features, (Values{2, 0}));

  const TableSource later = file("c,y\nz,1\nb,1\nq,1\nz,1\n");
  for (const auto& [table, unseen] :
       {std::pair(predict(later, schema), kUnseenLevel),
        {read_everywhere(validation_of(training, later, labeled_by("y"))), kGap}}) {
    EXPECT_EQ(table.features, (Values{unseen, 1, unseen, unseen}));
    EXPECT_TRUE(mentions(table.warnings.at(0),
                         "column \"c\" has a level unseen in training in 3 of 4 rows, such as \"q\""));
  }
}

TEST_F(Categories, PredictionReadsColumnsAsTheModelHasThem) {
  const Schema schema = train(file("y,x,c\n1,5,7\n2,6,9\n"), with_categorical({"c"})).schema;
  EXPECT_EQ(predict(file("x,c\n1,9.0\n"), schema).features, (Values{1, 1}));
  EXPECT_TRUE(mentions(predict_error(file("x,c\nred,7\nblue,7\n"), schema),
                       "t.csv:2: column \"x\": \"red\" is not a number"));
  const Schema cities = train(file("y,city\n1,New York\n")).schema;
  EXPECT_EQ(predict(file("city\nNew York\nNew York\n"), cities).features, (Values{0, 0}));
  const Schema unnamed = train(file("1,a\n2,b\n"), labeled_by("0")).schema;
  EXPECT_EQ(predict(file("b\n"), unnamed).features, Values{1});
}

TEST_F(Categories, TrainingThatGoesOnKeepsTheModelsFeaturesLevelsAndClasses) {
  ColumnRoles roles = labeled_by("y", true);
  roles.initial_schema = train(file("y,x,c\np,5,m\nq,6,z\nr,7,z\n"), roles).schema;
  const WholeTable table = train(file("c,extra,y,x\nz,0,r,1\na,0,q,2\n"), roles);
  EXPECT_EQ(table.schema.types.at(1).levels, (Names{"m", "z", "a"}));
  EXPECT_EQ(table.features, (Values{1, 1, 2, 2}));
  EXPECT_EQ(table.labels, (Values{2, 1}));
}

}  // namespace
}  // namespace shardboost
