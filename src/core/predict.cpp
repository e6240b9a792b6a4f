#include "core/predict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "core/arena.hpp"
#include "core/backend.hpp"
#include "core/objective.hpp"
#include "core/parallel.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kRowsInStep = 8;
constexpr std::size_t kReadingsInCache = 4096;

// Walks several rows down a tree side by side, so that their loads overlap. `readings` is [reading][row].
std::array<std::uint32_t, kRowsInStep> find_leaves(const ForestNode* tree, const double* readings) {
  std::array<std::uint32_t, kRowsInStep> at{};
  const auto step = [&](std::size_t row) {
    const ForestNode& node = tree[at[row]];
    at[row] = node.next(readings[node.reading * kRowsInStep + row]);
  };
  for (bool walking = true; walking;) {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < 4 * kRowsInStep; ++i) step(i % kRowsInStep);
    walking = false;
#pragma GCC unroll 8
    for (const std::uint32_t node : at) walking |= tree[node].left + 1 != node;
  }
  return at;
}

// Calls visit(row, tree, output, leaf) for every row, with its trees in order.
template <class Visit>
void visit_leaves(const ForestView& forest, const MatrixView& features, int threads, Visit visit) {
  if (features.rows == 0) return;
  const std::size_t readings_per_row = 2 * features.columns;
  const std::size_t block = divide_up(kReadingsInCache, readings_per_row * kRowsInStep) * kRowsInStep;
  parallel_ranges(features.rows, block, threads, [&](std::size_t begin, std::size_t end, int) {
    std::vector<double> readings(block * readings_per_row);
    for (std::size_t i = 0; i < end - begin; ++i) {
      double* own = &readings[(i - i % kRowsInStep) * readings_per_row + i % kRowsInStep];
      for (std::uint32_t reading = 0; reading < readings_per_row; ++reading) {
        own[reading * kRowsInStep] = reading_of(features.at(begin + i, reading / 2), reading);
      }
    }
    for (std::size_t tree = 0; tree < forest.trees; ++tree) {
      const std::size_t output = tree % forest.outputs;
      for (std::size_t first = begin; first < end; first += kRowsInStep) {
        const auto leaves =
            find_leaves(forest.nodes + forest.roots[tree], &readings[(first - begin) * readings_per_row]);
        for (std::size_t i = 0; i < std::min(kRowsInStep, end - first); ++i)
          visit(first + i, tree, output, leaves[i]);
      }
    }
  });
}

void check_columns(const Model& model, const MatrixView& features) {
  const std::size_t columns = model.schema.features.size();
  if (features.rows != 0 && features.columns != columns) {
    throw InputError(fmt::format("the model has {} features and the data has {}", columns, features.columns));
  }
}

std::vector<double> starting_margins(const Model& model, const MatrixView& features) {
  check_columns(model, features);
  std::vector<double> margins;
  margins.reserve(features.rows * model.outputs());
  for (std::size_t row = 0; row < features.rows; ++row) {
    for (const double margin : model.base_margins) margins.push_back(margin);
  }
  return margins;
}

Margins margins_of(const std::vector<double>& margins, std::size_t row, const Model& model) {
  return {&margins[row * model.outputs()], 1, static_cast<std::uint32_t>(model.outputs())};
}

}  // namespace

void add_forest_on_host(const ForestView& forest, const MatrixView& features, double* margins, int threads) {
  visit_leaves(forest, features, threads,
               [=](std::size_t row, std::size_t tree, std::size_t output, std::uint32_t leaf) {
                 margins[row * forest.outputs + output] += forest.leaf_values[forest.roots[tree] + leaf];
               });
}

std::vector<double> predict_margins(const Model& model, const MatrixView& features) {
  std::vector<double> margins = starting_margins(model, features);
  add_forest_on_host(Forest(model).view(), features, margins.data(), default_threads());
  return margins;
}

std::vector<double> predict_margins(Backend& backend, const Model& model, const MatrixView& features) {
  std::vector<double> margins = starting_margins(model, features);
  if (margins.empty() || model.trees.empty()) return margins;
  const Forest forest(model);
  const auto carve = [&](Arena& arena) {
    return std::tuple(arena.take<ForestNode>(forest.nodes.size(), "trees"),
                      arena.take<double>(forest.nodes.size(), "trees"),
                      arena.take<std::size_t>(forest.roots.size(), "trees"),
                      arena.take<double>(margins.size(), "margins"));
  };
  Arena plan;
  carve(plan);
  const DeviceMemory block = backend.allocate(plan.used());
  Arena arena({block.get(), plan.used()});
  const auto [nodes, leaf_values, roots, device_margins] = carve(arena);
  upload<ForestNode>(backend, nodes, forest.nodes);
  upload<double>(backend, leaf_values, forest.leaf_values);
  upload<std::size_t>(backend, roots, forest.roots);
  upload<double>(backend, device_margins, margins);
  backend.add_forest({nodes, leaf_values, roots, forest.roots.size(), forest.outputs}, features,
                     device_margins);
  backend.download(margins.data(), device_margins, margins.size() * sizeof(double));
  return margins;
}

std::vector<double> values_from(const Model& model, std::vector<double> margins) {
  const std::size_t outputs = model.outputs();
  parallel_ranges(margins.size() / outputs, kRowsPerChunk, default_threads(),
                  [&](std::size_t begin, std::size_t end, int) {
                    for (std::size_t row = begin; row < end; ++row) {
                      const double normalizer =
                          outputs > 1 ? log_sum_exp(margins_of(margins, row, model)) : 0;
                      for (std::size_t i = row * outputs; i < (row + 1) * outputs; ++i) {
                        margins[i] = predicted_value(model.params.objective, margins[i] - normalizer);
                      }
                    }
                  });
  return margins;
}

std::vector<std::uint32_t> classes_from(const Model& model, const std::vector<double>& margins) {
  if (model.schema.classes.empty()) throw InputError("a regression model has no classes to predict");
  std::vector<std::uint32_t> classes(margins.size() / model.outputs());
  for (std::size_t row = 0; row < classes.size(); ++row)
    classes[row] = predicted_class(margins_of(margins, row, model));
  return classes;
}

std::vector<double> predict_values(const Model& model, const MatrixView& features) {
  return values_from(model, predict_margins(model, features));
}

std::vector<std::uint32_t> predict_classes(const Model& model, const MatrixView& features) {
  return classes_from(model, predict_margins(model, features));
}

std::vector<std::uint32_t> predict_leaves(const Model& model, const MatrixView& features) {
  check_columns(model, features);
  const std::size_t trees = model.trees.size();
  std::vector<std::uint32_t> leaves(features.rows * trees);
  visit_leaves(Forest(model).view(), features, default_threads(),
               [&](std::size_t row, std::size_t tree, std::size_t, std::uint32_t leaf) {
                 leaves[row * trees + tree] = leaf;
               });
  return leaves;
}

}  // namespace shardboost
