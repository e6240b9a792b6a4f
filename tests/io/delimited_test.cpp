#include <array>
#include <cmath>
#include <random>

#include "encoding.hpp"
#include "io/text/csv_writer.hpp"
#include "reading.hpp"

namespace shardboost {
namespace {

using namespace std::string_literals;
using Delimited = FileTest;

TEST_F(Delimited, EveryWayOfSavingATableGivesTheSameTable) {
  const Names variants = {
      "y,a,b\n1,-1.5,1234.5\n0,2,\n",
      "\xef\xbb\xbfy,a,b\r\n1,-1.5,1234.5\r\n0,2,",
      "y,a,b\r1,-1.5,1234.5\r0,2,NA\r",
      "\ny,a,b\r\n\r\n1,-1.5,1234.5\n  \n0,2,null\r\r\n,,\n\n",
      "y\ta\tb\n1\t-1.5\t1234.5\n0\t2\t\n",
      "y|a|b\n1|-1.5|1234.5\n0|2|?\n",
      "  y   a b\n1 -1.5\t1234.5 \n0 2 nan\n",
      "y;a;b\n1;-1,5;1.234,5\n0;2;#N/A\n",
      "sep=;\ny;a;b\n1;-1,5;1\u00a0234,5\n0;2;N/A\n",
      "\"y\",\"a\",\"b\"\n\"1\",\"-1.5\",\"1,234.5\"\n\"0\",\"2\",\"\"\n",
      "y , a, b \n 1, -1.5 , \"1234.5\" \n0,2, \n",
      "y,a,b\ntrue,\u22121.5,1.2345e3\nFALSE,+2,None\n",
      "y,a,b,\n1,-1.5,1234.5,\n0,2,,\n",
      "y,a,b\n1,-1.5,1234.5,\n0,2,,\n",
      "y,a,b,\n1,-1.5,1234.5\n0,2,\n",
      ",y,a,b\n0,1,-1.5,1234.5\n1,0,2,\n",
      "\"y\" \"a\" \"b\"\n\"1\" 1 -1.5 1234.5\n\"2\" 0 2 NA\n",
      "\"\",\"y\",\"a\",\"b\"\n\"1\",1,-1.5,1234.5\n\"2\",0,2,NA\n",
      "y,a,b\n0,1,-1.5,1234.5\n1,0,2,\n",
      "...1,y,a,b\n1,1,-1.5,1234.5\n2,0,2,NA\n",
      "y a b\n1 -1,5 1234,5\n0 2 NA\n",
      "Sales by month\n\ny,a,b\n1,-1.5,1234.5\n0,2,\n",
      "Sales,,\n,,\ny,a,b\n1,-1.5,1234.5\n0,2,\n",
      "# made by a script\nExported:,2024\ny,a,b\n1,-1.5,1234.5\n0,2,\n",
      "# y a b\n1 -1.5 1234.5\n0 2 nan\n",
      "# y,a,b\n1,-1.5,1234.5\n0,2,nan\n",
      as_utf16("y\ta\tb\r\n1\t-1.5\t1234.5\r\n0\t2\t\r\n", false),
  };
  for (const std::string& text : variants) {
    SCOPED_TRACE(text);
    const WholeTable table = train(file(text));
    EXPECT_EQ(table.schema.features, (Names{"a", "b"}));
    EXPECT_EQ(table.features, (Values{-1.5, 1234.5, 2, kGap}));
    EXPECT_EQ(table.labels, (Values{1, 0}));
  }
}

TEST_F(Delimited, QuotedSeparatorsAndLineBreaksStayInTheirCell) {
  ColumnRoles roles = labeled_by("y");
  roles.ignore = {"note", "time"};
  const WholeTable table =
      train(file("\xef\xbb\xbfnote,time,y,x\r\n\"a, b\r\n1,2,3,4\r\n\"\"c\"\"\",12:30:05,1,5\r\n"
                 "5\" disk,01:02:03,2,6\r\n\"Yes\" she said,9:15,3,"),
            roles);
  EXPECT_EQ(table.labels, (Values{1, 2, 3}));
  EXPECT_EQ(table.features, (Values{5, 6, kGap}));
}

TEST_F(Delimited, RandomQuotedTextLosesNoRow) {
  std::mt19937 random(1);
  ColumnRoles roles = labeled_by("y");
  roles.ignore = {"note"};
  for (int trial = 0; trial < 100; ++trial) {
    CsvWriter csv;
    csv.text("note").text("x").text("y").end_row();
    Values expected(1 + random() % 12);
    for (double& value : expected) {
      std::string note(random() % 30, ' ');
      for (char& c : note) c = "\"\n\r, 1a"[random() % 7];
      value = std::ldexp(static_cast<double>(random()), static_cast<int>(random() % 200) - 100);
      csv.text(note).number(value).number(-value).end_row();
    }
    ASSERT_EQ(train(file(csv.str()), roles).features, expected) << csv.str();
  }
}

TEST_F(Delimited, ALargeFileIsReadInOrderAndItsFirstErrorIsReported) {
  constexpr int kRows = 30'000;
  const std::string note = ",\"" + std::string(40, 'x') + "\r\n" + std::string(40, 'y') + "\"\r\n";
  std::string text = "y,x,note\r\n";
  Values expected;
  for (int row = 0; row < kRows; ++row) {
    text.append("1,").append(std::to_string(row)).append(note);
    expected.push_back(row);
  }
  ColumnRoles roles = labeled_by("y");
  roles.ignore = {"note"};
  EXPECT_EQ(train(file(text), roles).features, expected);

  text.replace(text.find(",15000,"), 7, ",15OOO,");
  EXPECT_TRUE(mentions(train_error(file(text + "1,x,\r\n"), roles), "t.csv:30002: column \"x\": \"15OOO\""));
  text.replace(text.find(",15OOO,"), 7, ",1,2,3,");
  EXPECT_TRUE(mentions(train_error(file(text + "1,2\r\n"), roles), "t.csv:30002: the row has 5"));
}

TEST_F(Delimited, ExtremeAndAdjacentValuesAreKeptExactly) {
  const WholeTable table =
      train(file("y,x\n1,inf\n1,-Infinity\n1,1e300\n1,-0.0\n1,5e-324\n1,1.0000000000000002\n"
                 "1,1700000000\n1,1700000001\n1,1e999\n"));
  EXPECT_EQ(table.features, (Values{kInfinity, -kInfinity, 1e300, 0, 5e-324, std::nextafter(1.0, 2.0),
                                    1700000000, 1700000001, kInfinity}));
  EXPECT_TRUE(std::signbit(table.features[3]));
}

TEST_F(Delimited, BadInputIsRefusedWithItsPlaceAndCause) {
  const std::vector<std::array<std::string, 2>> cases = {
      {"y,x\n1,2\n\n3\n4,5\n", "t.csv:4: the row has 1 comma-separated cell, but the header has 2"},
      {"y,x\r1,2\r3,4,5\r", "t.csv:3: the row has 3 comma-separated cells"},
      {"y,x\n1,2\n3,\"12,5O\"\n", "t.csv:3: column \"x\": \"12,5O\" is not a number"},
      {"y,x\n1,1\n2,2\n3,blue\n",
       "t.csv:4: column \"x\": \"blue\" is not a number (correct it, or list the column under --categorical"},
      {"y,x\n1,$5\n2,$6.50\n", "t.csv:2: column \"x\": \"$5\" is not a plain number"},
      {"y,x\n1,5\n2,(6)\n", "t.csv:3: column \"x\": \"(6)\" is not a plain number"},
      {"y;x\n1;987\n2;1.234\n", "t.csv:3: column \"x\": \"1.234\" is ambiguous"},
      {"y,x\n1,2\ny,x\n3,4\n", "t.csv:3: the header is repeated"},
      {"y,x\n1,\"1,234\"\n2,7\n", "--decimal"},
      {"y,x\n1,2\n2,\"3\n4,5\n", "t.csv:3: a quote opens"},
      {"y,x\n1,\"a\n2,\"b\n", "t.csv:2: a quote opens"},
      {"y,x\n1,2\nnan,3\n", "t.csv:3: column \"y\": the label is missing"},
      {"y,x\n1,2\n-inf,3\n", "t.csv:3: column \"y\": the label \"-inf\" is too large"},
      {"y,x\n1e76,2\n", "t.csv:2: column \"y\": the label \"1e76\" is too large"},
      {"y,x\ncat,2\n", "--objective"},
      {"y,x\n0,kg\n1,2\n3,4\n", "t.csv:2: column \"x\": \"kg\" is not a number"},
      {"y,x\n1,2\n1,\x1b[31m\n", "\"\\x1b[31m\""},
      {"y,x,x\n1,2,3\n", "columns 1 and 2 have the duplicate name \"x\""},
      {"z,x\n1,2\n", "no column \"y\" for --label; its columns are \"z\", \"x\""},
      {"y\n1\n", "no column is left to be a feature"},
      {"y,x\n", "there are no rows"},
      {"\n\n", "the file is empty"},
      {"\x1f\x8b\x08\0"s, "the gzip data is damaged (it is cut short)"},
      {"PK\x03\x04", "is a zip archive"},
  };
  for (const auto& [text, expected] : cases) EXPECT_TRUE(mentions(train_error(file(text)), expected));
}

TEST_F(Delimited, AFirstRowOfDataIsNeverTakenForAHeader) {
  EXPECT_EQ(train(file("0,1,2\n1,3,4\n"), labeled_by("0")).labels, (Values{0, 1}));
  EXPECT_EQ(train(file("cat,NA\ndog,4\n"), labeled_by("0", true)).labels, (Values{0, 1}));
  EXPECT_EQ(train(file("1,5;2,5\n3,5;4\n"), labeled_by("0")).labels, (Values{1.5, 3.5}));
  EXPECT_TRUE(mentions(train_error(file("1,x2,3\n4,5,6\n"), labeled_by("0")),
                       "t.csv:1: column 1: \"x2\" is not a number"));
  EXPECT_TRUE(mentions(train_error(file("Title\n1,2\n3,4\n"), labeled_by("0")), "--skip-lines"));
  EXPECT_TRUE(mentions(train_error(file("1,2\n4,5,6\n7,8,9\n"), labeled_by("0")), "t.csv:2: the row has 3"));
}

TEST_F(Delimited, AHeaderIsFoundWithoutNamesInTheOptions) {
  EXPECT_EQ(train(file("t,u\n1,2\n"), labeled_by("0")).schema.features, Names{"u"});
  EXPECT_EQ(train(file("t,u\n1,2024-01-31\n"), labeled_by("0")).schema.features, Names{"u"});
  EXPECT_EQ(train(file("t,u\na,x\nb,x\na,x\n"), labeled_by("0", true)).schema.features, Names{"u"});
  EXPECT_EQ(train(file("b,x\na,x\nb,x\na,x\n"), labeled_by("0", true)).labels.size(), 4U);
  EXPECT_EQ(train(file(",0,1,2\n0,1.5,2.5,3\n"), labeled_by("2")).features, (Values{1.5, 2.5}));
}

TEST_F(Delimited, EachGuessCanBeOverridden) {
  TableSource source = file("7:7\n10:20\n1,234:5\n");
  source.skip_lines = 1;
  source.separator = ':';
  source.header = true;
  source.decimal_mark = ',';
  const WholeTable table = train(source, labeled_by("20"));
  EXPECT_EQ(table.schema.features, Names{"10"});
  EXPECT_EQ(table.features, Values{1.234});
}

TEST_F(Delimited, TheSummarySaysWhatWasUnderstood) {
  EXPECT_TRUE(mentions(train(file("Title\ny;a;b\n1;2,5;3\n2;3;4\n")).summary,
                       "t.csv: 2 rows, 2 features (2 numeric, 0 categorical); semicolon-separated, with a "
                       "header, decimal commas, starting on line 2"));
}

TEST_F(Delimited, ReadsDigitsThatAreGroupedAsInIndia) {
  const auto values_of = [&](const char* text) { return train(file(text)).features; };
  EXPECT_EQ(values_of("y,x\n1,\"1,00,000.5\"\n2,\"-12,34,56,789\"\n3,\"45,000\"\n"),
            (Values{100000.5, -123456789, 45000}));
  EXPECT_EQ(values_of("y\tx\n1\t1,23,456\n2\t7\n"), (Values{123456, 7}));
}

TEST_F(Delimited, AFileThatShowsNoDecimalMarkFollowsEarlierOnesWithItsSeparator) {
  const auto validate = [&](const char* training, const char* validation) {
    return read_everywhere(validation_of(file(training), file(validation, "v.csv"), labeled_by("y")))
        .features;
  };
  EXPECT_EQ(validate("y;x\n1;2,5\n", "y;x\n1;1.234\n2;1,234\n"), (Values{1234, 1.234}));
  EXPECT_EQ(validate("y\tx\n1\t2,5\n", "y\tx\n1\t1.234\n"), Values{1234});
  EXPECT_EQ(validate("y\tx\n1\t2.5\n", "y\tx\n1\t1,234\n"), Values{1234});
  EXPECT_EQ(validate("y;x\n1;2,5\n", "y;x\n1;1.5\n2;1.234\n"), (Values{1.5, 1.234}));
  EXPECT_EQ(validate("y;x\n1;2,5\n", "y,x\n1,1.234\n"), Values{1.234});

  TableSource parts = file("y;x\n1;2,5\n");
  parts.paths.push_back(file("y;x\n1;1.234\n", "u.csv").paths[0]);
  EXPECT_EQ(train(parts).features, (Values{2.5, 1234}));
}

TEST_F(Delimited, BlankLinesInALoneColumnAreMissingValuesUnlessTheyAreSpacing) {
  const Schema schema = train(file("y,x\n1,2\n")).schema;
  const auto values = [&](const std::string& text) { return predict(file(text), schema).features; };
  for (const char* text :
       {"x\n1\n\n3\n\n", "x\r\n1\r\n\r\n3\r\n\r\n", "x\r\"1\"\r \r3\r\r", "x\n1\n\"\"\n3\nNA"})
    EXPECT_EQ(values(text), (Values{1, kGap, 3, kGap})) << text;
  EXPECT_EQ(values("\n1\n3\n"), (Values{kGap, 1, 3}));
  for (const char* text : {"x\n1\n3\n\n\n", "x\r\r\n1\r\r\n3\r\r\n", "\nx\n1\n3\n", "1\n\n3\n"})
    EXPECT_EQ(values(text), (Values{1, 3})) << text;

  const WholeTable table = predict(file("x\n1\n\n3\n"), schema);
  EXPECT_TRUE(mentions(table.summary, "a blank line being a missing value"));
  EXPECT_TRUE(mentions(table.warnings.at(0), "every feature is missing in 1 of 3 rows"));
}

TEST_F(Delimited, NamesThatLookLikeTheStartOfAnotherFormatAreNames) {
  for (const std::string name : {"[0]", "{a}", "<b>", "@id", "%", "PAR1", "FEA1", "X", "RDX3", "version"})
    EXPECT_EQ(train(file(name + ",y\n1,2\n")).schema.features, Names{name});
}

TEST_F(Delimited, WindowsNamesBecomeUtf8) {
  EXPECT_EQ(train(file("y,caf\xe9 \x80\n1,2\n")).schema.features, Names{"café €"});
}

TEST_F(Delimited, DamagedTextIsReadOrRefusedAlikeOnAnyNumberOfRanks) {
  std::mt19937 random(2);
  const TableSource clean = file("y,a,b\n1,2.5,3\n0,\"4\",\n1,5,6\n0,7,8e1\n");
  const std::string original = contents_of("t.csv");
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string text = original;
    for (int edit = 0; edit < 2; ++edit) text[random() % text.size()] = "\"\n\r,;\t :#1\xff"[random() % 12];
    SCOPED_TRACE(text);
    file(text);
    if (train_error(clean) == "no error") {
      EXPECT_FALSE(train(clean).labels.empty());
    } else {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace shardboost
