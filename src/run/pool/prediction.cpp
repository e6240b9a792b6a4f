#include "run/pool/prediction.hpp"

#include <optional>
#include <stdexcept>
#include <utility>

#include "core/model/shap.hpp"
#include "core/objective/objective.hpp"
#include "core/util/interruption.hpp"
#include "cuda/device_array.hpp"
#include "run/pool/process.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// A row's walk down one tree is the unit. Below this many, the CPU is done before the GPU has the rows.
constexpr double kWalksWorthAGpu = 1 << 25;
constexpr double kWalksPerExplanation = 100;

std::vector<double> predict_with(Backend* backend, const Model& model, const Features& features,
                                 Output output, const MatrixView& offsets,
                                 const Predictor* predictor = nullptr) {
  std::optional<Explainer> explainer;
  std::optional<Predictor> own_predictor;
  if (output >= Output::shap) {
    explainer.emplace(model, kAllRounds, backend);
  } else if (predictor == nullptr) {
    predictor = &own_predictor.emplace(model, kAllRounds, backend);
  }
  std::vector<double> results;
  const auto append = [&](const auto& part) { results.insert(results.end(), part.begin(), part.end()); };
  if (output == Output::leaves) {
    scan_on_host(features.view(), features.source(),
                 [&](std::size_t, const MatrixView& rows) { append(predictor->leaves(rows)); });
    return results;
  }
  features.scan([&](std::size_t first, const MatrixView& rows) {
    const MatrixView own_offsets = slice_of_rows(offsets, first, rows.rows);
    std::vector<double> part = output == Output::shap_interactions
                                   ? explainer->interactions(rows, own_offsets)
                               : explainer ? explainer->shap(rows, own_offsets)
                                           : predictor->margins(rows, own_offsets);
    if (output == Output::values) part = values_from(model, std::move(part));
    if (output == Output::classes) return append(classes_from(model, part));
    if (!results.empty()) return append(part);
    results = std::move(part);
  });
  return results;
}

void on_gpu(const DeviceChoice& device, int threads, const std::function<void(Backend&)>& work) {
  const auto task = [&](Worker& worker, Caller& caller) {
    const Interruption interruption([&] {
      if (caller.has_failed()) throw InputError("the prediction was interrupted");
    });
    Log unheard;
    work(worker.context.open(*worker.context.group_of(1), unheard));
  };
  lease_workers({{device, threads}})->run(task, [](double, const std::string&) { Interruption::poll(); });
}

}  // namespace

std::size_t columns_of(const Model& model, Output output) {
  if (output == Output::classes) return model.schema.label_columns();
  if (output == Output::leaves) return model.trees.size();
  if (output < Output::shap) return model.outputs();
  return model.outputs() *
         ShapView{.interactions = output != Output::shap}.width(model.schema.features.size());
}

std::vector<double> predict(const Model& model, const Features& features, Output output,
                            const MatrixView& offsets, const Switches& switches, const Predictor* on_host) {
  const bool is_on_gpu = features.gpu() >= 0;
  const double walks = static_cast<double>(features.rows() * model.trees.size()) *
                       (output >= Output::shap ? kWalksPerExplanation : 1);
  const bool gpu_can_help =
      output >= Output::shap || (output != Output::leaves && !features.view().is_sparse());
  if (is_on_gpu || (gpu_can_help && walks >= kWalksWorthAGpu && has_gpu_for(switches.device))) {
    std::vector<double> results;
    try {
      on_gpu(is_on_gpu ? DeviceChoice{DeviceKind::cuda, {features.gpu()}} : switches.device, switches.threads,
             [&](Backend& backend) {
               if (is_on_gpu) wait_for_gpu();
               results = predict_with(&backend, model, features, output, offsets);
             });
      return results;
    } catch (const OutOfDeviceMemory&) {
      if (is_on_gpu) throw;
    }
  }
  limit_threads(switches.threads);
  return predict_with(nullptr, model, features, output, offsets, on_host);
}

void predict_on_gpu(const Model& model, const MatrixView& features, Output output, double* results,
                    bool has_offsets) {
  if (features.gpu < 0 || features.columns != model.schema.features.size())
    throw std::invalid_argument("the features are not the model's, on a GPU");
  if (features.rows == 0) return;
  on_gpu({DeviceKind::cuda, {features.gpu}}, 0, [&](Backend& backend) {
    wait_for_gpu();
    start_margins_on_gpu(results, features.rows, model.base_margins, has_offsets);
    add_trees(backend, model, features, results);
    if (output == Output::values)
      margins_to_values_on_gpu(predicted_as(model.params), results, features.rows, model.outputs());
  });
}

Model rounds_of(const Model& model, std::size_t first, std::size_t end) {
  if (first > end || end > model.rounds()) throw InputError("the model does not have these rounds");
  const auto start_of = [&](std::size_t round) {
    return model.trees.begin() + static_cast<std::ptrdiff_t>(round * model.trees_per_round());
  };
  Model part{model.params, model.schema, model.base_margins, {start_of(first), start_of(end)}, model.means};
  for (Tree& tree : part.trees) scale_leaves(tree, scale_for_rounds(model, end - first));
  return part;
}

}  // namespace shardboost
