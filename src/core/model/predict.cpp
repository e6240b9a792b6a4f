#include "core/model/predict.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/backend.hpp"
#include "core/model/forest_walk.hpp"
#include "core/objective/objective.hpp"
#include "core/util/parallel.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

void check_columns(const Model& model, const MatrixView& features) {
  const std::size_t columns = model.schema.features.size();
  if (features.rows != 0 && features.columns != columns) {
    throw InputError(fmt::format("the model has {} features and the data has {}", columns, features.columns));
  }
}

}  // namespace

MatrixView slice_of_rows(MatrixView view, std::size_t first, std::size_t count) {
  if (view.rows == 0) return view;
  if (view.picked_rows != nullptr) {
    view.picked_rows += first;
  } else if (view.is_sparse()) {
    view.row_stride += first;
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

Predictor::Predictor(const Model& model, std::size_t rounds, Backend* backend)
    : model_(&model),
      backend_(backend),
      forest_(model, rounds),
      copies_(backend),
      placed_(forest_.view(copies_)) {}

std::vector<double> Predictor::margins(const MatrixView& features, const MatrixView& offsets) const {
  std::vector<double> sums = starting_margins(*model_, features, offsets);
  if (sums.empty() || placed_.trees == 0) return sums;
  // A device would need a sparse table's rows whole.
  if (backend_ == nullptr || features.is_sparse()) {
    add_forest_on_host(forest_.view(), features, sums.data(), default_threads());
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
  find_leaves_on_host(forest_.view(), features, found.data(), default_threads());
  return found;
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
                    for (std::size_t row = begin; row < end; ++row)
                      turn_into_values(predicted_as(model.params), &margins[row * outputs], outputs);
                  });
  return margins;
}

std::vector<std::uint32_t> classes_from(const Model& model, const std::vector<double>& margins) {
  if (model.schema.classes.empty()) throw InputError("a regression model has no classes to predict");
  const std::uint32_t together = model.schema.targets.empty() ? model.outputs() : 1;
  std::vector<std::uint32_t> classes(margins.size() / together);
  for (std::size_t row = 0; row < classes.size(); ++row)
    classes[row] = predicted_class({&margins[row * together], 1, together});
  return classes;
}

std::vector<double> predict_margins(const Model& model, const MatrixView& features,
                                    const PredictOptions& options) {
  return Predictor(model, options.rounds).margins(features, options.offsets);
}

std::vector<double> predict_values(const Model& model, const MatrixView& features,
                                   const PredictOptions& options) {
  return values_from(model, predict_margins(model, features, options));
}

std::vector<std::uint32_t> predict_classes(const Model& model, const MatrixView& features,
                                           const PredictOptions& options) {
  return classes_from(model, predict_margins(model, features, options));
}

std::vector<std::uint32_t> predict_leaves(const Model& model, const MatrixView& features,
                                          const PredictOptions& options) {
  return Predictor(model, options.rounds).leaves(features);
}

}  // namespace shardboost
