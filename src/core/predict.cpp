#include "core/predict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/backend.hpp"
#include "core/objective.hpp"
#include "core/parallel.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kRowsInStep = 8;
constexpr std::size_t kReadingsInCache = 4096;

// Walks several rows down a tree side by side, so that their loads overlap. `readings` is [reading][row].
template <bool kLevels>
std::array<std::uint32_t, kRowsInStep> find_leaves(const ForestNode* tree, const std::uint16_t* level_lists,
                                                   const double* readings) {
  std::array<std::uint32_t, kRowsInStep> at{};
  const auto step = [&](std::size_t row) {
    const ForestNode& node = tree[at[row]];
    at[row] = node.next<kLevels>(readings[node.reading<kLevels>() * kRowsInStep + row], level_lists);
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
        const ForestNode* nodes = forest.nodes + forest.roots[tree];
        const double* own = &readings[(first - begin) * readings_per_row];
        const auto leaves = forest.level_lists == nullptr ? find_leaves<false>(nodes, nullptr, own)
                                                          : find_leaves<true>(nodes, forest.level_lists, own);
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

MatrixView slice_of_rows(MatrixView view, std::size_t first, std::size_t count) {
  if (view.rows == 0) return view;
  if (view.picked_rows != nullptr) {
    view.picked_rows += first;
  } else {
    const std::size_t value_bytes = view.type == ValueType::float32 ? sizeof(float) : sizeof(double);
    view.data = static_cast<const std::byte*>(view.data) + first * view.row_stride * value_bytes;
  }
  view.rows = count;
  return view;
}

std::vector<double> starting_margins(const Model& model, const MatrixView& features,
                                     const MatrixView& offsets) {
  check_columns(model, features);
  const std::size_t outputs = model.outputs();
  if (offsets.rows != 0 && (offsets.rows != features.rows || offsets.columns != outputs)) {
    throw InputError(fmt::format("the offsets are {} x {}; give {} x {}, one for each row and output",
                                 offsets.rows, offsets.columns, features.rows, outputs));
  }
  std::vector<double> margins;
  margins.reserve(features.rows * outputs);
  for (std::size_t row = 0; row < features.rows; ++row) {
    for (const double margin : model.base_margins) margins.push_back(margin);
  }
  for (std::size_t row = 0; row < offsets.rows; ++row) {
    for (std::size_t output = 0; output < outputs; ++output) {
      const double offset = offsets.at(row, output);
      if (!std::isfinite(offset))
        throw InputError(fmt::format("the offset of row {} is {}; give a finite number", row, offset));
      margins[row * outputs + output] += offset;
    }
  }
  return margins;
}

const void* PlacedCopies::place(const void* host, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  if (backend_ == nullptr) return host;
  std::byte* copy = copies_.emplace_back(backend_->allocate(bytes)).get();
  backend_->upload(copy, host, bytes);
  return copy;
}

Predictor::Predictor(const Model& model, std::size_t rounds, Backend* backend)
    : model_(&model),
      backend_(backend),
      forest_(model, rounds),
      copies_(backend),
      placed_(forest_.view(copies_)) {}

std::vector<double> Predictor::margins(const MatrixView& features, const MatrixView& offsets) const {
  std::vector<double> sums = starting_margins(*model_, features, offsets);
  if (sums.empty() || placed_.trees == 0) return sums;
  if (backend_ == nullptr) {
    add_forest_on_host(placed_, features, sums.data(), default_threads());
    return sums;
  }
  const std::size_t bytes = sums.size() * sizeof(double);
  const DeviceMemory memory = backend_->allocate(bytes);
  backend_->upload(memory.get(), sums.data(), bytes);
  backend_->add_forest(placed_, features, reinterpret_cast<double*>(memory.get()));
  backend_->download(sums.data(), memory.get(), bytes);
  return sums;
}

std::vector<std::uint32_t> Predictor::leaves(const MatrixView& features) const {
  check_columns(*model_, features);
  std::vector<std::uint32_t> found(features.rows * placed_.trees);
  visit_leaves(forest_.view(), features, default_threads(),
               [&](std::size_t row, std::size_t tree, std::size_t, std::uint32_t leaf) {
                 found[row * placed_.trees + tree] = leaf;
               });
  return found;
}

std::vector<double> predict_margins(Backend& backend, const Model& model, const MatrixView& features) {
  return Predictor(model, kAllRounds, &backend).margins(features);
}

void add_trees(Backend& backend, const Model& model, const MatrixView& features, double* margins,
               std::size_t rounds) {
  check_columns(model, features);
  const Forest forest(model, rounds);
  PlacedCopies copies(&backend);
  backend.add_forest(forest.view(copies), features, margins);
  backend.wait();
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

std::vector<double> predict_margins(const Model& model, const MatrixView& features,
                                    const PredictOptions& options) {
  return Predictor(model, options.rounds).margins(features, options.offsets);
}

std::vector<double> predict_margins(const Model& model, const MatrixView& features) {
  return predict_margins(model, features, {});
}

std::vector<double> predict_values(const Model& model, const MatrixView& features,
                                   const PredictOptions& options) {
  return values_from(model, predict_margins(model, features, options));
}

std::vector<double> predict_values(const Model& model, const MatrixView& features) {
  return predict_values(model, features, {});
}

std::vector<std::uint32_t> predict_classes(const Model& model, const MatrixView& features,
                                           const PredictOptions& options) {
  return classes_from(model, predict_margins(model, features, options));
}

std::vector<std::uint32_t> predict_classes(const Model& model, const MatrixView& features) {
  return predict_classes(model, features, {});
}

std::vector<std::uint32_t> predict_leaves(const Model& model, const MatrixView& features,
                                          const PredictOptions& options) {
  return Predictor(model, options.rounds).leaves(features);
}

std::vector<std::uint32_t> predict_leaves(const Model& model, const MatrixView& features) {
  return predict_leaves(model, features, {});
}

}  // namespace shardboost
