#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/portable.hpp"
#include "shardboost/model.hpp"

// A model laid out for prediction, so that a step down a tree takes one comparison and no branch.
namespace shardboost {

// Each feature of a row has two readings. In the odd one a missing value is -infinity, and so goes left.
SHARDBOOST_HD double reading_of(double value, std::uint32_t reading) {
  return reading % 2 == 1 && value != value ? -std::numeric_limits<double>::infinity() : value;
}

// A leaf's threshold is NaN, which sends every row right, and its right child is itself.
struct alignas(16) ForestNode {
  double threshold = 0;
  std::uint32_t reading = 0;  // twice the feature, plus one if missing values go left
  std::uint32_t left = 0;     // within the tree

  [[nodiscard]] SHARDBOOST_HD std::uint32_t next(double value) const {
    return left + (value <= threshold ? 0U : 1U);
  }
};

struct ForestView {
  const ForestNode* nodes = nullptr;
  const double* leaf_values = nullptr;  // by node
  const std::size_t* roots = nullptr;   // by tree
  std::size_t trees = 0;
  std::size_t outputs = 1;
};

struct Forest {
  std::vector<ForestNode> nodes;
  std::vector<double> leaf_values;
  std::vector<std::size_t> roots;
  std::size_t outputs;

  explicit Forest(const Model& model);
  [[nodiscard]] ForestView view() const {
    return {nodes.data(), leaf_values.data(), roots.data(), roots.size(), outputs};
  }
};

}  // namespace shardboost
