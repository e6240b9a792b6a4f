#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "core/util/profile.hpp"
#include "run/runner.hpp"
#include "search/findings.hpp"

namespace shardboost {

// What one group of ranks can run at once, and the memory that this takes on each of its devices.
struct GroupPlan {
  std::size_t bytes = 0;
  int trials = 0;
  int jobs = 0;
  int trees = 0;
};

// What a command did. Parts that it has nothing to say about stay empty.
struct Summary {
  std::int64_t rows = 0;
  std::size_t features = 0;
  std::string device = "cpu";
  std::string collectives = "none";
  int shards = 1;
  MemoryUse memory{};                // the most on any device
  std::int64_t peak_host_bytes = 0;  // the most in any process
  std::size_t paged_bytes = 0;

  std::optional<Plan> plan;       // the first group's; set if only the plan was asked for
  std::vector<GroupPlan> groups;  // likewise, of all
  Settings facts;                 // the command's own, such as its best round
  Settings params;
  Settings searched;  // the best trial's values
  std::vector<MetricScore> scores;
  Findings findings;  // of a sweep
  std::vector<StageTime> stages;
  std::optional<Traffic> traffic;  // rank 0's, under --profile
  std::int64_t trees = 0;          // that it was for
  std::vector<std::string> files;  // that it wrote
  std::optional<double> busy_share;

  // Of a sweep over a list of labels: each one's results.
  std::string label;
  std::vector<Summary> labels;

  // Collective. The rows, devices and memory, as they stand now.
  void add_resources(Runner& runner);
};

// As text, or under --json as one object.
void print_summary(const Invocation& invocation, const Summary& summary);

}  // namespace shardboost
