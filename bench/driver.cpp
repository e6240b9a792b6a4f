// Lets ours.py train on NumPy arrays in place. Each function returns null, or the text of an error.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/boosting/trainer.hpp"
#include "core/model/predict.hpp"
#include "core/util/parallel.hpp"
#include "cpu/backend.hpp"
#include "cuda/devices.hpp"

namespace shardboost::bench {

// These mirror the structures in ours.py.
struct Trial {
  std::int64_t objective, rounds, max_bin, max_depth, max_leaves, min_child_samples;
  double learning_rate, subsample, colsample, reg_lambda, min_child_weight;
};

struct Order {
  const float* x;
  const float* y;
  const Role* roles;  // [fold][row]
  const Trial* trials;
  const std::int64_t* levels;  // by column; 0 for a number
  std::size_t rows, auc_rows, columns, folds, classes, trial_count, budget_bytes, profile;
};

namespace {

constexpr std::array kObjectives{Objective::l2, Objective::l1, Objective::binary, Objective::multiclass};

LoneCommunicator lone;
std::unique_ptr<Backend> backend;
std::vector<TrialResult> results;
std::string reply;

Params params_of(const Trial& trial, const Order& order) {
  Params params;
  params.objective = kObjectives.at(trial.objective);
  params.rounds = static_cast<int>(trial.rounds);
  params.max_bin = static_cast<int>(trial.max_bin);
  params.max_depth = static_cast<int>(trial.max_depth);
  params.max_leaves = static_cast<int>(trial.max_leaves);
  params.min_child_samples = static_cast<int>(trial.min_child_samples);
  params.learning_rate = trial.learning_rate;
  params.subsample = trial.subsample;
  params.colsample_bytree = trial.colsample;
  params.reg_lambda = trial.reg_lambda;
  params.min_child_weight = trial.min_child_weight;
  // As XGBoost splits categories.
  params.max_cat_threshold = 64;
  params.cat_smooth = trial.reg_lambda;
  params.cat_l2 = 0;
  params.min_data_per_level = 0;
  if (order.auc_rows > 0) params.metrics = {Metric::auc};
  return params;
}

void train(const Order& order) {
  Schema schema;
  schema.features.resize(order.columns);
  schema.classes.resize(order.classes);
  for (std::size_t column = 0; column < order.columns; ++column) {
    if (order.levels[column] == 0) continue;
    schema.types.resize(order.columns);
    schema.types[column] = {FeatureType::Kind::category, std::vector<std::string>(order.levels[column])};
  }
  const auto rows_from = [&](std::size_t first, std::size_t count) {
    return LabeledRows{MatrixView::row_major(order.x + first * order.columns, count, order.columns),
                       MatrixView::row_major(order.y + first, count, 1),
                       {}};
  };
  const Dataset data(lone, schema, rows_from(0, order.rows), rows_from(order.rows, order.auc_rows));
  std::vector<Fold> folds;
  for (std::size_t fold = 0; fold < order.folds; ++fold) {
    folds.emplace_back(order.roles + fold * order.rows, order.roles + (fold + 1) * order.rows);
  }

  Demand demand;
  demand.trials = static_cast<std::int64_t>(order.trial_count);
  std::vector<TrialRequest> requests;
  for (const Trial& trial : std::span(order.trials, order.trial_count)) {
    requests.push_back({.id = std::ssize(requests),
                        .params = params_of(trial, order),
                        .rows = folds.empty() ? TrialRows::all : TrialRows::folds,
                        .keep_models = true,
                        .score = order.auc_rows > 0,
                        .keep_curve = order.auc_rows > 0});
    demand.include(requests.back().params);
  }
  backend->profile() = {};
  if (order.profile != 0) backend->profile().enable();
  results = Trainer(*backend, data, std::move(folds), demand, order.budget_bytes).run(std::move(requests));
}

std::uint64_t fingerprint(const Model& model, std::uint64_t hash) {
  for (const double margin : model.base_margins) hash = hash_of(hash, bits_as<std::uint64_t>(margin));
  for (const Tree& tree : model.trees) {
    for (const TreeNode& node : tree) {
      for (const double part : {node.value, node.gain, node.cover, 1.0 * node.rows, 1.0 * node.left,
                                2.0 * node.feature + node.missing_left}) {
        hash = hash_of(hash, bits_as<std::uint64_t>(part));
      }
    }
    for (const LevelSet& set : tree.level_sets) {
      for (const std::uint16_t code : set) hash = hash_of(hash, code);
    }
  }
  return hash;
}

template <class Work>
const char* guarded(Work work) {
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    reply = error.what();
    return reply.c_str();
  }
}

}  // namespace

extern "C" {

const char* bench_open(bool gpu) {
  return guarded([&] {
    backend = gpu ? make_cuda_backend(lone, 0, nullptr) : make_cpu_backend(lone, default_threads());
  });
}

const char* bench_train(const Order* order) {
  return guarded([&] { train(*order); });
}

const char* bench_drop_models() {
  return guarded([] { results = {}; });
}

const char* bench_predict(std::size_t trial, std::size_t fold, const float* x, std::size_t rows,
                          double* out) {
  return guarded([&] {
    const Model& model = results.at(trial).models.at(fold);
    std::ranges::copy(
        values_from(model, Predictor(model, kAllRounds, backend.get())
                               .margins(MatrixView::row_major(x, rows, model.schema.features.size()))),
        out);
  });
}

// Returns JSON about the last training, and never an error.
const char* bench_describe() {
  std::uint64_t hash = 0;
  for (const TrialResult& result : results) {
    for (const Model& model : result.models) hash = fingerprint(model, hash);
  }
  std::string stages;
  for (const StageTime& stage : backend->profile().stages()) {
    stages += fmt::format(R"({}"{}": [{:.4f}, {}])", stages.empty() ? "" : ", ", stage.name, stage.seconds,
                          stage.calls);
  }
  reply = fmt::format(R"({{"models": "{:016x}", "stages": {{{}}}}})", hash, stages);
  return reply.c_str();
}

const char* bench_close() {
  return guarded([] { backend.reset(); });
}

}  // extern "C"

}  // namespace shardboost::bench
