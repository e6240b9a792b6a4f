#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "reading.hpp"
#include "support/skip.hpp"

namespace shardboost {
namespace {

using Libsvm = FileTest;
using Npy = FileTest;
using RealTables = FileTest;

TEST_F(Libsvm, IndexesAreUsedAsWrittenAndAbsentEntriesAreZero) {
  TableSource source = file("# comment\nlabel features\n+1 qid:3 2:0.5 0:1 # why\r\n\n-1\n-1\t1:0  2:nan");
  const WholeTable table = train(source, labeled_by(""));
  EXPECT_EQ(table.schema.features, (Names{"f0", "f1", "f2"}));
  EXPECT_EQ(table.labels, (Values{1, -1, -1}));
  EXPECT_EQ(table.features, (Values{1, 0, 0.5, 0, 0, 0, 0, 0, kGap}));
  source.absent_is_missing = true;
  EXPECT_EQ(train(source, labeled_by("")).features, (Values{1, kGap, 0.5, kGap, kGap, kGap, kGap, 0, kGap}));
}

TEST_F(Libsvm, PredictionInputMayBeNarrowerOrWiderOrUnlabeled) {
  ColumnRoles roles = labeled_by("");
  roles.ignore = {"0"};
  const Schema schema = train(file("1 1:1 2:2\n"), roles).schema;
  EXPECT_EQ(predict(file("0 1:5\n"), schema).features, (Values{5, 0}));
  EXPECT_EQ(predict(file("2:6 9:1\n"), schema).features, (Values{0, 6}));
}

TEST_F(Libsvm, BadRowsAreRefusedWithTheirLine) {
  const auto error = [&](const std::string& row) {
    return train_error(file("1 1:1 2:1 3:1\n" + row), labeled_by(""));
  };
  EXPECT_TRUE(mentions(error("1 1:x"), "t.csv:2: feature 1: \"x\" is not a number"));
  EXPECT_TRUE(mentions(error("1 -1:2"), "t.csv:2: \"-1:2\" is not of the form index:value"));
  EXPECT_TRUE(mentions(error("1 2:1 2:3"), "t.csv:2: feature 2 is given twice"));
  EXPECT_TRUE(mentions(error("1 99999999999:1"), "t.csv:2: feature 99999999999 is beyond the limit"));
  EXPECT_TRUE(mentions(error("2:1"), "t.csv:2: label: the label is missing"));
}

TEST_F(Libsvm, AColumnOfTimesDoesNotMakeATableLibsvm) {
  ColumnRoles roles = labeled_by("0");
  roles.ignore = {"1"};
  EXPECT_EQ(train(file("1\t12:30\t5\n0\t13:45\t6\n"), roles).features, (Values{5, 6}));
}

template <class T>
std::string npy(const std::string& type, const std::string& shape, const std::vector<T>& values,
                bool fortran = false) {
  const std::string header = "{'descr': '" + type + "', 'fortran_order': " + (fortran ? "True" : "False") +
                             ", 'shape': " + shape + ", }\n";
  std::string bytes = "\x93NUMPY";
  bytes += {1, 0, static_cast<char>(header.size()), 0};
  bytes += header;
  for (const T& value : values) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    if (type[0] == '>') std::reverse(bytes.end() - sizeof value, bytes.end());
  }
  return bytes;
}

TEST_F(Npy, EveryTypeOrderAndByteOrderGivesTheSameTable) {
  const Names arrays = {
      npy<double>("<f8", "(2, 3)", {1, 2, 3, 0, 5, 6}),
      npy<double>(">f8", "(2, 3)", {1, 0, 2, 5, 3, 6}, true),
      npy<float>("<f4", "(2, 3)", {1, 0, 2, 5, 3, 6}, true),
      npy<std::uint16_t>("<f2", "(2, 3)", {0x3C00, 0x4000, 0x4200, 0, 0x4500, 0x4600}),
      npy<std::int64_t>("<i8", "(2, 3)", {1, 2, 3, 0, 5, 6}),
      npy<std::int32_t>(">i4", "(2L, 3L)", {1, 2, 3, 0, 5, 6}),
      npy<std::uint8_t>("|u1", "(2, 3)", {1, 2, 3, 0, 5, 6}),
  };
  for (const std::string& bytes : arrays) {
    const WholeTable table = train(file(bytes, "t.npy"), labeled_by("0", true));
    EXPECT_EQ(table.features, (Values{2, 3, 5, 6})) << table.summary;
    EXPECT_EQ(table.labels, (Values{1, 0})) << table.summary;
    EXPECT_EQ(table.schema.classes, (Names{"0", "1"}));
  }
}

TEST_F(Npy, TimesASecondApartStayDistinct) {
  const TableSource source = file(npy<double>("<f8", "(2, 2)", {1700000000, 0.1, 1700000001, 0.2}));
  const WholeTable table = train(source, labeled_by("1"));
  EXPECT_EQ(table.features, (Values{1700000000, 1700000001}));
  EXPECT_EQ(table.labels, (Values{0.1, 0.2}));
}

TEST_F(Npy, NumbersInPlaceOfTimesAreSecondsWithAWarning) {
  const Schema schema = train(file("1,2024-01-31\n"), labeled_by("0")).schema;
  const WholeTable table = predict(file(npy<double>("<f8", "(1, 1)", {1700000000})), schema);
  EXPECT_EQ(table.features, Values{1700000000});
  EXPECT_TRUE(mentions(table.warnings.at(0), "taken as seconds since 1970"));
}

TEST_F(Npy, BadArraysAreRefused) {
  const auto error = [&](const std::string& type, const std::string& shape, const Values& values) {
    return train_error(file(npy(type, shape, values), "t.npy"), labeled_by("0"));
  };
  EXPECT_TRUE(
      mentions(error("<f8", "(2, 2)", {1, 2, kInfinity, 4}), "t.npy: row 1: column 0: the label \"inf\""));
  EXPECT_TRUE(mentions(error("<f8", "(2, 2)", {1, 2, 3}), "cut short"));
  EXPECT_TRUE(mentions(error("<f8", "(99999999999999999999999, 2)", {1, 2}), "cut short"));
  EXPECT_TRUE(mentions(error("<f8", "(1, 1, 2)", {1, 2}), "3 dimensions"));
  EXPECT_TRUE(mentions(error("<f8", "(0, 2)", {}), "no rows"));
  EXPECT_TRUE(mentions(error("|O", "(1, 2)", {1, 2}), "astype(float)"));
  EXPECT_TRUE(mentions(train_error(file("\x93NUMPY\x01"), labeled_by("0")), "cut short"));
}

TEST_F(RealTables, ReadAsTheyAre) {
  const char* const given = std::getenv("SHARDBOOST_TEST_DATA");
  const std::filesystem::path folder = given != nullptr ? given : SHARDBOOST_DEFAULT_TEST_DATA;
  if (!std::filesystem::exists(folder))
    SKIP_FOR_WANT_OF("data", "there is no " + folder.string() + " (SHARDBOOST_TEST_DATA)");

  const struct {
    std::string name, label;
    Names ignore;
    std::size_t rows, features, classes;
  } tables[] = {
      {"regression.train", "0", {}, 7000, 28, 2},
      {"optdigits_train.csv", "64", {}, 3823, 64, 10},
      {"bike_hour.csv", "cnt", {"instant", "casual", "registered"}, 17379, 13, 0},
      {"california_housing.csv", "median_house_value", {}, 20640, 9, 0},
      {"adult_test.csv", "14", {}, 16281, 14, 2},
      {"agaricus.txt.train", "", {}, 6513, 127, 2},
      {"rank.test", "", {}, 768, 301, 5},
  };
  for (const auto& expected : tables) {
    SCOPED_TRACE(expected.name);
    TableSource source;
    source.paths = {folder / expected.name};
    ColumnRoles roles = labeled_by(expected.label, expected.classes > 0);
    roles.ignore = expected.ignore;
    const WholeTable table = train(source, roles);
    EXPECT_EQ(table.labels.size(), expected.rows);
    EXPECT_EQ(table.schema.features.size(), expected.features);
    EXPECT_EQ(table.schema.classes.size(), expected.classes);
  }
}

}  // namespace
}  // namespace shardboost
