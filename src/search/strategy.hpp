#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "search/history.hpp"
#include "search/sampler.hpp"
#include "search/space.hpp"

namespace shardboost {

enum class PrunerKind : std::uint8_t { none, median, asha };

// Stops a trial whose score at a rung, which is a certain round, is worse than a limit that earlier trials
// set. The limits are fixed before the trial starts, so its fate does not depend on what runs beside it.
struct Pruner {
  PrunerKind kind = PrunerKind::none;
  int first_rung = 10;
  int reduction = 3;  // for ASHA: one trial in this many passes a rung, and the next is this many times later
  double delay = 1;   // multiplies the rungs' rounds, for a trial that learns more slowly than others

  // The round of the rung with this index. Without a pruner, one that is never reached.
  [[nodiscard]] std::int64_t round_of(std::size_t rung) const;
  // The worst score that passes each rung, by trials 0 to `seen` - 1. Any score passes NaN, and later rungs.
  [[nodiscard]] std::vector<double> limits(const History& history, std::int64_t seen, Metric metric) const;
};

enum class SamplerKind : std::uint8_t { grid, random, tpe, gp };

struct SearchSpec {
  SamplerKind sampler = SamplerKind::random;
  std::int64_t trials = 50;
  std::int64_t seed = 0;
  Pruner pruner{};
  std::int64_t lookahead = 8;
  bool curves = true;           // score every round even where neither early stopping nor the pruner needs it
  std::vector<Point> starts{};  // the first trials, before the sampler's

  // Whether a trial depends on earlier ones.
  [[nodiscard]] bool adapts() const {
    return sampler == SamplerKind::tpe || sampler == SamplerKind::gp || pruner.kind != PrunerKind::none;
  }
};

// All that a worker needs to run a trial.
struct TrialOrder {
  std::int64_t number = 0;
  Point point{};
  std::vector<double> limits{};  // as Pruner::limits()
};

// Decides on trial n from exactly trials 0 to n - lookahead. That makes a search the same on any pool, and
// after any interruption. The space must outlive it.
class Strategy {
 public:
  // Cuts `trials` to the size of a grid. Throws InputError if a grid is asked of a space that has none.
  Strategy(const Space& space, const SearchSpec& spec);

  [[nodiscard]] const Space& space() const { return *space_; }
  [[nodiscard]] const SearchSpec& spec() const { return spec_; }
  [[nodiscard]] std::int64_t most_at_once() const;
  // The trials asked for, or fewer if they use up the space. Version 0.1 repeated points, and its `earlier`
  // trials all stay.
  [[nodiscard]] std::int64_t length(const History& earlier = {}) const;

  // Rungs count the rounds of the space's highest learning rate. A slower trial gets to each when it has gone
  // as far.
  [[nodiscard]] Pruner pruner_for(const Params& params) const;

  [[nodiscard]] bool can_decide(std::int64_t trial, const History& history) const {
    return history.first_missing() >= trials_seen_by(trial);
  }
  // `tried` has the points of all earlier trials, finished or not. Those of later ones change nothing.
  [[nodiscard]] TrialOrder decide(std::int64_t trial, const History& history,
                                  const PointSet& tried = {}) const;

 private:
  [[nodiscard]] std::int64_t trials_seen_by(std::int64_t trial) const;

  const Space* space_;
  SearchSpec spec_;
};

}  // namespace shardboost
