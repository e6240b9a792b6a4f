#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace shardboost {

// What report.html shows. Any text is safe, any number may be NaN, and a chart with no data is left out.
struct Report {
  struct Parameter {
    std::string name;
    bool log = false;
  };

  struct Trial {
    std::int64_t number = 0;
    std::string state{};  // complete, pruned or failed
    std::string failure{};
    std::vector<std::string> values{};  // one per parameter
    double score = std::numeric_limits<double>::quiet_NaN();
    double score_std = std::numeric_limits<double>::quiet_NaN();
    int best_round = 0;
    // Scores as training went, and the round of each. Without rounds, they are those of 1, 2, 3...
    std::vector<double> curve{};
    std::vector<int> curve_rounds{};
    std::string device{};  // names its lane of the timeline
    double started = 0;    // seconds of search, over all runs
    double finished = 0;
    std::uint64_t device_bytes = 0;  // when it finished; 0 if unknown
    std::uint64_t host_bytes = 0;
  };

  struct Feature {
    std::string name;
    double gain = 0;
  };

  std::string title;  // such as the label's name
  std::string metric;
  bool higher_is_better = false;
  std::optional<std::int64_t> trials_planned;
  std::uint64_t planned_bytes = 0;  // per device; 0 if unknown
  std::vector<Parameter> parameters;
  std::vector<Trial> trials;      // in trial order
  std::vector<Feature> features;  // of the best model; empty until there is one

  std::vector<std::pair<std::string, std::string>> setup;  // what was searched on, and what was fixed
  double default_score = std::numeric_limits<double>::quiet_NaN();
  double corrected_score = std::numeric_limits<double>::quiet_NaN();
  double ensemble_score = std::numeric_limits<double>::quiet_NaN();
  std::vector<std::pair<std::int64_t, double>> ensemble;  // its trials, and their weights
  std::vector<std::string> cautions;
};

// One page that needs no network and no other file.
std::string report_html(const Report& report);

}  // namespace shardboost
