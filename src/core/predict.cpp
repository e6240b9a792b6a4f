#include <fmt/core.h>

#include <array>
#include <cmath>

#include "core/objective.hpp"
#include "core/parallel.hpp"
#include "shardboost/error.hpp"
#include "shardboost/model.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kRowsInCache = 256;
constexpr std::size_t kRowsInStep = 8;

// Walks several rows down a tree side by side, so that their loads overlap. `values` is row-major.
std::array<std::uint32_t, kRowsInStep> find_leaves(const Tree& tree, const double* values,
                                                   std::size_t columns) {
  std::array<std::uint32_t, kRowsInStep> at{};
  for (std::uint32_t moved = tree[0].left; moved != 0;) {
    moved = 0;
    for (std::size_t i = 0; i < kRowsInStep; ++i) {
      const TreeNode& node = tree[at[i]];
      const double value = values[i * columns + node.feature];
      const std::uint32_t right = static_cast<std::uint32_t>(value > node.value) |
                                  (static_cast<std::uint32_t>(std::isnan(value)) & (node.missing_left ^ 1U));
      at[i] = node.is_leaf() ? at[i] : node.left + right;
      moved |= node.left;
    }
  }
  return at;
}

// Calls visit(row, tree, leaf) for every row, with its trees in order.
template <class Visit>
void visit_leaves(const Model& model, const MatrixView& features, Visit visit) {
  const std::size_t columns = model.schema.features.size();
  if (features.rows != 0 && features.columns != columns) {
    throw InputError(fmt::format("the model has {} features and the data has {}", columns, features.columns));
  }
  parallel_ranges(
      features.rows, kRowsInCache, default_threads(), [&](std::size_t begin, std::size_t end, int) {
        std::vector<double> values(divide_up(end - begin, kRowsInStep) * kRowsInStep * columns);
        for (std::size_t row = begin; row < end; ++row) {
          for (std::size_t column = 0; column < columns; ++column)
            values[(row - begin) * columns + column] = features.at(row, column);
        }
        for (std::size_t tree = 0; tree < model.trees.size(); ++tree) {
          for (std::size_t first = begin; first < end; first += kRowsInStep) {
            const auto leaves = find_leaves(model.trees[tree], &values[(first - begin) * columns], columns);
            for (std::size_t i = 0; i < std::min(kRowsInStep, end - first); ++i)
              visit(first + i, tree, leaves[i]);
          }
        }
      });
}

Margins margins_of(const std::vector<double>& margins, std::size_t row, const Model& model) {
  return {&margins[row * model.outputs()], 1, static_cast<std::uint32_t>(model.outputs())};
}

}  // namespace

std::vector<double> predict_margins(const Model& model, const MatrixView& features) {
  const std::size_t outputs = model.outputs();
  std::vector<double> margins(features.rows * outputs);
  for (std::size_t i = 0; i < margins.size(); ++i) margins[i] = model.base_margins[i % outputs];
  visit_leaves(model, features, [&](std::size_t row, std::size_t tree, std::uint32_t leaf) {
    margins[outputs == 1 ? row : row * outputs + tree % outputs] += model.trees[tree][leaf].value;
  });
  return margins;
}

std::vector<double> predict_values(const Model& model, const MatrixView& features) {
  std::vector<double> values = predict_margins(model, features);
  const std::size_t outputs = model.outputs();
  for (std::size_t row = 0; row < features.rows; ++row) {
    const double normalizer = outputs > 1 ? log_sum_exp(margins_of(values, row, model)) : 0;
    for (std::size_t i = row * outputs; i < (row + 1) * outputs; ++i) {
      values[i] = predicted_value(model.params.objective, values[i] - normalizer);
    }
  }
  return values;
}

std::vector<std::uint32_t> predict_classes(const Model& model, const MatrixView& features) {
  if (model.schema.classes.empty()) throw InputError("a regression model has no classes to predict");
  const std::vector<double> margins = predict_margins(model, features);
  std::vector<std::uint32_t> classes(features.rows);
  for (std::size_t row = 0; row < features.rows; ++row)
    classes[row] = predicted_class(margins_of(margins, row, model));
  return classes;
}

std::vector<std::uint32_t> predict_leaves(const Model& model, const MatrixView& features) {
  std::vector<std::uint32_t> leaves(features.rows * model.trees.size());
  visit_leaves(model, features, [&](std::size_t row, std::size_t tree, std::uint32_t leaf) {
    leaves[row * model.trees.size() + tree] = leaf;
  });
  return leaves;
}

}  // namespace shardboost
