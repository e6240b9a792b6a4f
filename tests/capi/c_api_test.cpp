#include "shardboost/c_api.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

namespace {

using testing::HasSubstr;
using Table = std::unique_ptr<shardboost_table, decltype(&shardboost_table_free)>;
using Model = std::unique_ptr<shardboost_model, decltype(&shardboost_model_free)>;
using Pool = std::unique_ptr<shardboost_pool, decltype(&shardboost_pool_free)>;

constexpr std::size_t kRows = 300;

std::vector<shardboost_setting> with(std::initializer_list<shardboost_setting> more) {
  std::vector<shardboost_setting> settings(more);
  settings.insert(settings.end(), {{"rounds", "8"}, {"threads", "1"}, {nullptr, nullptr}});
  return settings;
}

void expect_ok(shardboost_status status) { EXPECT_EQ(status, SHARDBOOST_OK) << shardboost_last_error(); }

void expect_refused(shardboost_status status, const std::string& reason) {
  EXPECT_EQ(status, SHARDBOOST_BAD_INPUT);
  EXPECT_THAT(shardboost_last_error(), HasSubstr(reason));
}

Table table_of(const shardboost_rows& rows) {
  shardboost_table* table = nullptr;
  expect_ok(shardboost_table_from_memory(&rows, &table));
  return {table, shardboost_table_free};
}

Model train(const Table& table, const std::vector<shardboost_setting>& settings) {
  shardboost_model* model = nullptr;
  expect_ok(shardboost_train(table.get(), nullptr, settings.data(), &model, nullptr));
  return {model, shardboost_model_free};
}

std::vector<double> predict(const shardboost_model* model, const Table& table,
                            shardboost_output output = SHARDBOOST_VALUE) {
  shardboost_predictions predictions{};
  expect_ok(shardboost_predict(model, table.get(), output, nullptr, &predictions));
  std::vector<double> values(predictions.values, predictions.values + predictions.rows * predictions.columns);
  shardboost_predictions_free(&predictions);
  return values;
}

// Column `code` has levels, whose parity and column `size` decide among the classes 3, 7 and 100.
class CApi : public testing::Test {
 protected:
  CApi() {
    std::ofstream file(path);
    file << "size,code,y\n";
    for (std::size_t row = 0; row < kRows; ++row) {
      const std::size_t size = row * 37 % 101;
      const std::size_t code = 10 + row % 6;
      labels.push_back(code % 2 == 0 ? 100 : (size < 50 ? 3 : 7));
      features.insert(features.end(), {static_cast<double>(size), static_cast<double>(code)});
      file << size << ',' << code << ',' << labels.back() << '\n';
    }
    rows = {sizeof rows, features.data(), SHARDBOOST_DOUBLE, kRows, 2, 0, 0, labels.data(), nullptr, nullptr,
            nullptr,     names.data(),    categories.data(), 0};
  }
  ~CApi() override { std::filesystem::remove(path); }

  [[nodiscard]] Table file_table() const {
    const std::array<shardboost_setting, 3> columns{{{"label", "y"}, {"categorical", "code"}, {}}};
    shardboost_table* table = nullptr;
    expect_ok(shardboost_table_from_file(path.c_str(), columns.data(), &table));
    return {table, shardboost_table_free};
  }

  [[nodiscard]] Pool open_pool(const shardboost_folds* folds = nullptr) const {
    shardboost_pool* pool = nullptr;
    expect_ok(shardboost_pool_open(table_of(rows).get(), with({}).data(), folds, &pool));
    return {pool, shardboost_pool_free};
  }

