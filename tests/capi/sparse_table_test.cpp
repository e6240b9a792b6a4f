#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "shardboost/c_api.h"

namespace sparse_table {
namespace {

using OwnedTable = std::unique_ptr<shardboost_table, decltype(&shardboost_table_free)>;

// Three entries a row, in no order and some in the same column.
class CSparseTable : public testing::Test {
 protected:
  static constexpr std::size_t kRows = 200;
  static constexpr std::size_t kColumns = 8;

  CSparseTable() {
    std::mt19937 random(1);
    for (std::size_t row = 0; row < kRows; ++row) {
      labels_.push_back(0);
      for (int entry = 0; entry < 3; ++entry) {
        columns_.push_back(static_cast<std::int32_t>(random() % kColumns));
        values_.push_back(static_cast<float>(1 + random() % 3));
        labels_.back() += (columns_.back() - 3.0) * values_.back();
      }
      starts_.push_back(std::ssize(values_));
    }
  }

  [[nodiscard]] shardboost_rows rows_of(const float* values) const {
    shardboost_rows rows{};
    rows.struct_size = sizeof rows;
    rows.features = values;
    rows.rows = kRows;
    rows.columns = kColumns;
    rows.labels = labels_.data();
    rows.categories = categories_.data();
    return rows;
  }

  OwnedTable sparse(bool absent_is_missing) {
    const shardboost_rows rows = rows_of(values_.data());
    const shardboost_entries entries{sizeof entries, values_.size(), starts_.data(), columns_.data(),
                                     absent_is_missing ? 1 : 0};
    shardboost_table* table = nullptr;
    shardboost_table_from_sparse(&rows, &entries, &table);
    return {table, shardboost_table_free};
  }

  OwnedTable dense(bool absent_is_missing) {
    cells_.assign(kRows * kColumns, 0);
    for (std::size_t i = 0; i < values_.size(); ++i) cells_[i / 3 * kColumns + columns_[i]] += values_[i];
    for (float& cell : cells_) cell = cell == 0 && absent_is_missing ? NAN : cell;
    const shardboost_rows rows = rows_of(cells_.data());
    shardboost_table* table = nullptr;
    shardboost_table_from_memory(&rows, &table);
    return {table, shardboost_table_free};
  }

  static std::vector<double> fit_and_predict(const OwnedTable& training, const OwnedTable& rows) {
    const std::array<shardboost_setting, 4> settings{
        {{"rounds", "4"}, {"min_child_samples", "2"}, {"device", "cpu"}, {nullptr, nullptr}}};
    shardboost_model* model = nullptr;
    shardboost_predictions made{};
    EXPECT_EQ(shardboost_train(training.get(), nullptr, settings.data(), &model, nullptr), SHARDBOOST_OK);
    EXPECT_EQ(shardboost_predict(model, rows.get(), SHARDBOOST_VALUE, nullptr, &made), SHARDBOOST_OK);
    std::vector<double> values(made.values, made.values + made.rows);
    shardboost_predictions_free(&made);
    shardboost_model_free(model);
    return values;
  }

  std::vector<std::int64_t> starts_{0};
  std::vector<std::int32_t> columns_;
  std::vector<float> values_;
  std::vector<float> cells_;
  std::vector<double> labels_;
  std::array<unsigned char, kColumns> categories_{};
};

TEST_F(CSparseTable, IsTheDenseTableOfItsSumsAndItsModelRemembersWhatAbsentMeans) {
  for (const bool has_category : {false, true}) {
    categories_[7] = has_category ? 1 : 0;
    for (const bool absent_is_missing : {false, true}) {
      const OwnedTable full = dense(absent_is_missing);
      EXPECT_EQ(fit_and_predict(sparse(absent_is_missing), sparse(false)), fit_and_predict(full, full));
    }
  }
}

TEST_F(CSparseTable, IsRefusedForAColumnOrAStartOutOfRange) {
  columns_[4] = kColumns;
  EXPECT_EQ(sparse(false), nullptr);
  EXPECT_THAT(shardboost_last_error(), testing::HasSubstr("row 1 has an entry in column 8"));
  columns_[4] = 0;
  ++starts_.back();
  EXPECT_EQ(sparse(false), nullptr);
  EXPECT_THAT(shardboost_last_error(), testing::HasSubstr("row 199 runs from entry 597 to 601"));
}

}  // namespace
}  // namespace sparse_table
