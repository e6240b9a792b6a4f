#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/boosting/trial.hpp"
#include "search/space.hpp"

namespace shardboost {

enum class TrialState : std::uint8_t { complete, pruned, failed };

std::string_view name_of(TrialState state);

// Where and when a trial ran. No decision depends on it.
struct TrialRun {
  std::string device{};
  double started = 0;  // seconds of search, over all runs of the sweep
  double finished = 0;
  std::uint64_t device_bytes = 0;
  std::uint64_t host_bytes = 0;
  int resumed_rounds = 0;  // that came from a checkpoint
};

struct TrialRecord {
  std::int64_t number = 0;
  Point point{};
  TrialState state = TrialState::failed;
  std::string failure{};
  int rounds_run = 0;
  int best_round = 0;
  std::vector<MetricScore> scores{};  // the first decides; empty if it failed
  std::vector<double> rung_scores{};  // at each of the pruner's rungs that it reached
  std::vector<int> curve_rounds{};    // a few dozen, at most
  std::vector<double> curve{};        // the score after each of them
  TrialRun run{};
};

// A complete trial's parameters, with its best round as `rounds` and no early stopping.
Params final_params(const Space& space, const TrialRecord& trial);

// The finished trials of a search. What it holds does not depend on the order in which they finished.
class History {
 public:
  const TrialRecord& add(TrialRecord record);

  [[nodiscard]] const std::map<std::int64_t, TrialRecord>& trials() const { return trials_; }
  [[nodiscard]] std::int64_t count(TrialState state) const;
  // Those of the first `count` that have a score on as many folds as any of them has.
  [[nodiscard]] std::vector<const TrialRecord*> comparable(std::int64_t count) const;
  // As best_of() chooses among the complete trials; null if there is none.
  [[nodiscard]] const TrialRecord* best() const { return best_ ? &trials_.at(*best_) : nullptr; }

  [[nodiscard]] std::int64_t first_missing() const { return first_missing_; }
  // The trials before the first missing one.
  [[nodiscard]] History prefix() const;

 private:
  std::map<std::int64_t, TrialRecord> trials_;
  std::optional<std::int64_t> best_;
  bool folds_differ_ = false;  // whether complete trials are undefined on different folds
  std::int64_t first_missing_ = 0;
};

}  // namespace shardboost
