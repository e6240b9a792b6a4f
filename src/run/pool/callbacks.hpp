#pragma once

#include <functional>
#include <span>
#include <vector>

#include "run/arrays.hpp"
#include "run/pool/worker_threads.hpp"
#include "run/runner.hpp"

namespace shardboost {

inline constexpr int kAllRows = -1;  // in place of a fold's number

// A trial after one of its rounds.
struct Round {
  int rounds = 0;
  std::vector<int> folds{};           // by job
  std::vector<MetricScore> scores{};  // empty if the round was not scored
  // By job, if asked for: [output][row], for all training rows given and then all validation rows. A row of
  // weight zero has 0.
  std::vector<std::vector<double>> margins{};
};

struct RoundReply {
  bool stop = false;
  std::vector<double> deciding{};  // by job: values that take the place of the first metric's
};

// They run on the caller's thread. Either may be empty.
struct Callbacks {
  // As CustomObjective, for all training rows given.
  std::function<void(int fold, std::span<const double> margins, std::span<double> gradients,
                     std::span<double> hessians)>
      objective{};
  std::function<RoundReply(Round)> after_round{};
  bool wants_margins = false;
};

// Makes one worker's trial call them, collectively in its group. The other arguments must outlive the trial.
void connect(Trial& trial, const Callbacks& callbacks, Runner& runner, const Arrays& arrays, Caller& caller);

}  // namespace shardboost
