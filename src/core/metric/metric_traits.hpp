#pragma once

#include <vector>

#include "core/objective/objective.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

inline bool is_classification(Objective objective) {
  return objective == Objective::binary || objective == Objective::multiclass;
}

// True if it comes from sorting all rows by their scores, class by class.
SHARDBOOST_HD bool is_auc(Metric metric) {
  return metric.kind == Metric::auc || metric.kind == Metric::aucpr;
}

SHARDBOOST_HD bool needs_queries(Metric metric) {
  return metric.kind == Metric::ndcg || metric.kind == Metric::map;
}

inline bool is_deviance(Metric metric) {
  return metric == Metric::poisson || metric == Metric::gamma || metric == Metric::tweedie;
}

inline bool higher_is_better(Metric metric) { return is_auc(metric) || needs_queries(metric); }

// False if `score` is NaN; else true if `other` is.
inline bool is_better(Metric metric, double score, double other) {
  return score == score && (higher_is_better(metric) ? !(score <= other) : !(score >= other));
}

inline bool applies_to(Metric metric, Objective objective) {
  if (objective == Objective::custom) return true;  // the data decides
  if (is_auc(metric) || metric == Metric::logloss || metric == Metric::error)
    return is_classification(objective);
  if (is_deviance(metric)) return has_log_link(objective);
  if (needs_queries(metric)) return objective != Objective::multiclass;
  return objective != Objective::multiclass && objective != Objective::lambdarank;
}

inline Metric own_metric(Objective objective) {
  switch (objective) {
    case Objective::l1:
      return Metric::mae;
    case Objective::huber:
      return Metric::huber;
    case Objective::quantile:
      return Metric::quantile;
    case Objective::poisson:
      return Metric::poisson;
    case Objective::gamma:
      return Metric::gamma;
    case Objective::tweedie:
      return Metric::tweedie;
    case Objective::binary:
    case Objective::multiclass:
      return Metric::logloss;
    case Objective::lambdarank:
      return {Metric::ndcg, 5};
    default:
      return Metric::rmse;
  }
}

// The metrics asked for, or else the objective's own loss.
inline std::vector<Metric> metrics_of(const Params& params) {
  return params.metrics.empty() ? std::vector{own_metric(params.objective)} : params.metrics;
}

// The one parameter that a metric may depend on.
inline double shape_of(Metric metric, const Params& params) {
  if (metric == Metric::huber) return params.huber_delta;
  return metric == Metric::quantile ? params.quantile : params.tweedie_variance_power;
}

}  // namespace shardboost
