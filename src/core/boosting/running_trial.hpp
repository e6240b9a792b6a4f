#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/boosting/cohort.hpp"
#include "core/boosting/job.hpp"
#include "core/boosting/snapshot.hpp"

namespace shardboost {

// A trial's jobs, which advance in step, and the record of how they have done.
struct RunningTrial {
  TrialRequest request;
  TrialResult result;
  std::vector<Job> jobs;  // this group's; see `share`
  JobShare share{};
  bool holds_out = false;  // rows that it scores
  int scored_round = -1;
  std::optional<RoundWeights> weights{};  // under DART and rf
  std::optional<Reweighting> change{};    // of the round that has begun

  [[nodiscard]] bool scored() const { return holds_out && result.failure.empty(); }
  [[nodiscard]] bool scored_every_round() const {
    return request.keep_curve || request.params.early_stopping > 0;
  }
  [[nodiscard]] bool finished() const;

  [[nodiscard]] int earlier_rounds() const {
    return request.initial_model ? static_cast<int>(request.initial_model->rounds()) : 0;
  }

  [[nodiscard]] std::size_t earlier_trees() const {
    return request.initial_model ? request.initial_model->trees.size() : 0;
  }

  void order_scores(std::vector<ScoreOrder>& orders, const Schema& schema) const;
  // Takes its own from the front of `values`, which answer the orders.
  [[nodiscard]] std::vector<MetricScore> take_scores(std::span<const double>& values) const;
  void record_scores(std::vector<MetricScore> scores);
  // Cuts the models back to the best round, with the weights that their trees had then.
  TrialResult conclude();
};

}  // namespace shardboost
