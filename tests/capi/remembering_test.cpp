#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "shardboost/c_api.h"

// Whatever training knew, prediction knows.

namespace remembering {
namespace {

class CModel : public testing::Test {
 protected:
  void TearDown() override {
    shardboost_model_free(model_);
    for (shardboost_table* table : tables_) shardboost_table_free(table);
    std::filesystem::remove(path_);
  }

  shardboost_table* file(const std::string& text, std::vector<shardboost_setting> settings = {}) {
    std::ofstream(path_) << text;
    settings.push_back({nullptr, nullptr});
    EXPECT_EQ(shardboost_table_from_file(path_.c_str(), settings.data(), &tables_.emplace_back()),
              SHARDBOOST_OK);
    return tables_.back();
  }

  // The values are the feature, the label and, if asked, the offset.
  shardboost_table* column(const std::vector<double>& values, bool with_offsets = false) {
    shardboost_rows rows{};
    rows.struct_size = sizeof rows;
    rows.type = SHARDBOOST_DOUBLE;
    rows.rows = values.size();
    rows.columns = 1;
    rows.features = rows.labels = values.data();
    rows.offsets = with_offsets ? values.data() : nullptr;
    EXPECT_EQ(shardboost_table_from_memory(&rows, &tables_.emplace_back()), SHARDBOOST_OK);
    return tables_.back();
  }

  void fit(const shardboost_table* table, const shardboost_table* valid = nullptr) {
    const std::vector<shardboost_setting> settings = {
        {"rounds", "30"}, {"eta", "0.9"}, {"min_child_samples", "1"}, {"device", "cpu"}, {nullptr, nullptr}};
    ASSERT_EQ(shardboost_train(table, valid, settings.data(), &model_, nullptr), SHARDBOOST_OK)
        << shardboost_last_error();
  }

  std::vector<double> rounded_predictions(const shardboost_table* table) {
    shardboost_predictions made{};
    EXPECT_EQ(shardboost_predict(model_, table, SHARDBOOST_VALUE, nullptr, &made), SHARDBOOST_OK)
        << shardboost_last_error();
    warnings_ = shardboost_last_warnings();
    std::vector<double> values(made.values, made.values + made.rows);
    shardboost_predictions_free(&made);
    for (double& value : values) value = std::round(value);
    return values;
  }

  std::string warnings_;

 private:
  std::string path_ = testing::TempDir() + "shardboost-remembering-" + std::to_string(::getpid());
  shardboost_model* model_ = nullptr;
  std::vector<shardboost_table*> tables_;
};

TEST_F(CModel, KeepsMarkersAndTheDecimalMark) {
  fit(file("x;y\n2,5;10\n1.500,0;20\n***;50\n-999;50\n",
           {{"label", "y"}, {"missing", "***"}, {"missing", "-999"}}));
  EXPECT_THAT(rounded_predictions(file("x;z\n1.500;1\n***;1\n-999;1\n")), testing::ElementsAre(20, 50, 50));
  const std::vector<double> values = {2.5, -999};
  EXPECT_THAT(rounded_predictions(column(values)), testing::ElementsAre(10, 50));
  EXPECT_EQ(warnings_, "");
}

TEST_F(CModel, LearnsTheLastOfTwoLabelSettings) {
  fit(file("x,old,y\n1,5,10\n2,5,20\n", {{"label", "old"}, {"label", "y"}}));
  EXPECT_THAT(rounded_predictions(file("x,old\n1,5\n2,5\n")), testing::ElementsAre(10, 20));
}

TEST_F(CModel, WarnsOfMissingValuesThatTrainingHadNot) {
  const std::vector<double> filled = {1, 2, 3, 4};
  const std::vector<double> gappy = {1, NAN, NAN};
  fit(column(filled));
  rounded_predictions(column(gappy));
  EXPECT_THAT(warnings_, testing::HasSubstr("is missing in 2 of 3 rows"));
}

TEST_F(CModel, WarnsOfRowsWithoutItsOffset) {
  const std::vector<double> values = {1, 2, 3, 4};
  fit(column(values, true), column(values));
  EXPECT_THAT(shardboost_last_warnings(), testing::HasSubstr("the validation rows have none"));
  EXPECT_EQ(rounded_predictions(column(values, true)), values);
  EXPECT_EQ(warnings_, "");
  rounded_predictions(column(values));
  EXPECT_THAT(warnings_, testing::HasSubstr("trained with an offset"));
}

}  // namespace
}  // namespace remembering
