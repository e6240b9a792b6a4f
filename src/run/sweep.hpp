#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "run/runner.hpp"

namespace shardboost {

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
  std::vector<std::string> files{};

  // For a library: the best trial so far on all rows, and its held-out predictions as [row][output].
  std::optional<Model> model{};
  std::vector<double> held_out{};
};

// Collective, and the runner must have its plan. For each label in turn, until it is told to stop, goes on
// with the search, refits the best trial and writes the results. Throws InputError if every trial fails.
std::vector<SweepResult> run_sweep(Runner& runner, Observer& observer);

}  // namespace shardboost
