#pragma once

#include <vector>

#include "core/metric/descriptors.hpp"

namespace shardboost {

inline const MetricSpec& spec_of(Metric metric) { return metrics::List::kSpecs[metric.kind]; }

namespace metrics {
inline constexpr auto kAreas = List::where(&MetricSpec::pooling, Pooling::area);
inline constexpr auto kByQuery = List::where(&MetricSpec::pooling, Pooling::queries);
inline constexpr auto kByTime = List::where(&MetricSpec::pooling, Pooling::by_time);
}  // namespace metrics

// True if it comes from sorting all rows by their scores, class by class.
SHARDBOOST_HD bool is_auc(Metric metric) { return is_among(metric.kind, metrics::kAreas); }
SHARDBOOST_HD bool needs_queries(Metric metric) { return is_among(metric.kind, metrics::kByQuery); }
SHARDBOOST_HD bool is_by_time(Metric metric) { return is_among(metric.kind, metrics::kByTime); }
SHARDBOOST_HD bool is_mean_of_rows(Metric metric) {
  return !is_auc(metric) && !needs_queries(metric) && !is_by_time(metric);
}
inline bool is_ratio(Metric metric) { return spec_of(metric).pooling == Pooling::ratio; }
inline bool higher_is_better(Metric metric) { return spec_of(metric).higher_is_better; }

// False if `score` is NaN; else true if `other` is.
inline bool is_better(Metric metric, double score, double other) {
  return score == score && (higher_is_better(metric) ? !(score <= other) : !(score >= other));
}

inline bool applies_to(Metric metric, Objective objective) {
  const Reading reads = spec_of(metric).reads;
  if (is_survival(objective)) return metric == spec_of(objective).metric || metric == Metric::concordance;
  if (reads == Reading::survival) return false;
  if (is_custom(objective)) return true;  // the data decides
  if (reads == Reading::classes) return is_auc(metric) || !is_ranking(objective);
  if (reads == Reading::log_means) return spec_of(objective).link == Link::log;
  return !is_softmax(objective) && (reads == Reading::order_in_queries || !is_ranking(objective));
}

// The metrics asked for, or else the objective's own loss.
inline std::vector<Metric> metrics_of(const Params& params) {
  return params.metrics.empty() ? std::vector{spec_of(params.objective).metric} : params.metrics;
}

}  // namespace shardboost
