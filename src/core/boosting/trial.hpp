#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shardboost/model.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

enum class TrialRows : std::uint8_t {
  folds,  // one job per fold, scored on the rows that it holds out
  all,    // one job on every training row, scored on the validation rows if there are any
};

struct TrialSnapshot;

// Fills in the derivatives of a job's loss, row weights included. Each span is [output][row], for this rank's
// rows of Dataset::training().
using CustomObjective = std::function<void(std::size_t job, std::span<const double> margins,
                                           std::span<double> gradients, std::span<double> hessians)>;

struct TrialRequest {
  std::int64_t id = 0;
  Params params;
  TrialRows rows = TrialRows::folds;
  bool keep_models = false;
  bool score = true;                       // false skips the held-out rows, unless early stopping needs them
  bool keep_curve = false;                 // score after every round, as early stopping does anyway
  std::optional<std::size_t> only_fold{};  // with TrialRows::folds: one job, on this fold
  std::vector<std::uint32_t> features{};   // ascending; the only ones to split on, unless it is empty
  // Every job adds its rounds to this model's. The data's levels must begin with the model's.
  std::shared_ptr<const Model> initial_model{};
  std::shared_ptr<const TrialSnapshot> resume{};
  // For Objective::custom, which has an output per class if there are more than two.
  CustomObjective custom_objective{};

  // DART's and a forest's next round depends on all the trees so far.
  [[nodiscard]] bool keeps_trees() const { return keep_models || params.boosting != Boosting::gbdt; }
  [[nodiscard]] std::size_t jobs(std::size_t folds) const {
    return rows == TrialRows::folds && !only_fold ? folds : 1;
  }
};

// A value is NaN where the metric is undefined, as AUC is with one class.
struct MetricScore {
  Metric metric = Metric::rmse;
  std::vector<double> folds;
  double mean = 0;  // over the folds where it is defined
  double deviation = 0;
};

MetricScore summarize(Metric metric, std::span<const double> folds);
std::size_t count_undefined_folds(const MetricScore& score);
// The index of the first of the best. Only those that are defined on the most folds compete, and only on the
// folds that they all have, so that none wins by leaving out a hard one.
std::size_t best_of(std::span<const MetricScore* const> scores);

struct TrialResult {
  std::int64_t id = 0;
  std::string failure;  // why training could not go on; empty if it could
  int rounds_run = 0;
  int best_round = 0;               // rounds kept: all, unless early stopping is on
  std::vector<MetricScore> scores;  // at best_round, in the order of metrics_of(params); empty if unscored
  std::vector<double> curve;        // the first metric's mean after each round, if each round was scored
  std::vector<Model> models;        // one per job, if kept
};

// What a caller may do as trials go by. Every rank must do the same.
struct TrialHooks {
  // The round's scores, none if it was not scored, may be changed before early stopping and the curve read
  // them.
  std::function<void(const TrialResult& running, std::vector<MetricScore>& scores)> after_round{};
};

}  // namespace shardboost
