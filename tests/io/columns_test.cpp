#include "core/data/levels.hpp"
#include "dist/thread_communicator.hpp"
#include "reading.hpp"

namespace shardboost {
namespace {

using Columns = FileTest;
using Classes = FileTest;
using Weights = FileTest;
using SeveralFiles = FileTest;

ColumnRoles weighted_classes() {
  ColumnRoles roles = labeled_by("y", true);
  roles.weight = "w";
  return roles;
}

TEST_F(Columns, AreChosenByNameOrPositionWhateverTheCase) {
  ColumnRoles roles = labeled_by(" Y");
  roles.features = {"c", "0", "B"};
  roles.ignore = {"2"};
  const WholeTable table = train(file("a,y,b,c\n1,2,3,4\n"), roles);
  EXPECT_EQ(table.schema.features, (Names{"c", "a"}));
  EXPECT_EQ(table.schema.label, "y");
  EXPECT_EQ(table.features, (Values{4, 1}));
}

TEST_F(Columns, TheLabelCannotBeAFeature) {
  ColumnRoles roles = labeled_by("y");
  roles.features = {"x", "y"};
  EXPECT_TRUE(mentions(train_error(file("y,x\n1,2\n"), roles), "take it out of --features"));
  EXPECT_TRUE(mentions(train_error(file("y,x\n1,2\n"), labeled_by("")), "--label"));
  EXPECT_TRUE(mentions(train_error(file("1,2\n"), labeled_by("2")), "positions run from 0 to 1"));
}

TEST_F(Columns, ExtraColumnsAreReadExactlyAndAreNotFeatures) {
  ColumnRoles roles = labeled_by("y");
  roles.more_labels = {"z"};
  roles.integer_columns = {"event"};
  roles.group = "site";
  LoneCommunicator alone;
  const Table table = read_training_table(
      alone, file("y,z,event,site,x\n1,2,9007199254740993,007,3\n4,5,-6.0,\"a,b\",7\n"), roles);
  EXPECT_EQ(table.schema.features, Names{"x"});
  EXPECT_EQ(table.schema_for(1).label, "z");
  EXPECT_EQ(table.labeled_rows(1).labels.at(1), 5);
  EXPECT_EQ(table.integer_columns[0], (std::vector<std::int64_t>{9007199254740993, -6}));
  EXPECT_EQ(table.groups,
            (Values{static_cast<double>(group_key("7")), static_cast<double>(group_key("a,b"))}));
  EXPECT_TRUE(mentions(train_error(file("y,z,event,site,x\n1,2,2.5,a,3\n"), roles), "not a 64-bit integer"));
}

TEST_F(Columns, PredictionMatchesByName) {
  const Schema schema = train(file("y,\"a, [b]\",\"<\"\"é\"\" c>\"\n1,2,3\n")).schema;
  EXPECT_EQ(schema.features, (Names{"a, [b]", "<\"é\" c>"}));
  EXPECT_EQ(predict(file("\"<\"\"é\"\" c>\",id,\"A, [B]\",y\n3,x7,2,\n"), schema).features, (Values{2, 3}));
  EXPECT_TRUE(mentions(predict_error(file("y,\"a, [b]\"\n1,2\n"), schema), "no column \"<\"é\" c>\""));
  EXPECT_TRUE(
      mentions(predict_error(file("\"a, [b]\",\"a, [b]\"\n1,2\n"), schema), "duplicate name \"a, [b]\""));
}

TEST_F(Columns, OneColumnNeverServesTwoFeatures) {
  const Schema schema = train(file("y,a,A\n1,2,3\n")).schema;
  EXPECT_EQ(predict(file("A,a\n3,2\n"), schema).features, (Values{2, 3}));
  EXPECT_TRUE(mentions(predict_error(file("y,a\n1,2\n"), schema), "differ only in case"));
}

TEST_F(Columns, PredictionKeepsRowsOfMissingValuesAndTakesNoRows) {
  const Schema schema = train(file("y,a,b\n1,2,3\n")).schema;
  const WholeTable table = predict(file("a,b\n,\n1,2\n"), schema);
  EXPECT_EQ(table.features, (Values{kGap, kGap, 1, 2}));
  EXPECT_TRUE(mentions(table.warnings.at(0), "every feature is missing in 1 of 2 rows"));
  EXPECT_EQ(predict(file("a,b\n"), schema).features, Values{});
}

TEST_F(Columns, WithoutAHeaderPredictionFindsTheLayoutFromItsWidth) {
  ColumnRoles roles = labeled_by("1");
  roles.ignore = {"4"};
  const Schema schema = train(file("10,1,20,30,9\n"), roles).schema;
  EXPECT_EQ(schema.features, (Names{"f0", "f2", "f3"}));
  for (const char* text : {"10,1,20,30,9\n", "10,20,30,9\n", "10,20,30\n", "p,q,r\n10,20,30\n"}) {
    EXPECT_EQ(predict(file(text), schema).features, (Values{10, 20, 30})) << text;
  }
  EXPECT_TRUE(mentions(predict_error(file("10,20\n"), schema), "its 2 columns cannot be matched"));
}

TEST_F(Columns, NamedFeaturesMatchAFileWithoutNamesOnlyIfTheCountIsRight) {
  const Schema schema = train(file("y,a,b\n1,2,3\n")).schema;
  EXPECT_EQ(predict(file("2,3\n"), schema).warnings.size(), 1U);
  EXPECT_TRUE(mentions(predict_error(file("1,2,3\n"), schema), "add a header"));
}

TEST_F(Classes, NumbersSortByValueAndEqualOnesAreOneClass) {
  const WholeTable table = train(file("y,x\n100,1\n7.0,1\n-1,1\n3,1\n7,1\n1e2,1\n"), labeled_by("y", true));
  EXPECT_EQ(table.schema.classes, (Names{"-1", "3", "7", "100"}));
  EXPECT_EQ(table.labels, (Values{3, 2, 0, 1, 2, 3}));
}

TEST_F(Classes, WordsSortAsTextOverAllRanks) {
  const WholeTable table = train(file("y,x\nnone,1\nnone,1\n9,1\n 10 ,1\nbig,1\n"), labeled_by("y", true));
  EXPECT_EQ(table.schema.classes, (Names{"10", "9", "big", "none"}));
  EXPECT_EQ(table.labels, (Values{3, 3, 1, 0, 2}));
}

TEST_F(Classes, LongIdentifiersStayDistinct) {
  const TableSource source = file("y,x\n9007199254740993,1\n9007199254740992,1\n");
  EXPECT_EQ(train(source, labeled_by("y", true)).labels, (Values{1, 0}));
}

TEST_F(Classes, AMissingLabelIsRefused) {
  EXPECT_TRUE(mentions(train_error(file("y,x\na,1\nNaN,1\n"), labeled_by("y", true)),
                       "t.csv:3: column \"y\": the label is missing"));
}

TEST_F(Classes, AColumnOfAmountsIsRefused) {
  std::string text = "y,x\n";
  for (int row = 0; row <= 10'000; ++row) text += std::to_string(row) + ",1\n";
  EXPECT_TRUE(mentions(train_error(file(text), labeled_by("y", true)), "more than 10000 classes"));
}

TEST_F(Classes, ValidationUsesTheTrainingMap) {
  const TableSource training = file("y,w,x\n1,1,5\n2,1,6\n3,1,7\n");
  const WholeTable table =
      read_everywhere(validation_of(training, file("x,y\n8,3.0\n9,2\n", "v.csv"), weighted_classes()));
  EXPECT_EQ(table.labels, (Values{2, 1}));
  EXPECT_EQ(table.features, (Values{8, 9}));
  EXPECT_EQ(table.weights, Values{});
  EXPECT_TRUE(mentions(
      error_everywhere(validation_of(training, file("x,y\n8,1\n9,4\n", "v.csv"), weighted_classes())),
      "v.csv:3: column \"y\": no training row has the class \"4\""));
}

TEST_F(Weights, RowsOfWeightZeroMakeNoClassAndMayHoldWildValues) {
  const WholeTable table = train(file("y,w,x\nb,2,1\nzebra,0,1e300\n,0,-inf\nc,0.5,2\n"), weighted_classes());
  EXPECT_EQ(table.schema.classes, (Names{"b", "c"}));
  EXPECT_EQ(table.labels, (Values{0, 0, 0, 1}));
  EXPECT_EQ(table.weights, (Values{2, 0, 0, 0.5}));
}

TEST_F(Weights, BadOnesAreRefused) {
  const auto error = [&](const char* text) { return train_error(file(text), weighted_classes()); };
  EXPECT_TRUE(
      mentions(error("y,w,x\na,1,1\nb,-1,1\n"), "t.csv:3: column \"w\": the weight \"-1\" is negative"));
  EXPECT_TRUE(mentions(error("y,w,x\na,,1\n"), "the weight is missing"));
  EXPECT_TRUE(mentions(error("y,w,x\na,1e31,1\n"), "too large"));
  EXPECT_TRUE(mentions(error("y,w,x\na,0,1\nb,0,1\n"), "every weight is zero"));
}

TEST_F(Weights, ComeFromASideFile) {
  const TableSource source = file("y,x\n1,1\n2,1\n3,1\n");
  file("0.5\r\n2\r\n\r\n3", "t.csv.weight");
  EXPECT_EQ(train(source).weights, (Values{0.5, 2, 3}));
  file("1\n2\n", "t.csv.weight");
  EXPECT_TRUE(mentions(train_error(source), "t.csv.weight: there are 2 weights"));
  file("1\n-2\n3\n", "t.csv.weight");
  EXPECT_TRUE(mentions(train_error(source), "t.csv.weight:2: the weight \"-2\" is negative"));
}

TEST_F(SeveralFiles, AreReadInOrderAndAFolderByName) {
  TableSource source = file("y,a,b\n1,10,11");
  file("b;a;y\n31;30;3\n", "parts/2.csv");
  file("2,20,21\n", "parts/1.csv");
  file("", "parts/3.csv");
  file("done", "parts/_SUCCESS");
  file("junk", "parts/.hidden");
  source.paths.push_back(path_of("parts"));
  const WholeTable table = train(source);
  EXPECT_EQ(table.labels, (Values{1, 2, 3}));
  EXPECT_EQ(table.features, (Values{10, 11, 20, 21, 30, 31}));
  EXPECT_TRUE(mentions(table.warnings.at(0), "3.csv is empty"));
}

TEST_F(SeveralFiles, MustAllExistAndHaveTheColumns) {
  TableSource source = file("y,a\n1,2\n");
  source.paths.push_back(path_of("u.csv"));
  EXPECT_TRUE(mentions(train_error(source), "u.csv: cannot be read: No such file"));
  file("y,b\n1,2\n", "u.csv");
  EXPECT_TRUE(mentions(train_error(source), "u.csv: there is no column \"a\""));
}

TEST_F(SeveralFiles, RanksThatSeeOtherDataAreRefused) {
  const std::vector<TableSource> sources = {file("y,a\n1,2\n"), file("y,a\n1,2\n3,4\n", "u.csv")};
  const auto work = [&](Communicator& ranks) {
    read_training_table(ranks, sources[ranks.rank()], labeled_by("y"));
  };
  EXPECT_TRUE(mentions(error_of([&] { run_on_threads(2, work); }), "rank 1 and rank 0 see different data"));
}

}  // namespace
}  // namespace shardboost
