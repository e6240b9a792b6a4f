#include <fmt/core.h>

#include <functional>

#include "reading.hpp"

// Files that could be read in two ways are read rightly, or the message names the option that settles it.

namespace shardboost {
namespace {

using AmbiguousText = FileTest;

std::string lines_from(int count, const std::function<std::string(int)>& line) {
  std::string text;
  for (int row = 0; row < count; ++row) text += line(row) + '\n';
  return text;
}

TEST_F(AmbiguousText, RowsBetweenTwoStrayQuotesAreCountedAndCanBeHad) {
  const struct {
    int rows, from, to;
    const char *opening, *closing;
  } cases[] = {{400, 250, 350, "\"", "\""},
               {9, 0, 1, "\"", "\""},
               {50, 3, 49, "\"big screen", "27\""},
               {27'000, 26'000, 26'900, "\"", "\""}};
  for (const auto& each : cases) {
    TableSource source = file("a\titem\ty\n" + lines_from(each.rows, [&](int row) {
                                return fmt::format("{0}\t{1}\t{0}", row,
                                                   row == each.from ? each.opening
                                                   : row == each.to ? each.closing
                                                                    : "some kind");
                              }));
    const std::string warning = train(source).warnings.at(0);
    EXPECT_TRUE(mentions(warning, fmt::format("t.csv:{}: a quote opens here", each.from + 2)));
    EXPECT_TRUE(mentions(warning, fmt::format(" {} lines that look like rows", each.to - each.from + 1)));
    EXPECT_TRUE(mentions(warning, "--quotes none"));
    source.quotes = Quoting::none;
    EXPECT_EQ(train(source).labels.size(), each.rows);
  }
  EXPECT_TRUE(mentions(train_error(file("c,y\na,1\n\",2\nb,3\n")), "--quotes none"));
  EXPECT_TRUE(mentions(train_error(file("c,d,y\na,b,1\na,b,1\n\",b,2\na,\",3\n")), "--quotes none"));
}

TEST_F(AmbiguousText, CellsOfSeveralLinesGetNoWarning) {
  EXPECT_EQ(train(file("note,y\n\"Roses, red\nviolets, blue\nand so on\",1\n\"a\nb\",2\n")).warnings,
            Names{});
  TableSource source = file("note,y\n\"a,1\nb\",2\n");
  source.quotes = Quoting::doubled;
  EXPECT_EQ(train(source).warnings, Names{});
}

TEST_F(AmbiguousText, QuotesAfterBackslashesAreNamedAndCanBeRead) {
  for (const char* text :
       {"\"c\",\"y\"\n\"a \\\"b, c\\\"\",1\n\"5\\\"\",2\n\"C:\\dir\",3\n",
        "\"c\" \"y\"\n\"1\" \"a \\\"b, c\\\"\" 1\n\"2\" \"5\\\"\" 2\n\"3\" \"C:\\\\dir\" 3\n"}) {
    TableSource source = file(text);
    EXPECT_TRUE(mentions(train_error(source), "--quotes backslash"));
    source.quotes = Quoting::backslash;
    EXPECT_EQ(train(source).schema.types.at(0).levels, (Names{"5\"", "C:\\dir", "a \"b, c\""}));
  }
  EXPECT_TRUE(mentions(train(file("c,y\nx,1\n\"a \\\"b\\\" c\",2\n")).warnings.at(0),
                       "t.csv:3: a cell keeps its quotes"));
}

std::string rows_of_regions() {
  return lines_from(30, [](int row) {
    return fmt::format("{},{}.5,{}.25,{}", row % 2 == 0 ? "north" : "south", row, 30 - row, row % 7);
  });
}

TEST_F(AmbiguousText, ANumberBeyondTheLastPositionNamesItsColumn) {
  for (const char* title : {"", "\"Source\",\"An office\",\n\n\"Updated\",\"2020-01-31\",\n\n"}) {
    const WholeTable table =
        train(file(title + ("region,2012,2013,2014\n" + rows_of_regions())), labeled_by("2014"));
    EXPECT_EQ(table.schema.features, (Names{"region", "2012", "2013"}));
    EXPECT_EQ(table.labels.size(), 30U);
  }
}

TEST_F(AmbiguousText, AFirstRowOfYearsOrOtherNumericNamesIsAskedAbout) {
  for (const std::string header : {"region,2012,2013,2014", "region,2020,2010,1995", "region,5,10,15",
                                   "region,400,402.5,410", "region,2020-01,2020-02,2020-03"}) {
    TableSource source = file(header + '\n' + rows_of_regions());
    EXPECT_TRUE(mentions(train_error(source, labeled_by("3")), "--header or --no-header")) << header;
    source.header = true;
    EXPECT_EQ(train(source, labeled_by("3")).labels.size(), 30U);
  }
  EXPECT_TRUE(mentions(train_error(file("2012,2013\n1900,2500\n2600,1500\n"), labeled_by("1")), "--header"));
}

TEST_F(AmbiguousText, ATitleThatIsTakenForTheHeaderIsNamed) {
  EXPECT_TRUE(
      mentions(train(file("Sales,,\n1,2,3\n4,5,6\n"), labeled_by("2")).warnings.at(0), "--skip-lines"));
}

TEST_F(AmbiguousText, OrdinaryFirstRowsAreStillData) {
  for (const std::string first : {"north,1,2,3", "rare,7.5,3.25,2", "rare,-1,-1,-1", "north,2012,2013,2014"})
    EXPECT_EQ(train(file(first + '\n' + rows_of_regions()), labeled_by("3")).labels.size(), 31U) << first;
  EXPECT_EQ(train(file("1990,1995\n1980,2001\n1970,1975\n"), labeled_by("1")).labels.size(), 3U);
}

TEST_F(AmbiguousText, NumbersLinedUpByBlanksBeforeATabAreColumns) {
  const WholeTable table =
      train(file("18.0   8   307.0\t\"ford torino\"\n15.0   4   ?    \t\"fiat x1.9\"\n"), labeled_by("0"));
  EXPECT_EQ(table.features, (Values{8, 307, 1, 4, kGap, 0}));
  EXPECT_EQ(train(file("a\t1 2 3\nb\t4 5 6\n"), labeled_by("1")).features, (Values{0, 2, 3, 1, 5, 6}));
  for (const char* text :
       {"1\t5 kg\n2\t6 kg\n", "1\t2024-01-31 10:00\n2\t2024-01-31 11:00\n", "y\tlist\n1\t1 2 3\n2\t4 5 6\n"})
    EXPECT_EQ(train(file(text), labeled_by("0")).schema.features.size(), 1U) << text;
}

TEST_F(AmbiguousText, FortransExponentsAreRead) {
  EXPECT_EQ(train(file("y,x\n1,1.5D+03\n2,-2.5d-1\n3,1.0D2\n4,3D+01\n")).features,
            (Values{1500, -0.25, 100, 30}));
  EXPECT_EQ(train(file("y,x\n1,12D3\n2,3D\n")).schema.types.at(0).levels, (Names{"12D3", "3D"}));
}

TEST_F(AmbiguousText, UnderscoresBetweenDigitsAreNamed) {
  EXPECT_TRUE(mentions(train(file("y,x\n1,1_000\n2,25_000.5\n3,7\n")).warnings.at(0),
                       "underscores between its digits"));
  EXPECT_TRUE(mentions(train_error(file("y,x\n1,1_000\n2,5\n3,7\n")),
                       "t.csv:2: column \"x\": \"1_000\" has underscores"));
  EXPECT_EQ(train(file("y,x\n1,2019_1\n2,a_000\n")).warnings, Names{});
}

TEST_F(AmbiguousText, LevelsThatDifferOnlyInTheirBlanksAreNamed) {
  for (const char* text : {"y,c\n1,New York\n2,New\u00a0York\n", "y,c\n1,New York\n2,New  York\n"})
    EXPECT_TRUE(mentions(train(file(text)).warnings.at(0), "differ only in their blanks"));
}

TEST_F(AmbiguousText, AccentsInTwoUnicodeFormsAreNamed) {
  for (const char* text : {"y,c\n1,caf\u00e9\n2,cafe\u0301\n", "y,c\n1,\ud55c\n2,\u1112\u1161\u11ab\n"})
    EXPECT_TRUE(mentions(train(file(text)).warnings.at(0), "differ only in the Unicode form"));
  EXPECT_TRUE(mentions(train(file("y,x\n\u00e9,1\ne\u0301,2\n"), labeled_by("y", true)).warnings.at(0),
                       "the label has levels"));
  const Schema schema = train(file("y,caf\u00e9\n1,\u00e9\n")).schema;
  EXPECT_TRUE(mentions(predict(file("caf\u00e9\ne\u0301\n"), schema).warnings.at(0), "another Unicode form"));
  EXPECT_TRUE(mentions(predict_error(file("x,cafe\u0301\n1,a\n"), schema), "another Unicode form"));
}

}  // namespace
}  // namespace shardboost
