#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/boosting/trainer.hpp"
#include "run/store/checkpoints.hpp"
#include "search/strategy.hpp"
#include "shardboost/error.hpp"

// The loop that drives a trainer. Commands differ only in where their trials come from. Every call is
// collective among the trainer's ranks, and every answer must be the same on all of them.
namespace shardboost {

// In rising order of force.
enum class Verdict : std::uint8_t {
  go_on,
  stop,     // the trial ends as it stands
  abandon,  // a callback has failed, so the trial's state is worthless
};

struct Trial {
  TrialRequest request{};
  // May change the round's scores before early stopping and the pruner read them.
  std::function<Verdict(const TrialResult& running, std::vector<MetricScore>& scores)> after_round{};
  bool keeps_history = false;
  bool may_fail = false;  // in a list, whose other trials then go on

  Pruner pruner{};
  std::vector<double> limits{};  // as Pruner::limits()

  std::optional<Checkpoint> saved{};  // to go on from
  double seconds_worth_saving = 0;    // at a stop, less work than this is dropped
};

enum class TrialEnd : std::uint8_t { complete, pruned, stopped, abandoned };

struct Outcome {
  TrialResult result{};
  TrialEnd end = TrialEnd::complete;
  std::optional<InputError> refusal{};  // if it could not start; its message is also the result's failure
  int resumed_rounds = 0;
  std::vector<double> rung_scores{};
  std::vector<std::vector<MetricScore>> history{};  // the scores of every round, if they were kept

  static Outcome refused(std::int64_t id, const InputError& refusal);
  [[nodiscard]] bool has_failed() const { return !result.failure.empty(); }
  // If it has failed.
  [[nodiscard]] InputError error() const { return refusal.value_or(InputError(result.failure)); }
};

// A step starts trials, trains, hands back those that have ended, and then asks whether to go on.
class TrialSource {
 public:
  virtual ~TrialSource() = default;

  // A trial to start now, for which the trainer has room.
  virtual std::optional<Trial> next() = 0;
  // Asked of each running trial after each step. True abandons it.
  virtual bool cancels(const TrialResult& /*running*/) { return false; }
  virtual void finish(Outcome outcome) = 0;

  virtual bool is_done() = 0;
  // True saves and drops the trials that are running.
  virtual bool must_stop() { return false; }
  // Whenever running trials are saved, and at a stop.
  virtual void save(Checkpoints& /*checkpoints*/) {}
};

// True once the source is done, and false if it must stop. A step comes first, so that even the shortest run
// gets somewhere.
bool run_trials(Trainer& trainer, TrialSource& source, Checkpoints* checkpoints = nullptr);

// Runs a list of trials with different ids, as many at once as fit, and gives their results in order. It is
// empty if `go_on` says no between two steps; `checkpoints` then hold the work. Throws InputError if a trial
// fails that may not.
std::optional<std::vector<TrialResult>> run_trials(Trainer& trainer, std::vector<Trial> trials,
                                                   const std::function<bool()>& go_on,
                                                   Checkpoints* checkpoints = nullptr);

}  // namespace shardboost
