#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/model/mean_test.hpp"
#include "core/util/portable.hpp"
#include "shardboost/explain.hpp"
#include "shardboost/model.hpp"

// A model laid out for prediction, so that a step past a threshold takes one comparison and no branch.
namespace shardboost {

// Each feature of a row has two readings. In the odd one a missing value is -infinity, and so goes left.
SHARDBOOST_HD double reading_of(double value, std::uint32_t reading) {
  return reading % 2 == 1 && value != value ? -std::numeric_limits<double>::infinity() : value;
}

// Under zero_as_missing a number counts as zero up to this size, as it does in LightGBM.
inline constexpr double kLargestZero = 1e-35F;

// What a split's list does with a value that is no code.
enum class Otherwise : std::uint16_t {
  missing,
  right,      // unless it is missing indeed
  threshold,  // a list without codes: zero is missing, and any other value meets the double that follows
};

SHARDBOOST_HD bool goes_left_otherwise(const std::uint16_t* list, double value, bool missing_left) {
  const auto rule = static_cast<Otherwise>(list[2]);
  if (rule == Otherwise::missing || !(value > -std::numeric_limits<double>::infinity()))
    return missing_left || (rule == Otherwise::threshold && value == value);
  if (rule == Otherwise::right) return false;
  if (value >= -kLargestZero && value <= kLargestZero) return missing_left;
  return value <= bits_as<double>(four_words(list + 3));
}

// A level list is the feature's number of codes, the number that go left, an Otherwise, and those codes in
// ascending order.
SHARDBOOST_HD bool level_goes_left(const std::uint16_t* list, double value, bool missing_left) {
  const std::uint32_t cell = cell_of_code(value, list[0]);
  if (cell == 0) return goes_left_otherwise(list, value, missing_left);
  const std::uint32_t code = cell - 1;
  const std::uint16_t* listed = list + 3;
  const auto up_to =
      count_leading<std::uint32_t>(list[1], [=](std::uint32_t i) { return listed[i] <= code; });
  return up_to > 0 && listed[up_to - 1] == code;
}

// A leaf's threshold is NaN, which sends every row right, and its right child is itself.
struct alignas(16) ForestNode {
  static constexpr std::uint32_t kTestsLevels = 1U << 31;

  double threshold = 0;    // or where its level list starts
  std::uint32_t test = 0;  // twice the feature, plus one if missing values go left, plus kTestsLevels
  std::uint32_t left = 0;  // within the tree

  // kLevels may be false in a forest without level lists, which is then walked as if there were no such
  // thing.
  template <bool kLevels>
  [[nodiscard]] SHARDBOOST_HD std::uint32_t reading() const {
    return kLevels ? test & ~kTestsLevels : test;
  }

  // value_of(feature) gives the row's other values, for a split of a pair of categories.
  template <bool kLevels, class ValueOf>
  [[nodiscard]] SHARDBOOST_HD std::uint32_t next(double value, const std::uint16_t* level_lists,
                                                 ValueOf value_of) const {
    if (kLevels && (test & kTestsLevels) != 0) {
      const std::uint16_t* list = level_lists + static_cast<std::int64_t>(threshold);
      if (is_mean_test(list)) return left + (mean_goes_left(level_lists, list, value, value_of) ? 0U : 1U);
      return left + (level_goes_left(list, value, test % 2 == 1) ? 0U : 1U);
    }
    return left + (value <= threshold ? 0U : 1U);
  }
};

struct ForestView {
  const ForestNode* nodes = nullptr;
  const double* leaf_values = nullptr;         // by node
  const std::size_t* roots = nullptr;          // by tree
  const std::uint16_t* level_lists = nullptr;  // null if no split tests levels
  std::size_t trees = 0;
  std::size_t outputs = 1;
};

std::span<const Tree> trees_of(const Model& model, std::size_t rounds);
// What the leaves of so many of a model's rounds are multiplied by: a random forest is the mean of its
// rounds.
double scale_for_rounds(const Model& model, std::size_t rounds);
void scale_leaves(Tree& tree, double scale);

struct Forest {
  std::vector<ForestNode> nodes;
  std::vector<double> leaf_values;
  std::vector<std::size_t> roots;
  std::vector<std::uint16_t> level_lists;
  std::size_t outputs;

  explicit Forest(const Model& model, std::size_t rounds = kAllRounds);

  // place(vector) gives the address of a copy in the memory that the view is for, or null for an empty one.
  template <class Place>
  [[nodiscard]] ForestView view(Place&& place) const {
    return {place(nodes), place(leaf_values), place(roots), place(level_lists), roots.size(), outputs};
  }
  [[nodiscard]] ForestView view() const {
    return view([](const auto& items) { return items.empty() ? nullptr : items.data(); });
  }
};

}  // namespace shardboost
