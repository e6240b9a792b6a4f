#include <fmt/core.h>
#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "dist/thread_communicator.hpp"
#include "encoding.hpp"
#include "io/limits.hpp"
#include "reading.hpp"

namespace shardboost {
namespace {

using Compressed = FileTest;
using Pipes = FileTest;
using Streaming = FileTest;
using Limits = FileTest;

// Row i has the label i and the feature -i. Longer than a piece, and than the start that dialects are told
// by.
constexpr int kLongTableRows = 12'000;
std::string long_table() {
  std::string text = "y,x,\n";
  for (int row = 0; row < kLongTableRows; ++row) text += fmt::format("{},{},{:100}\n", row, -row, 'x');
  return text;
}

Table streamed(TableSource source, const ColumnRoles& roles) {
  source.may_stream = true;
  source.stream = true;
  LoneCommunicator alone;
  return read_training_table(alone, source, roles);
}

TEST_F(Compressed, FilesOfSeveralMembersGiveThePlainTable) {
  const std::string text = long_table();
  const Values expected = train(file(text)).features;
  for (const auto compress : {+[](const std::string& part) { return gzipped(part); }, zstd_compressed}) {
    EXPECT_EQ(train(file(compress(text.substr(0, 1001)) + compress(text.substr(1001)))).features, expected);
  }
}

TEST_F(Compressed, FilesThatAreCutShortOrDamagedAreRefused) {
  for (std::string packed : {gzipped(long_table()), zstd_compressed(long_table())}) {
    packed.pop_back();
    EXPECT_TRUE(mentions(train_error(file(packed)), "data is damaged (it is cut short)"));
  }
  std::string packed = gzipped("y,x\n1,2\n");
  packed[packed.size() - 5] ^= 1;
  EXPECT_TRUE(mentions(train_error(file(packed)), "the gzip data is damaged"));
}

TEST_F(Compressed, FoldersMayMixThemAndSideFilesKeepThePlainName) {
  file(gzipped("y,x\n1,2\n"), "parts/a.csv.gz");
  file(zstd_compressed("x;y\n4;3\n"), "parts/year=2024/b.csv.zst");
  file("5", "parts/a.csv.weight");
  file("6", "parts/year=2024/b.csv.zst.weight");
  TableSource source;
  source.paths = {path_of("parts")};
  const WholeTable table = train(source);
  EXPECT_EQ(table.features, (Values{2, 4}));
  EXPECT_EQ(table.weights, (Values{5, 6}));
  EXPECT_TRUE(mentions(table.warnings.at(0), "not read as columns"));
}

TEST_F(Pipes, AreReadOnceAndSharedAmongRanks) {
  TableSource source;
  source.paths = {path_of("pipe")};
  ASSERT_EQ(mkfifo(source.paths[0].c_str(), 0600), 0);
  const std::jthread writer([&] { std::ofstream(source.paths[0]) << long_table(); });
  run_on_threads(3, [&](Communicator& ranks) {
    const Table table = read_training_table(ranks, source, labeled_by("y"));
    ASSERT_EQ(table.local_rows, kLongTableRows / 3U);
    EXPECT_EQ(table.features.at(7), -(table.first_row + 7));
  });
}

TEST_F(Streaming, GathersAnyRowsOfAnyPart) {
  const Table part = streamed(file(long_table()), labeled_by("y")).part(1, 3);
  ASSERT_EQ(part.features.data, nullptr);
  const std::vector<std::uint32_t> rows = {0, 1, 2000, 3999};
  EXPECT_EQ(part.labeled_rows().source->gather(rows), (Values{-4000, -4001, -6000, -7999}));
}

TEST_F(Streaming, AWidePieceIsVisitedInSeveralRuns) {
  constexpr int kRows = 100;
  std::string zeros;
  for (int column = 0; column < 50000; ++column) zeros += "0,";
  std::string text;
  for (int row = 0; row < kRows; ++row) text += fmt::format("{}{}\n", zeros, row);
  int runs = 0;
  std::size_t rows = 0;
  const Table table = streamed(file(text), labeled_by("0"));
  table.labeled_rows().source->scan([&](std::size_t first_row, const MatrixView& run) {
    ++runs;
    EXPECT_EQ(first_row, rows);
    for (std::size_t row = 0; row < run.rows; ++row) EXPECT_EQ(run.at(row, 49999), rows++);
  });
  EXPECT_EQ(rows, kRows);
  EXPECT_GT(runs, 1);
}

TEST_F(Streaming, AFileMayBeReplacedButNotOverwritten) {
  const Table table = streamed(file("y,x\n1,2\n"), labeled_by("y"));
  const auto first_row = [&] { return table.labeled_rows().source->gather(std::vector<std::uint32_t>{0}); };
  std::filesystem::rename(path_of("t.csv"), path_of("old.csv"));
  file("y,x\n1,300\n");
  EXPECT_EQ(first_row(), Values{2});
  std::filesystem::rename(path_of("old.csv"), path_of("t.csv"));
  file("y,x\n1,300\n");
  EXPECT_TRUE(mentions(error_of(first_row), "t.csv was changed while it was in use"));
}

TEST_F(Limits, ALineThatIsTooLongIsRefused) {
  LoneCommunicator alone;
  for (const std::string& start : {std::string("1234"), long_table()}) {
    const TableSource source = file(start);
    std::filesystem::resize_file(source.paths[0], 16 * kLongestLine);
    EXPECT_TRUE(mentions(error_of([&] { read_training_table(alone, source, labeled_by("y")); }),
                         "a line is longer than 64 MiB"));
  }
}

TEST_F(Limits, TooManyColumnsOrFeaturesAreRefused) {
  LoneCommunicator alone;
  const auto error = [&](const std::string& text, const std::string& label) {
    return error_of([&] { read_training_table(alone, file(text), labeled_by(label)); });
  };
  EXPECT_TRUE(mentions(error("y" + std::string(kMostColumns, '\t'), "y"),
                       "t.csv:1: there are more than 4000000 columns"));
  EXPECT_TRUE(
      mentions(error(fmt::format("1 {}:1\n", kMostFeatureColumns), ""), "the limit of 1048576 features"));
}

TEST_F(Limits, ASparseTableTakesWhatItsEntriesDo) {
  std::string text = "1 999999:1\n";
  for (int row = 1; row < 200'000; ++row) text += "0\n";
  LoneCommunicator alone;
  const Table table = read_training_table(alone, file(text), labeled_by(""));
  ASSERT_TRUE(table.features.is_sparse());
  EXPECT_EQ(table.features.sparse().starts[200'000], 1);
  EXPECT_EQ(table.features.at(0, 999'999), 1);
}

}  // namespace
}  // namespace shardboost
