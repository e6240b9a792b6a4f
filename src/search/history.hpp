#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/trial.hpp"
#include "search/space.hpp"

namespace shardboost {

enum class TrialState : std::uint8_t { complete, failed };

struct TrialRecord {
  std::int64_t number = 0;
  Point point{};
  TrialState state = TrialState::failed;
  std::string failure{};
  int best_round = 0;
  std::vector<MetricScore> scores{};  // the first decides; empty if it failed
};

// The finished trials of a search. What it holds does not depend on the order in which they finished.
class History {
 public:
  const TrialRecord& add(TrialRecord record);

  [[nodiscard]] const std::map<std::int64_t, TrialRecord>& trials() const { return trials_; }
  [[nodiscard]] std::int64_t count(TrialState state) const;
  // The earliest of those with the best score; null if none is complete.
  [[nodiscard]] const TrialRecord* best() const { return best_ ? &trials_.at(*best_) : nullptr; }

 private:
  std::map<std::int64_t, TrialRecord> trials_;
  std::optional<std::int64_t> best_;
};

}  // namespace shardboost
