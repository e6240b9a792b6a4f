#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "search/identity.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

// Of sweep.json and trials.jsonl. Raise it too when a sampler or pruner comes to decide differently.
inline constexpr int kSweepFormatVersion = 1;

// What sweep.json holds: which search the journal is of, and what the report needs besides its trials.
struct Manifest {
  Identity identity{};
  std::string label{};
  Metric metric = Metric::rmse;
  std::vector<std::pair<std::string, bool>> parameters{};  // each searched name, and whether its scale is log
  std::int64_t trials = 0;
  std::uint64_t planned_bytes = 0;
  std::int64_t refitted_trial = -1;                     // whose model is in the folder
  std::vector<std::pair<std::string, double>> gains{};  // of that model's features
};

}  // namespace shardboost
