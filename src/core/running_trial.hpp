#pragma once

#include <deque>
#include <span>
#include <vector>

#include "core/scorer.hpp"
#include "core/trial.hpp"
#include "core/workspace.hpp"

namespace shardboost {

// One model in training.
struct Job {
  JobMemory memory;
  const Role* roles = nullptr;
  const HeldOut* held_out = nullptr;  // null if it is not scored
  Model model;                        // without its trees
  std::deque<Tree>
      trees{};  // if they are kept; a deque, so that the grower may still be writing earlier ones
};

// A trial's jobs, which advance in step, and the record of how they have done.
struct RunningTrial {
  TrialRequest request;
  TrialResult result;
  std::vector<Job> jobs;
  int scored_round = -1;

  [[nodiscard]] bool scored() const { return jobs.front().held_out != nullptr && result.failure.empty(); }
  [[nodiscard]] bool scored_every_round() const {
    return request.keep_curve || request.params.early_stopping > 0;
  }
  [[nodiscard]] bool finished() const;

  void order_scores(std::vector<ScoreOrder>& orders) const;
  // Takes its own from the front of `values`, which answer the orders, and returns the rest.
  std::span<const double> record_scores(std::span<const double> values);
  // Cuts the models back to the best round.
  TrialResult conclude();
};

// Throws InputError if the parameters cannot be used on this data.
void check_trial(const TrialRequest& request, const Dataset& data, std::size_t folds);

}  // namespace shardboost
