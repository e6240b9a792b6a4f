#include <fmt/core.h>

#include "dist/thread_communicator.hpp"
#include "reading.hpp"

namespace shardboost {
namespace {

using Queries = FileTest;
using Offsets = FileTest;
using LabelDomain = FileTest;

ColumnRoles ranked_by(const std::string& label, const std::string& group) {
  ColumnRoles roles = labeled_by(label);
  roles.group = group;
  roles.queries = true;
  return roles;
}

std::vector<std::int64_t> query_sizes(const Table& table) {
  std::vector<std::int64_t> sizes;
  const MatrixView queries = table.labeled_rows().queries;
  for (std::size_t row = 0; row < queries.rows; ++row) {
    if (row == 0 || queries.at(row) != queries.at(row - 1)) sizes.push_back(0);
    ++sizes.back();
  }
  return sizes;
}

TEST_F(Queries, StayWholeOnEveryRankWhereverTheyComeFrom) {
  const std::vector<std::int64_t> sizes = {2, 9, 1, 3};
  std::string column = "y,q,x\n";
  std::string ids;
  std::string bare;
  for (std::size_t query = 0; query < sizes.size(); ++query) {
    for (int row = 0; row < sizes[query]; ++row) {
      column += fmt::format("1,{}{},{}\n", query, row % 2 == 0 ? "" : ".0", row);
      ids += fmt::format("1 qid:{} 0:{}\n", query, row);
      bare += fmt::format("1 0:{}\n", row);
    }
  }
  file("2\n9\r\n1\n3", "bare.query");
  const std::vector<std::pair<TableSource, ColumnRoles>> tables = {{file(column), ranked_by("y", "q")},
                                                                   {file(ids, "ids"), ranked_by("", "")},
                                                                   {file(bare, "bare"), ranked_by("", "")}};

  const WholeTable expected = train(tables[0].first, tables[0].second);
  EXPECT_TRUE(mentions(expected.summary, "4 queries"));
  for (const auto& table : tables) {
    EXPECT_EQ(train(table.first, table.second).groups, expected.groups);
    EXPECT_EQ(read_everywhere(validation_of(table.first, table.first, table.second)).groups, expected.groups);
    LoneCommunicator alone;
    const Table whole = read_training_table(alone, table.first, table.second);
    run_on_threads(5, [&](Communicator& ranks) {
      for (const Table& mine :
           {read_training_table(ranks, table.first, table.second), whole.part(ranks.rank(), ranks.size())}) {
        EXPECT_EQ(concatenate_over_ranks<std::int64_t>(ranks, query_sizes(mine)), sizes);
      }
    });
  }
}

TEST_F(Queries, BadOnesAreRefusedWithTheirPlace) {
  const auto error = [&](const std::string& text) { return train_error(file(text), ranked_by("y", "q")); };
  EXPECT_TRUE(
      mentions(error("y,q,x\n1,a,1\n1,b,1\n1,a,1\n"), "t.csv:4: this query also has rows further up"));
  EXPECT_TRUE(mentions(error("y,q,x\n1,a,1\n1,,1\n"), "t.csv:3: column \"q\": the query is missing"));
  EXPECT_TRUE(mentions(error("y,q,x\n1,a,1\n1,a\n1,b,1\n1,b,1\n"), "t.csv:3: the row has 2"));
  std::string long_query = "y,q,x\n1,a,1\n";
  for (std::size_t row = 0; row < 2 * kMostQueryRows; ++row) long_query += "1,b,1\n";
  EXPECT_TRUE(mentions(error(long_query), "t.csv:3: the query that starts here has more than 10000 rows"));

  const TableSource bare = file("1 0:1\n0 0:2\n");
  EXPECT_TRUE(mentions(train_error(bare, ranked_by("", "")), "ranking needs queries"));
  file("1\n2\n", "t.csv.query");
  EXPECT_TRUE(mentions(train_error(bare, ranked_by("", "")), "t.csv.query: the queries have 3 rows in all"));
  file("1\n0.5\n", "t.csv.query");
  EXPECT_TRUE(
      mentions(train_error(bare, ranked_by("", "")), "t.csv.query:2: \"0.5\" is not the number of rows"));
}

TEST_F(Offsets, AreNoFeatureAndPredictionFindsThemByName) {
  ColumnRoles roles = labeled_by("y");
  roles.offset = "O";
  const WholeTable table = train(file("y,o,x\n1,0.5,3\n2,-1,4\n"), roles);
  EXPECT_EQ(table.offsets, (Values{0.5, -1}));
  EXPECT_EQ(table.schema.features, Names{"x"});
  EXPECT_EQ(predict(file("x,o\n5,7\n"), table.schema).offsets, Values{7});

  TableSource renamed = file("x,exposure\n5,8\n");
  EXPECT_TRUE(mentions(predict_error(renamed, table.schema), "no column \"o\" for the offset"));
  renamed.offset = "exposure";
  EXPECT_EQ(predict(renamed, table.schema).offsets, Values{8});
  EXPECT_TRUE(mentions(train_error(file("y,o,x\n1,0,3\n2,,4\n"), roles),
                       "t.csv:3: column \"o\": the offset is missing"));
}

TEST_F(Offsets, WithoutAHeaderFollowTheLayout) {
  ColumnRoles roles = labeled_by("0");
  roles.offset = "2";
  const Schema schema = train(file("1,10,0.5,20\n"), roles).schema;
  for (const char* text : {"1,10,7,20\n", "10,7,20\n"}) {
    const WholeTable table = predict(file(text), schema);
    EXPECT_EQ(table.features, (Values{10, 20}));
    EXPECT_EQ(table.offsets, Values{7});
  }
  EXPECT_TRUE(mentions(predict_error(file("10,20\n"), schema), "cannot be matched"));
}

TEST_F(LabelDomain, ALabelOutsideItIsRefusedByFileAndLine) {
  const auto error = [&](Objective objective, const std::string& label) {
    ColumnRoles roles = labeled_by("y");
    roles.objectives = {Objective::l2, objective};
    return train_error(file("y,x\n1,1\n" + label + ",2\n"), roles);
  };
  EXPECT_TRUE(
      mentions(error(Objective::poisson, "-1"), "t.csv:3: column \"y\": the label is -1, but poisson needs"));
  EXPECT_TRUE(mentions(error(Objective::tweedie, "-0.1"), "tweedie needs"));
  EXPECT_TRUE(mentions(error(Objective::gamma, "0"), "gamma needs"));
  for (const char* grade : {"-1", "1.5", "31"})
    EXPECT_TRUE(mentions(error(Objective::lambdarank, grade), "lambdarank needs"));
  EXPECT_EQ(error(Objective::poisson, "0"), "no error");
  EXPECT_EQ(error(Objective::lambdarank, "30"), "no error");
}

}  // namespace
}  // namespace shardboost
