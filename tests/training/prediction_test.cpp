#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "core/model/predict.hpp"
#include "core/model/shap.hpp"
#include "cpu/backend.hpp"
#include "cuda/devices.hpp"
#include "shardboost/error.hpp"
#include "shardboost/explain.hpp"
#include "training/harness.hpp"

namespace shardboost::test {
namespace {

constexpr std::uint16_t kTestLevels = 40;

// Seeded models and rows. Every third feature may be categorical; thresholds are values that the rows have.
class RandomForests {
 public:
  RandomForests(std::size_t features, bool categories) {
    schema_.features.resize(features);
    schema_.types.resize(features);
    for (std::size_t feature = 0; categories && feature < features; feature += 3)
      schema_.types[feature] = {FeatureType::Kind::category, std::vector<std::string>(kTestLevels)};
  }

  // In a chain, each split's left child is a leaf.
  Model model(std::size_t outputs, std::size_t rounds, std::uint32_t most_splits, bool chain = false) {
    Model made{{}, schema_, std::vector<double>(outputs, 0.3), {}};
    while (made.trees.size() < outputs * rounds)
      made.trees.push_back(tree(chain ? most_splits : below(most_splits + 1), chain));
    return made;
  }

  TestTable rows(std::size_t count) {
    TestTable table;
    table.columns = schema_.features.size();
    table.labels.resize(count);
    const std::vector<double> odd = {NAN, -1, 0.5, -0.0, kTestLevels, 65536, 1e30, HUGE_VAL, -HUGE_VAL};
    while (table.values.size() < count * table.columns)
      table.values.push_back(below(5) == 0 ? odd[below(odd.size())] : below(kTestLevels));
    return table;
  }

 private:
  std::uint32_t below(std::size_t limit) { return random_() % limit; }

  Tree tree(std::uint32_t splits, bool chain) {
    Tree made{std::vector<TreeNode>(1)};
    for (std::size_t i = 0; i < made.size(); ++i) {
      TreeNode& node = made.nodes[i];
      node.value = below(2001) / 1000.0 - 1;
      node.rows = below(50);
      if (made.size() > 2 * splits || (i + 1 < made.size() && (chain || below(3) == 0))) continue;
      node.left = made.size();
      node.feature = below(schema_.features.size());
      node.missing_left = below(2);
      node.value = below(chain ? 2 : kTestLevels);
      if (schema_.is_category(node.feature)) {
        node.kind = SplitKind::levels;
        node.value = static_cast<double>(made.level_sets.size());
        made.level_sets.push_back(levels());
      }
      made.nodes.resize(made.size() + 2);
    }
    for (std::size_t i = made.size(); i-- > 0;) {
      if (!made[i].is_leaf()) made.nodes[i].rows = made[made[i].left].rows + made[made[i].left + 1].rows;
    }
    return made;
  }

  LevelSet levels() {
    LevelSet listed;
    for (std::uint32_t code = 0, fifths = below(6); code < kTestLevels; ++code) {
      if (below(5) < fifths) listed.push_back(code);
    }
    return listed;
  }

