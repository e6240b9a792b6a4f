#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "core/params/setting.hpp"
#include "core/plan.hpp"
#include "core/profile.hpp"
#include "core/trainer.hpp"
#include "core/trial.hpp"

namespace shardboost {

// What a command did. Parts that it has nothing to say about stay empty.
struct Summary {
  std::int64_t rows = 0;
  std::size_t features = 0;
  std::string device = "cpu";
  std::string collectives = "none";
  MemoryUse memory{};

  std::optional<Plan> plan;  // set if only the plan was asked for
  Settings facts;            // the command's own, such as its best round
  Settings params;
  Settings searched;  // the best trial's values
  std::vector<MetricScore> scores;
  std::vector<StageTime> stages;
  std::vector<std::string> files;  // that it wrote

  void add_trial(const Params& trained_with, const TrialResult& result);
};

// As text, or under --json as one object.
void print_summary(const Invocation& invocation, const Summary& summary);

}  // namespace shardboost
