#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/runner.hpp"
#include "search/elimination.hpp"

namespace shardboost {

struct SelectResult {
  Elimination found{};
  int stop_status = 0;               // if it is not 0, there is nothing but the sizes scored so far
  std::vector<std::string> names{};  // of the chosen features
  std::optional<Model> model{};
  std::vector<std::string> files{};
};

// Collective, and the runner must have its plan. Goes on with the elimination, trains the chosen features on
// all rows and writes the results. Every rank gets them.
SelectResult run_select(Runner& runner, Observer& observer);

}  // namespace shardboost
