#include "reading.hpp"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "dist/thread_communicator.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

WholeTable join_rows(Communicator& ranks, const Table& table) {
  Values features;
  scan_features(table.features, table.unlabeled_rows().source,
                [&](std::size_t first_row, const MatrixView& run) {
                  EXPECT_EQ(first_row * run.columns, features.size());
                  for (std::size_t row = 0; row < run.rows; ++row) {
                    for (std::size_t column = 0; column < run.columns; ++column) {
                      const double value = run.at(row, column);
                      features.push_back(std::isnan(value) ? kGap : value);
                    }
                  }
                });
  const auto rows = static_cast<std::int64_t>(table.local_rows);
  EXPECT_EQ(table.first_row, sum_over_earlier_ranks(ranks, {&rows, 1})[0]);
  EXPECT_EQ(table.total_rows, reduce_over_ranks(ranks, rows, Reduction::sum));
  return {table.schema,
          concatenate_over_ranks<double>(ranks, features),
          concatenate_over_ranks<double>(ranks, table.labels.empty() ? Values() : table.labels[0].values),
          concatenate_over_ranks<double>(ranks, table.weights),
          concatenate_over_ranks<double>(ranks, table.offsets),
          concatenate_over_ranks<double>(ranks, table.groups),
          table.summary,
          table.warnings};
}

template <class Result>
Result agreed_result(const std::function<Result(Communicator&)>& work) {
  LoneCommunicator alone;
  Result expected = work(alone);
  for (const int size : {3, 4}) {
    run_on_threads(size, [&](Communicator& ranks) {
      EXPECT_TRUE(work(ranks) == expected)
          << "rank " << ranks.rank() << " of " << size << " differs from a lone one";
    });
  }
  return expected;
}

// The run on three ranks streams, and so is compared with those that do not.
TableSource on(const Communicator& ranks, TableSource source) {
  source.may_stream = true;
  source.stream = ranks.size() == 3;
  return source;
}

}  // namespace

Read validation_of(const TableSource& training, const TableSource& validation, const ColumnRoles& roles) {
  return [=](Communicator& ranks) {
    return read_validation_table(ranks, on(ranks, validation), roles,
                                 read_training_table(ranks, training, roles));
  };
}

WholeTable read_everywhere(const Read& read) {
  return agreed_result<WholeTable>([&](Communicator& ranks) { return join_rows(ranks, read(ranks)); });
}

std::string error_everywhere(const Read& read) {
  return agreed_result<std::string>([&](Communicator& ranks) { return error_of([&] { read(ranks); }); });
}

testing::AssertionResult mentions(const std::string& message, std::string_view part) {
  if (message.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "<" << message << "> lacks <" << part << ">";
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

ColumnRoles labeled_by(const std::string& label, bool classes) {
  ColumnRoles roles;
  roles.label = label;
  roles.classes = classes;
  return roles;
}

void FileTest::SetUp() {
  std::string pattern = testing::TempDir() + "shardboost-XXXXXX";
  ASSERT_NE(mkdtemp(pattern.data()), nullptr);
  folder_ = pattern;
}

void FileTest::TearDown() { std::filesystem::remove_all(folder_); }

TableSource FileTest::file(std::string_view contents, const std::string& name) const {
  std::filesystem::create_directories(path_of(name).parent_path());
  std::ofstream(path_of(name), std::ios::binary) << contents;
  TableSource source;
  source.paths = {path_of(name)};
  source.threads = 2;
  return source;
}

std::string FileTest::contents_of(const std::string& name) const {
  std::ostringstream contents;
  contents << std::ifstream(path_of(name), std::ios::binary).rdbuf();
  return contents.str();
}

WholeTable FileTest::train(const TableSource& source, const ColumnRoles& roles) {
  return read_everywhere(
      [&](Communicator& ranks) { return read_training_table(ranks, on(ranks, source), roles); });
}

std::string FileTest::train_error(const TableSource& source, const ColumnRoles& roles) {
  return error_everywhere([&](Communicator& ranks) { return read_training_table(ranks, source, roles); });
}

WholeTable FileTest::predict(const TableSource& source, const Schema& schema) {
  return read_everywhere(
      [&](Communicator& ranks) { return read_prediction_table(ranks, on(ranks, source), schema); });
}

std::string FileTest::predict_error(const TableSource& source, const Schema& schema) {
  return error_everywhere([&](Communicator& ranks) { return read_prediction_table(ranks, source, schema); });
}

}  // namespace shardboost
