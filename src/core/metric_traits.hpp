#pragma once

#include <vector>

#include "shardboost/params.hpp"

namespace shardboost {

inline bool is_classification(Objective objective) {
  return objective == Objective::binary || objective == Objective::multiclass;
}

inline bool higher_is_better(Metric metric) { return metric == Metric::auc; }

// False if `score` is NaN; else true if `other` is.
inline bool is_better(Metric metric, double score, double other) {
  return score == score && (higher_is_better(metric) ? !(score <= other) : !(score >= other));
}

inline bool applies_to(Metric metric, Objective objective) {
  if (metric == Metric::auc) return objective == Objective::binary;
  if (metric == Metric::logloss || metric == Metric::error) return is_classification(objective);
  return objective != Objective::multiclass;
}

// The metrics asked for, or else the objective's own loss.
inline std::vector<Metric> metrics_of(const Params& params) {
  if (!params.metrics.empty()) return params.metrics;
  if (is_classification(params.objective)) return {Metric::logloss};
  return {params.objective == Objective::l1 ? Metric::mae : Metric::rmse};
}

}  // namespace shardboost
