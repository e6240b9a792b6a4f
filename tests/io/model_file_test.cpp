#include "shardboost/model_file.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "core/params/convert.hpp"
#include "reading.hpp"
#include "sample_model.hpp"

namespace shardboost {
namespace {

using ModelFile = FileTest;

Model reloaded(const Model& model) { return model_from_json(model_to_json(model), "m.json"); }

std::string load_error(const std::string& json) {
  return error_of([&] { model_from_json(json, "m.json"); });
}

TEST_F(ModelFile, KeepsEverythingThroughADisk) {
  Model model = sample_model();
  model.params.metrics = {Metric::auc, Metric::logloss};
  model.params.learning_rate = 1.0 / 3;
  model.params.bagging_seed = -7;
  model.schema.named_features = false;
  model.schema.label_position = 1;
  model.schema.feature_positions = {3, 0, 2};
  save_model(model, path_of("m.json"));
  EXPECT_TRUE(load_model(path_of("m.json")) == model);
  EXPECT_EQ(contents_of("m.json"), model_to_json(model));
}

Model model_with_levels() {
  Model model = sample_model();
  model.schema.types = {{FeatureType::Kind::time}, {FeatureType::Kind::category, {"red", "", "\"é\"\n"}}};
  model.schema.offset = "log exposure";
  model.trees[0].nodes[0].kind = SplitKind::levels;
  model.trees[0].nodes[0].value = 0;
  model.trees.push_back(model.trees[0]);
  model.trees[0].level_sets = {{0, 2}};
  model.trees[1].level_sets.emplace_back();
  return model;
}

TEST_F(ModelFile, KeepsLevelsTheirSetsAndTheOffset) {
  EXPECT_TRUE(reloaded(model_with_levels()) == model_with_levels());
}

TEST_F(ModelFile, IsRefusedWithTheCauseWhenItsLevelsAreDamaged) {
  const std::vector<std::array<std::string, 3>> edits = {
      {"[[0,2]]", "[[0,3]]", "a whole number from 0 to 2"},
      {"[[0,2]]", "[[2,0]]", "ascending codes"},
      {"[[0,2]]", "[[2,2]]", "ascending codes"},
      {"[[0,2]]", "[]", "a list for each split"},
      {"[[0,2]]", "[[0],[2]]", "a list for each split"},
      {"[[0,2]]", "[7]", "a list is expected"},
      {", \"level_sets\": [[0,2]]", "", "\"level_sets\" is missing"},
      {"\"value\": [0,", "\"value\": [1e18,", "names level set 1e+18"},
      {"\"feature\": [1,", "\"feature\": [0,", "a list for each split"},
      {"\"red\"", "\"\"", "distinct levels"},
      {"\"red\"", "1", "text is expected"},
      {"\"time\",", "", "an entry for each feature"},
      {"\"time\"", "\"date\"", "number, time or a list of levels"},
      {"\"log exposure\"", "3", "\"offset\" holds"},
  };
  for (const auto& [from, to, expected] : edits) {
    std::string json = model_to_json(model_with_levels());
    ASSERT_TRUE(mentions(json, from));
    EXPECT_TRUE(mentions(load_error(json.replace(json.find(from), from.size(), to)), expected));
  }
}

TEST_F(ModelFile, OpensWithoutTheParametersThatAnEarlierVersionLacked) {
  std::string json = model_to_json(sample_model());
  const std::size_t first = json.find(",\n    \"", json.find("\"objective\""));
  json.erase(first, json.find("\n  }") - first);
  Model expected = sample_model();
  expected.params = default_params(1);
  expected.params.objective = Objective::binary;
  EXPECT_TRUE(model_from_json(json, "m.json") == expected);
}

TEST_F(ModelFile, OpensWithTheParametersAndMembersThatALaterVersionAdds) {
  std::string json = model_to_json(sample_model());
  for (const char* member : {"\"params\"", "\"objective\"", "\"features\""})
    json.insert(json.find(member), R"("added_later": {"any": [1]}, )");
  json.insert(json.find("\"objective\""), R"("linear_tree": true, )");
  EXPECT_TRUE(model_from_json(json, "m.json") == sample_model());
}

TEST_F(ModelFile, KeepsEveryBitOfAThreshold) {
  std::mt19937_64 random(1);
  Values thresholds = {kInfinity, -kInfinity, -0.0, 5e-324, 1.7976931348623157e308, 0x1p53 + 2, 0x1p64, 0.1};
  while (thresholds.size() < 2000) {
    if (const auto value = std::bit_cast<double>(random()); !std::isnan(value)) thresholds.push_back(value);
  }
  Model model = sample_model();
  model.trees.resize(thresholds.size(), Tree(model.trees[0]));
  for (std::size_t i = 0; i < thresholds.size(); ++i) model.trees[i].nodes[0].value = thresholds[i];
  const Model loaded = reloaded(model);
  for (std::size_t i = 0; i < thresholds.size(); ++i) {
    ASSERT_EQ(std::bit_cast<std::uint64_t>(loaded.trees[i][0].value),
              std::bit_cast<std::uint64_t>(thresholds[i]));
  }
}

TEST_F(ModelFile, KeepsAnyUtf8NameAndMendsOthers) {
  Model model = sample_model();
  model.schema.features = {"a, [\"b\"] \\ <é> 桓 👩‍🔧",
                           std::string("\n\t\0\x7f[[[[[[[[[[[[[[[[[[[[", 24)};
  EXPECT_EQ(reloaded(model).schema.features, model.schema.features);
  model.schema.label = "caf\xe9";
  EXPECT_EQ(reloaded(model).schema.label, "café");
}

TEST_F(ModelFile, IsRefusedWhereverItIsCutShort) {
  const std::string json = model_to_json(sample_model());
  for (std::size_t length = 0; length + 1 < json.size(); ++length) {
    ASSERT_TRUE(mentions(load_error(json.substr(0, length)), "m.json: the model file is cut short"))
        << length;
  }
}

TEST_F(ModelFile, IsRefusedWithTheCauseWhenDamaged) {
  const std::vector<std::array<std::string, 3>> edits = {
      {"\"format_version\": 1", "\"format_version\": 99", "use a newer shardboost"},
      {"\"binary\"", "\"survival\"", "needs a newer shardboost"},
      {"\"shardboost\"", "\"xgboost\"", "not a shardboost model"},
      {"\"left\": [1,0,0]", "\"left\": [1,1,0]",
       "tree 0 is damaged: node 1 leads back to node 1, which makes a cycle"},
      {"\"left\": [1,0,0]", "\"left\": [2,0,0]", "node 0 has no right child"},
      {"\"left\": [1,0,0]", "\"left\": [0,0,0]", "node 1 has no parent"},
      {"\"left\": [1,0,0]", "\"left\": [4294967297,0,0]", "a whole number from 0 to 2"},
      {"\"feature\": [1,", "\"feature\": [2,", "\"feature\" holds \"2\" where a whole number from 0 to 1"},
      {"\"feature\": [1,", "\"feature\": [-1,", "a whole number from 0 to 1"},
      {"\"rows\": [30,", "\"rows\": [18446744073709551615,", "\"rows\" holds"},
      {"\"gain\": [4.25,", "\"gain\": [", "an entry for each node"},
      {"\"gain\"", "\"kind\": [], \"gain\"", "does not know"},
      {",-2,", ",\"inf\",", "a finite number"},
      {",-2,", ",1e999,", "too large"},
      {"[0.25]", "[]", "do not fit the objective binary"},
      {"\"no\",", "", "do not fit the objective binary"},
      {"[\"a\",\"b\"]", "[\"a\",\"a\"]", "distinct names"},
      {"\"label_position\": -1", "\"label_position\": 2000000000", "\"label_position\" holds"},
      {"\"feature_positions\": []", "\"feature_positions\": [0]", "a distinct position for each feature"},
      {"\"trees\"", "\"bushes\"", "\"trees\" is missing"},
      {"\"max_bin\": 255", "\"max_bin\": 99999999999", "max_bin"},
      {"[0.25]", std::string(100'000, '['), "nested"},
      {"[0.25]", "[0.25,]", "is not valid JSON"},
  };
  for (const auto& [from, to, expected] : edits) {
    std::string json = model_to_json(sample_model());
    ASSERT_TRUE(mentions(json, from));
    EXPECT_TRUE(mentions(load_error(json.replace(json.find(from), from.size(), to)), expected));
  }
}

TEST_F(ModelFile, RandomDamageIsRefusedOrLeavesAModelThatPredicts) {
  std::mt19937 random(1);
  const Values row = {1, 1};
  for (int trial = 0; trial < 1000; ++trial) {
    std::string json = model_to_json(trial % 2 == 0 ? sample_model() : model_with_levels());
    json[random() % json.size()] = "0129-\"[]{},e"[random() % 12];
    const std::string error = error_of([&] {
      EXPECT_EQ(
          predict_classes(model_from_json(json, "m.json"), MatrixView::row_major(row.data(), 1, 2)).size(),
          1U);
    });
    ASSERT_TRUE(error == "no error" || error.starts_with("m.json: ")) << error;
  }
}

}  // namespace
}  // namespace shardboost
