#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "search/history.hpp"

namespace shardboost {

// What a search has to say besides its trials. A score is NaN where there is none.
struct Findings {
  double default_score = std::numeric_limits<double>::quiet_NaN();
  double corrected_score = std::numeric_limits<double>::quiet_NaN();
  double ensemble_score = std::numeric_limits<double>::quiet_NaN();
  std::vector<std::pair<std::int64_t, double>> ensemble{};  // its trials, and their weights
  std::vector<std::string> cautions{};
};

// The best trial's score is the luckiest of many. This is the score of picking the best: on some of the
// folds, to be scored on the others. It is never better than the best trial's, and NaN without two folds.
double corrected_score(const History& history);

// A sentence for each way in which the space may have held the best trial back.
std::vector<std::string> cautions_about(const Space& space, const TrialRecord& best);

}  // namespace shardboost