  Schema schema_;
  std::mt19937 random_{1};
};

bool plainly_goes_left(const Tree& tree, const TreeNode& split, double x) {
  if (split.kind == SplitKind::threshold) return std::isnan(x) ? split.missing_left == 1 : x <= split.value;
  if (x != std::floor(x) || x < 0 || x >= kTestLevels) return split.missing_left == 1;
  return std::ranges::count(tree.levels_of(split), x) == 1;
}

// The tree's mean output when only the features in the mask are known.
double expected_output(const Tree& tree, const double* row, std::uint32_t known, std::uint32_t at = 0) {
  const TreeNode& node = tree[at];
  if (node.is_leaf()) return node.value;
  if (known == ~0U || (known >> node.feature) % 2 == 1)
    return expected_output(tree, row, known,
                           node.left + (plainly_goes_left(tree, node, row[node.feature]) ? 0 : 1));
  const double left =
      node.rows == 0 ? 0.5 : static_cast<double>(tree[node.left].rows) / static_cast<double>(node.rows);
  return left * expected_output(tree, row, known, node.left) +
         (1 - left) * expected_output(tree, row, known, node.left + 1);
}

// By the definition: each feature's effect, averaged over the sets that may be known before it. Then the
// bias.
std::vector<double> shapley_values(const Model& model, const double* row) {
  const int features = static_cast<int>(model.schema.features.size());
  std::vector<double> worth(1U << features, model.base_margins[0]);
  std::vector<double> values(features + 1);
  for (std::uint32_t known = 0; known < worth.size(); ++known) {
    for (const Tree& tree : model.trees) worth[known] += expected_output(tree, row, known);
    const int size = std::popcount(known);
    for (int feature = 0; feature < features; ++feature) {
      if ((known >> feature) % 2 == 0) continue;
      values[feature] += std::tgamma(size) * std::tgamma(features - size + 1) / std::tgamma(features + 1) *
                         (worth[known] - worth[known - (1U << feature)]);
    }
  }
  values.back() = worth[0];
  return values;
}

std::unique_ptr<Backend> lone_backend(Device device) {
  static LoneCommunicator lone;
  return device == Device::cpu ? make_cpu_backend(lone, 2) : make_cuda_backend(lone, 0, nullptr);
}

SHARDBOOST_TEST_ON_EACH_DEVICE(Prediction);

TEST_P(Prediction, AddsTheOffsetAndThenEachTreeOfTheFirstRounds) {
  const std::unique_ptr<Backend> backend = lone_backend(GetParam());
  for (const auto& [features, categories] : {std::pair(5, true), {5, false}, {70, true}, {70, false}}) {
    RandomForests random(features, categories);
    const Model model = random.model(3, 7, 20);
    const TestTable table = random.rows(203);
    std::vector<double> offsets(3 * table.rows());
    std::iota(offsets.begin(), offsets.end(), 0.1);
    for (const std::size_t rounds : {0, 5, 7, 8}) {
      std::vector<double> expected = offsets;
      for (std::size_t i = 0; i < expected.size(); ++i) {
        expected[i] += model.base_margins[i % 3];
        for (std::size_t round = 0; round < std::min(rounds, model.rounds()); ++round)
          expected[i] +=
              expected_output(model.trees[3 * round + i % 3], &table.values[i / 3 * features], ~0U);
      }
      const MatrixView offset_view = MatrixView::row_major(offsets.data(), table.rows(), 3);
      EXPECT_EQ(Predictor(model, rounds, backend.get()).margins(table.features(), offset_view), expected);
      EXPECT_EQ(predict_margins(model, table.features(), {rounds, offset_view}), expected);
    }
  }
}

TEST(FewRows, GetWhatTheyWouldAmongMany) {
  for (const bool categories : {false, true}) {
    RandomForests random(7, categories);
    const Model model = random.model(3, 7, 20);
    const TestTable table = random.rows(20);
    const std::vector<double> margins = predict_margins(model, table.features());
    const std::vector<std::uint32_t> leaves = predict_leaves(model, table.features());
    for (std::size_t rows = 1; rows < 10; ++rows) {
      const MatrixView few = slice_of_rows(table.features(), 0, rows);
      EXPECT_TRUE(std::ranges::equal(predict_margins(model, few), std::span(margins).first(3 * rows)));
      EXPECT_TRUE(std::ranges::equal(predict_leaves(model, few), std::span(leaves).first(21 * rows)));
    }
  }
}

TEST_P(Prediction, ShapValuesHaveTheHostsBitsUnderAnyMemoryLimit) {
  const std::unique_ptr<Backend> backend = lone_backend(GetParam());
  RandomForests random(30, true);
  const TestTable table = random.rows(GetParam() == Device::gpu ? 40'000 : 70);  // more than one upload
  const std::vector<float> floats(table.values.begin(), table.values.end());
  for (const Model& model : {random.model(3, 4, 40), random.model(1, 2, 90, true), random.model(1, 2, 0)}) {
    for (const MatrixView& rows : {table.features(), MatrixView::row_major(floats.data(), table.rows(), 30)})
      EXPECT_TRUE(Explainer(model, kAllRounds, backend.get(), 1 << 30).shap(rows) ==
                  predict_shap(model, rows));
    const MatrixView few = slice_of_rows(table.features(), 3, 50);
    for (const std::size_t bytes : {1, 100'000})
      EXPECT_TRUE(Explainer(model, 1, backend.get(), bytes).shap(few) == predict_shap(model, few, {1}));
  }
}

TEST(Shap, EqualsTheDefinition) {
  RandomForests random(10, true);
  const TestTable table = random.rows(4);
  for (const Model& model : {random.model(1, 6, 25), random.model(1, 1, 60, true)}) {
    const std::vector<double> values = predict_shap(model, table.features());
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const std::vector<double> expected = shapley_values(model, &table.values[row * table.columns]);
      for (std::size_t i = 0; i < expected.size(); ++i)
        EXPECT_NEAR(values[row * expected.size() + i], expected[i], 1e-12);
    }
  }
}

TEST(Shap, SumsToTheMarginInATreeOfDepthOneThousand) {
  RandomForests random(300, false);
  const Model model = random.model(2, 1, 1000, true);
  TestTable table = random.rows(3);
  std::fill_n(table.values.begin(), table.columns, 5);  // it goes right to the end
  const std::vector<double> offsets = {1, 2, 3, 4, 5, 6};
  const PredictOptions options{.offsets = MatrixView::row_major(offsets.data(), 3, 2)};
  const std::vector<double> values = predict_shap(model, table.features(), options);
  const std::vector<double> margins = predict_margins(model, table.features(), options);
  for (std::ptrdiff_t i = 0; i < std::ssize(margins); ++i)
    EXPECT_NEAR(std::accumulate(values.begin() + i * 301, values.begin() + (i + 1) * 301, 0.0), margins[i],
                1e-11);
}

TEST(Offsets, AreRefusedAtPredictionUnlessFiniteAndOnePerRow) {
  RandomForests random(2, false);
  const Model model = random.model(1, 1, 3);
  const TestTable table = random.rows(2);
  for (const std::vector<double>& offsets : {std::vector<double>{1}, {1, NAN}, {1, 2, 3}})
    EXPECT_THROW(predict_values(model, table.features(), {.offsets = MatrixView::column(offsets)}),
                 InputError);
}

}  // namespace
}  // namespace shardboost::test
