#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/table_reader.hpp"

namespace shardboost {

using Values = std::vector<double>;
using Names = std::vector<std::string>;

// Stands for NaN in WholeTable::features, so that tables can be compared with ==.
inline constexpr double kGap = -987654321;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Every rank's rows, joined.
struct WholeTable {
  Schema schema;
  Values features;  // row-major
  Values labels;
  Values weights;
  Values offsets;
  Values groups;
  std::string summary;
  Names warnings;

  bool operator==(const WholeTable&) const = default;
};

using Read = std::function<Table(Communicator&)>;

// Each reads on 1, 3 and 4 ranks, and fails the test unless all ranks of all runs agree.
WholeTable read_everywhere(const Read& read);
std::string error_everywhere(const Read& read);

Read validation_of(const TableSource& training, const TableSource& validation, const ColumnRoles& roles);

testing::AssertionResult mentions(const std::string& message, std::string_view part);
// The message of the InputError that `work` throws.
std::string error_of(const std::function<void()>& work);

ColumnRoles labeled_by(const std::string& label, bool classes = false);

// A test with a folder of its own.
class FileTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] std::filesystem::path path_of(const std::string& name) const { return folder_ / name; }
  TableSource file(std::string_view contents, const std::string& name = "t.csv") const;
  [[nodiscard]] std::string contents_of(const std::string& name) const;

  static WholeTable train(const TableSource& source, const ColumnRoles& roles = labeled_by("y"));
  static std::string train_error(const TableSource& source, const ColumnRoles& roles = labeled_by("y"));
  static WholeTable predict(const TableSource& source, const Schema& schema);
  static std::string predict_error(const TableSource& source, const Schema& schema);

 private:
  std::filesystem::path folder_;
};

}  // namespace shardboost
