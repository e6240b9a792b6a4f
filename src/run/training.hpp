#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "run/runner.hpp"

// Runs of one set of parameters. Each function is collective, and the runner must have its plan.
namespace shardboost {

struct TrainingResult {
  TrialResult trial{};  // after a stop, only its rounds
  int stop_status = 0;
  std::optional<std::int64_t> resumed_rounds{};  // set if there is a checkpoint folder
  std::vector<std::string> files{};              // that it wrote
};

// Trains on all rows, saving and resuming if the spec has a checkpoint folder, and writes the model.
TrainingResult run_train(Runner& runner, Observer& observer);
TrainingResult run_cv(Runner& runner, Observer& observer);

// Writes a cv's models and their held-out predictions to the spec's folder, and returns the paths.
std::vector<std::string> save_cv(const Runner& runner, std::span<const Model> models,
                                 std::span<const double> held_out);

// Trains one trial, which the observer has prepared if need be, showing its rounds. The result has no files.
TrainingResult train_alone(Runner& runner, Observer& observer, Trial trial,
                           Checkpoints* checkpoints = nullptr);

}  // namespace shardboost
