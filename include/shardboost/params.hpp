#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace shardboost {

enum class Objective : std::uint8_t { l2, l1, binary, multiclass };

enum class Metric : std::uint8_t { rmse, mse, mae, logloss, error, auc };

// Everything that decides a model besides its data. Devices, threads and memory are not here, since they
// never change one.
struct Params {
  Objective objective = Objective::l2;
  std::vector<Metric> metrics;  // empty: the objective's own loss; the first decides early stopping
  int rounds = 100;
  double learning_rate = 0.1;
  int max_leaves = 31;  // 0: no limit
  int max_depth = 0;    // 0: no limit
  int max_bin = 255;
  int min_child_samples = 20;
  double min_child_weight = 0.001;
  double min_split_gain = 0;
  double reg_lambda = 1;
  double reg_alpha = 0;
  double subsample = 1;
  int subsample_freq = 1;  // 0 turns row sampling off
  double colsample_bytree = 1;
  double colsample_bylevel = 1;
  double colsample_bynode = 1;
  int early_stopping = 0;  // rounds without a better score; 0: off
  std::int64_t seed = 0;
  std::optional<std::int64_t> bagging_seed;
  std::optional<std::int64_t> feature_fraction_seed;

  bool operator==(const Params&) const = default;
};

}  // namespace shardboost