  std::string path = testing::TempDir() + "c_api_" + std::to_string(getpid()) + ".csv";
  std::vector<double> features;
  std::vector<double> labels;
  std::array<const char*, 2> names{"size", "code"};
  std::array<unsigned char, 2> categories{0, 1};
  shardboost_rows rows{};
};

TEST_F(CApi, GivesTheSameBitsFromMemoryAndFromAFile) {
  const Table memory = table_of(rows);
  const Table file = file_table();
  const Model from_memory = train(memory, with({{"objective", "multiclass"}}));
  const Model from_file = train(file, with({{"objective", "multiclass"}}));
  const std::vector<double> values = predict(from_memory.get(), memory);
  EXPECT_EQ(values.size(), 3 * kRows);
  EXPECT_EQ(predict(from_file.get(), memory), values);
  EXPECT_EQ(predict(from_memory.get(), file), values);

  const std::vector<double> classes = predict(from_memory.get(), memory, SHARDBOOST_CLASS);
  for (std::size_t row = 0; row < kRows; ++row)
    EXPECT_EQ(std::stod(shardboost_model_class(from_memory.get(), classes.at(row))), labels[row]);
  EXPECT_EQ(shardboost_model_class(from_memory.get(), 3), nullptr);
}

TEST_F(CApi, ReadsColumnMajorFloatsAndMatchesColumnsByName) {
  const Model model = train(table_of(rows), with({}));
  std::vector<float> swapped(2 * kRows);
  for (std::size_t i = 0; i < swapped.size(); ++i)
    swapped[(1 - i % 2) * kRows + i / 2] = static_cast<float>(features[i]);
  const std::array other_names{"code", "size"};
  const shardboost_rows other{
      sizeof other, swapped.data(), SHARDBOOST_FLOAT,   kRows,   2, 1, kRows, nullptr, nullptr,
      nullptr,      nullptr,        other_names.data(), nullptr, 0};
  EXPECT_EQ(predict(model.get(), table_of(other)), predict(model.get(), table_of(rows)));
}

TEST_F(CApi, ScoresAValidationTableAsItsPredictionsDo) {
  const Table table = table_of(rows);
  for (const Table& valid : {table_of(rows), file_table()}) {
    shardboost_model* model = nullptr;
    shardboost_result result{};
    expect_ok(shardboost_train(table.get(), valid.get(), with({{"metric", "mae"}}).data(), &model, &result));
    const std::vector<double> values = predict(model, valid);
    shardboost_model_free(model);
    double error = 0;
    for (std::size_t row = 0; row < values.size(); ++row)
      error += std::abs(values[row] - labels[row]) / kRows;
    EXPECT_NEAR(result.score, error, 1e-9);
  }
}

TEST_F(CApi, APoolScoresAsCrossValidationDoesFromAnyThread) {
  shardboost_result alone{};
  expect_ok(shardboost_cv(table_of(rows).get(), with({{"num_leaves", "3"}}).data(), &alone));
  const Pool pool = open_pool();
  EXPECT_EQ(shardboost_pool_folds(pool.get()), 5);
  const auto evaluate = [&] {
    const std::array<shardboost_setting, 2> small{{{"max_leaves", "3"}, {}}};
    const std::array<const shardboost_setting*, 2> trials{nullptr, small.data()};
    std::array<shardboost_result, 2> results{};
    expect_ok(
        shardboost_pool_evaluate(pool.get(), trials.data(), 2, nullptr, nullptr, results.data(), nullptr));
    EXPECT_EQ(results[1].score, alone.score);
  };
  const std::jthread other(evaluate);
  evaluate();
}

TEST_F(CApi, ACallbackEndsATrialOnOwnFoldsAndAnExceptionStaysInside) {
  std::vector<unsigned char> roles(kRows, SHARDBOOST_TRAIN);
  std::fill_n(roles.begin(), 50, SHARDBOOST_HELD_OUT);
  const shardboost_folds folds{roles.data(), 1, kRows};
  const Pool pool = open_pool(&folds);
  const shardboost_setting* trial = nullptr;
  shardboost_result result{};
  const auto throwing = [](void*, const shardboost_round*) -> int { throw std::runtime_error("no more"); };
  EXPECT_EQ(shardboost_pool_evaluate(pool.get(), &trial, 1, throwing, nullptr, &result, nullptr),
            SHARDBOOST_FAILED);

  double last_score = 0;
  const auto stop_at_three = [](void* last, const shardboost_round* round) {
    *static_cast<double*>(last) = round->score;
    return round->round == 3 ? 1 : 0;
  };
  shardboost_model* model = nullptr;
  expect_ok(shardboost_pool_evaluate(pool.get(), &trial, 1, stop_at_three, &last_score, &result, &model));
  EXPECT_EQ(result.rounds, 3);
  EXPECT_EQ(result.score, last_score);
  EXPECT_EQ(predict(model, table_of(rows), SHARDBOOST_LEAF).size(), 3 * kRows);
  shardboost_model_free(model);
}

TEST_F(CApi, ASweepGivesTheBestOfItsTrialsAndItsModel) {
  const Table table = table_of(rows);
  const std::array<shardboost_setting, 2> space{{{"num_leaves", "[2, 6]"}, {}}};
  shardboost_model* best = nullptr;
  shardboost_search_result found{};
  expect_ok(shardboost_sweep(table.get(), nullptr, space.data(), with({}).data(), &best, &found));
  const Model owned(best, shardboost_model_free);
  shardboost_result alone{};
  expect_ok(shardboost_cv(table.get(), with({{"num_leaves", "6"}}).data(), &alone));
  EXPECT_EQ(std::tuple(found.score, found.finished, found.tried, found.best),
            std::tuple(alone.score, 1, 2, 1));
  EXPECT_STREQ(shardboost_model_param(best, "num_leaves"), "6");
  EXPECT_EQ(predict(best, table), predict(train(table, with({{"num_leaves", "6"}})).get(), table));

  expect_ok(
      shardboost_sweep(table.get(), file_table().get(), space.data(), with({}).data(), nullptr, &found));
  EXPECT_LT(found.score, alone.score);  // it is scored on the rows that it trained on
  expect_refused(shardboost_sweep(table.get(), nullptr, nullptr, nullptr, nullptr, nullptr),
                 "nothing to search");
  const std::array<shardboost_setting, 2> broken{{{"eta", "[0.1,"}, {}}};
  expect_refused(shardboost_sweep(table.get(), nullptr, broken.data(), nullptr, nullptr, nullptr),
                 "the space of eta");
}

TEST_F(CApi, SelectRanksTheFeatures) {
  for (std::size_t row = 0; row < kRows; ++row) labels[row] = row % 2 == 0 ? 1 : 9;
  shardboost_predictions ranking{};
  shardboost_model* model = nullptr;
  shardboost_search_result found{};
  expect_ok(shardboost_select(table_of(rows).get(), with({}).data(), &ranking, &model, &found));
  EXPECT_THAT(std::vector(ranking.values, ranking.values + ranking.rows), testing::ElementsAre(2, 1));
  EXPECT_EQ(std::tuple(found.finished, found.tried, found.best), std::tuple(1, 2, 1));
  EXPECT_STREQ(shardboost_model_feature(model, 1), "code");
  shardboost_predictions_free(&ranking);
  shardboost_model_free(model);
}

TEST_F(CApi, RefusesBadInputWithAReasonAndSetsNoOutput) {
  const Table table = table_of(rows);
  shardboost_model* model = nullptr;
  const auto train_with = [&](shardboost_setting setting) {
    return shardboost_train(table.get(), nullptr, with({setting}).data(), &model, nullptr);
  };
  expect_refused(train_with({"max_dept", "3"}), "max_depth");
  expect_refused(train_with({"max_depth", nullptr}), "max_depth is NULL");
  expect_refused(train_with({"memory", "1KiB"}), "raise memory, ");
  expect_refused(train_with({"objective", "lambdarank"}), "give each table its queries");
  expect_refused(train_with({"objective", "binary"}), "3 classes; use objective=\"multiclass\"");
  expect_refused(train_with({"objective", "custom"}), "custom");
  expect_refused(train_with({"folds", "3"}), "folds");
  expect_refused(shardboost_train(nullptr, nullptr, nullptr, &model, nullptr), "table is NULL");
  expect_refused(shardboost_model_load(path.c_str(), &model), path);
  rows.labels = nullptr;
  expect_refused(shardboost_train(table_of(rows).get(), nullptr, nullptr, &model, nullptr), "0 labels");
  EXPECT_EQ(model, nullptr);
  shardboost_table* absent = nullptr;
  expect_refused(shardboost_table_from_file("absent.csv", nullptr, &absent), "absent.csv");
}

TEST_F(CApi, RefusesWhatALaterVersionMightGiveAMeaning) {
  const Table table = table_of(rows);
  const std::array<shardboost_setting, 3> settings{{{"n_jobs", "1"}, {"rounds", "2"}, {}}};
  shardboost_predictions predictions{};
  expect_refused(shardboost_predict(train(table, with({})).get(), table.get(), SHARDBOOST_VALUE,
                                    settings.data(), &predictions),
                 "rounds is no setting");
  shardboost_table* other = nullptr;
  std::memset(&rows.type, 1, sizeof rows.type);
  expect_refused(shardboost_table_from_memory(&rows, &other), "the type must be");
  rows.struct_size += sizeof(void*);
  expect_refused(shardboost_table_from_memory(&rows, &other), "struct_size");
}

TEST_F(CApi, FitsSeveralLabelsAsItFitsEachAlone) {
  std::vector<double> both;
  for (const double label : labels) both.insert(both.end(), {label == 3 ? 5.0 : 2.0, label == 7 ? 5.0 : 2.0});
  shardboost_rows wide = rows;
  wide.labels = both.data();
  wide.label_columns = 2;
  const auto settings = with({{"objective", "binary"}});
  const Table table = table_of(wide);
  const Model model = train(table, settings);
  const std::vector<double> together = predict(model.get(), table);
  EXPECT_EQ(predict(model.get(), table, SHARDBOOST_SHAP_INTERACTIONS).size(), kRows * 2 * 3 * 3);

  for (double& label : labels) label = label == 7 ? 5 : 2;
  rows.label_columns = 2;
  rows.struct_size = offsetof(shardboost_rows, label_columns);  // as a program that was compiled before it
  const std::vector<double> alone = predict(train(table_of(rows), settings).get(), table);
  ASSERT_EQ(together.size(), 2 * alone.size());
  for (std::size_t row = 0; row < kRows; ++row) EXPECT_NEAR(together[2 * row + 1], alone[row], 1e-4);

  shardboost_model* other = nullptr;
  expect_refused(shardboost_train(table.get(), table_of(rows).get(), settings.data(), &other, nullptr),
                 "another number of labels");
}

TEST_F(CApi, ReadsAFileAsItsSettingsSay) {
  std::ofstream(path) << "a title\n1;2\n1,500;7\n2,500;9\n";
  const auto read = [&](std::initializer_list<shardboost_setting> settings) {
    shardboost_table* table = nullptr;
    expect_ok(shardboost_table_from_file(path.c_str(), settings.begin(), &table));
    return Table(table, shardboost_table_free);
  };
  const Table table = read({{"skip_lines", "1"}, {"header", "true"}, {"decimal", ","}, {"label", "0"}, {}});
  EXPECT_THAT(predict(train(table, with({})).get(), table), testing::ElementsAre(2, 2));
  expect_refused(shardboost_cv(read({{"skip_lines", "1"}, {}}).get(), nullptr,
                               std::array<shardboost_result, 1>().data()),
                 "the label with label,");
}

}  // namespace
