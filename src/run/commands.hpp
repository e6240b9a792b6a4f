#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "run/runner.hpp"
#include "search/elimination.hpp"
#include "search/findings.hpp"

// What a runner can be asked to do. Each function is collective, and the runner must have its plan.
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

// One label's search. Only rank 0's is filled in, unless it is a library's call.
struct SweepResult {
  History history{};        // the trials before the first unfinished one
  std::int64_t trials = 0;  // that the whole search has
  std::int64_t resumed_trials = 0;
  // These count the trials after the first unfinished one too.
  std::int64_t finished_trials = 0;
  std::int64_t pruned_trials = 0;
  std::int64_t failed_trials = 0;
  std::optional<double> busy_share{};  // as in SearchOutcome
  int stop_status = 0;                 // 0 if no work is left
  Findings findings{};
  std::vector<std::string> files{};

  // For a library: the best trial so far on all rows, and its held-out predictions as [row][output].
  std::optional<Model> model{};
  std::vector<double> held_out{};
  std::optional<Model> ensemble{};
};

// For each label in turn, until it is told to stop, goes on with the search, refits the best trial and writes
// the results. Throws InputError if every trial fails.
std::vector<SweepResult> run_sweep(Runner& runner, Observer& observer);

struct SelectResult {
  Elimination found{};
  int stop_status = 0;               // if it is not 0, there is nothing but the sizes scored so far
  std::vector<std::string> names{};  // of the chosen features
  std::optional<Model> model{};
  std::vector<std::string> files{};
};

// Goes on with the elimination, trains the chosen features on all rows and writes the results. Every rank
// gets them.
SelectResult run_select(Runner& runner, Observer& observer);

}  // namespace shardboost
