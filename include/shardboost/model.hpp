#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "shardboost/matrix.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

enum class SplitKind : std::uint8_t {
  threshold,  // x <= value goes left
  levels,     // a code that is in the tree's level set number `value` goes left
  means,      // a row whose entry in the node's MeanTable is at most `value` goes left
};

struct TreeNode {
  double value = 0;  // a leaf's output, learning rate included; for a split, see SplitKind
  double gain = 0;
  double cover = 0;        // the sum of the hessians of its training rows
  std::int64_t rows = 0;   // training rows, after sampling
  std::uint32_t left = 0;  // 0 in a leaf; the right child is left + 1
  std::uint32_t feature : 28 = 0;
  std::uint32_t missing_left : 1 = 0;
  SplitKind kind : 2 = SplitKind::threshold;

  [[nodiscard]] bool is_leaf() const { return left == 0; }
  bool operator==(const TreeNode&) const = default;
};

using LevelSet = std::vector<std::uint16_t>;  // ascending codes; it may be empty

struct Tree {
  std::vector<TreeNode> nodes;  // breadth first, so the root comes first and children follow their parent
  std::vector<LevelSet> level_sets{};  // in the order of their nodes
  // By node: an index into Model::means for a split of SplitKind::means, or else -1. Empty if there is none.
  std::vector<std::int32_t> mean_tables{};
  bool unseen_right = false;  // a number that is no code goes right, as XGBoost's models need

  [[nodiscard]] std::size_t size() const { return nodes.size(); }
  [[nodiscard]] const TreeNode& operator[](std::size_t node) const { return nodes[node]; }
  [[nodiscard]] auto begin() const { return nodes.begin(); }
  [[nodiscard]] auto end() const { return nodes.end(); }
  [[nodiscard]] const LevelSet& levels_of(const TreeNode& split) const {
    return level_sets[static_cast<std::size_t>(split.value)];
  }
  bool operator==(const Tree&) const = default;
};

inline constexpr std::size_t kMostLevelCodes = 65535;

// What one feature's values stand for.
struct FeatureType {
  enum class Kind : std::uint8_t {
    number,
    category,  // a value is the code of a level; anything but a code counts as missing
    time,      // seconds since 1970, in UTC
  };

  Kind kind = Kind::number;
  // A level's code is its index here, except that the last code pools all the levels from there on.
  std::vector<std::string> levels{};
  bool ordered = false;  // the levels ascend, so training splits them only between neighbours
  // Of a data frame's categories, what an export needs and the levels do not show: NumPy's name for their
  // type, and those that no row had or that were spelled otherwise, such as "007" for the level "7".
  std::string frame_dtype{};
  std::vector<std::string> frame_extras{};

  [[nodiscard]] std::size_t codes() const { return std::min(levels.size(), kMostLevelCodes); }
  bool operator==(const FeatureType&) const = default;
};

// How training's table was written, where that is not the plain way. Prediction reads its tables likewise.
struct Notation {
  std::vector<std::string> missing{};    // further spellings of a missing value, sorted
  std::map<char, char> decimal_marks{};  // by the separator of the files that had them
  std::string date_order{};              // "dmy", "mdy" or "ymd"; empty if no date showed one

  bool operator==(const Notation&) const = default;
};

// What the columns and the classes are called.
struct Schema {
  std::vector<std::string> features;
  bool named_features = true;  // false if the names were made up, so columns match by position
  std::string label;           // the label column's name, if it has one
  int label_position = -1;     // in a training file without a header; -1 if there is none
  // Likewise, and then those of the unused columns. Empty if the features are all other columns, in order.
  std::vector<int> feature_positions;
  std::vector<std::string> classes;  // in sorted order; empty for regression
  std::vector<FeatureType> types;    // by feature; empty if all are numbers
  std::string offset;  // the column that training added to the margins, by name or position; empty if none
  bool absent_is_missing = false;  // training took an entry that sparse data omits as missing, and not as 0
  bool unnamed_offset = false;     // training had offsets that came from no column
  Notation notation{};
  // The features, ascending, that had missing values in training although none of their splits shows it.
  std::vector<std::uint32_t> had_missing{};
  // The label's columns, if it has several: one for each output, or under aft the bounds of a time.
  std::vector<std::string> targets{};

  [[nodiscard]] bool is_category(std::size_t feature) const {
    return !types.empty() && types[feature].kind == FeatureType::Kind::category;
  }
  [[nodiscard]] std::size_t label_columns() const { return std::max<std::size_t>(targets.size(), 1); }
  bool operator==(const Schema&) const = default;
};

// A number for each level of a category, or for each pair of two categories' levels: its target mean, less
// the mean of all rows, or its count of rows.
struct MeanTable {
  std::vector<std::uint32_t> features;  // one or two; a split names the first
  // Of a pair, ascending: the first code times 65,536 plus the second. A pair that is not listed has 0.
  std::vector<std::uint32_t> keys;
  // Of a pair, by key. Of one category, first for missing values and then by code.
  std::vector<double> values;

  [[nodiscard]] bool is_pair() const { return features.size() == 2; }
  bool operator==(const MeanTable&) const = default;
};

// A trained model. It owns its trees, the tables that they read, and nothing else.
struct Model {
  Params params;
  Schema schema;
  std::vector<double> base_margins;  // one per output: per class, target or quantile, or else one
  std::vector<Tree> trees;           // tree i adds to output i % outputs()
  std::vector<MeanTable> means{};

  [[nodiscard]] std::size_t outputs() const { return base_margins.size(); }
  [[nodiscard]] std::size_t trees_per_round() const {
    return outputs() * static_cast<std::size_t>(params.num_parallel_tree);
  }
  [[nodiscard]] std::size_t rounds() const { return trees.size() / trees_per_round(); }
  bool operator==(const Model&) const = default;
};

inline constexpr std::size_t kAllRounds = std::numeric_limits<std::size_t>::max();

struct PredictOptions {
  std::size_t rounds = kAllRounds;  // only the trees of the first so many count
  MatrixView offsets{};             // added to the margins: one column per output, or no rows
};

// Each function takes one column per feature of the model, in its order, and returns row-major results.

// rows x outputs sums of trees.
std::vector<double> predict_margins(const Model& model, const MatrixView& features,
                                    const PredictOptions& options = {});
// rows x outputs predictions; for classes, probabilities (binary: of the last class).
std::vector<double> predict_values(const Model& model, const MatrixView& features,
                                   const PredictOptions& options = {});
// For each row, an index into schema.classes; with several targets, one for each.
std::vector<std::uint32_t> predict_classes(const Model& model, const MatrixView& features,
                                           const PredictOptions& options = {});
// rows x trees indexes of the node that the row ends in.
std::vector<std::uint32_t> predict_leaves(const Model& model, const MatrixView& features,
                                          const PredictOptions& options = {});

}  // namespace shardboost
