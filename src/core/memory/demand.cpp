#include "core/memory/demand.hpp"

#include <algorithm>

#include "core/metric/metric_traits.hpp"
#include "core/objective/objective.hpp"
#include "core/tree/constraints.hpp"
#include "core/tree/tree_state.hpp"

namespace shardboost {

std::int64_t splits_within_depth(int max_depth) {
  constexpr int kDeeperThanAnyTable = 48;
  return (std::int64_t{1} << (max_depth > 0 ? std::min(max_depth, kDeeperThanAnyTable)
                                            : kDeeperThanAnyTable)) -
         1;
}

Recoding recoding_of(const Params& params) {
  if (!params.use_missing) return Recoding::missing_as_zero;
  return params.zero_as_missing ? Recoding::zero_as_missing : Recoding::none;
}

void Demand::include(const Params& params) {
  recoding = recoding_of(params);
  rules_version = params.rules_version;
  lowest_max_bin = std::min(lowest_max_bin, params.max_bin);
  highest_max_bin = std::max(highest_max_bin, params.max_bin);
  fewest_leaf_rows = std::min<std::int64_t>(fewest_leaf_rows, std::max(params.min_child_samples, 1));

  const std::int64_t by_depth = splits_within_depth(params.max_depth);
  const std::int64_t splits = params.max_leaves > 0 ? params.max_leaves - 1 : by_depth;
  expansions = std::max(expansions, std::min(by_depth, speculative_expansions(splits) + splits));
  step_expansions = std::max(step_expansions, std::min(splits, by_depth / 2 + 1));
  step_histograms = std::max(step_histograms, std::min(splits, by_depth / 4 + 1));
  if (splits < by_depth) best_first_splits = std::max(best_first_splits, splits);
  least_column_share = std::min(least_column_share, params.colsample_bytree);
  most_column_share = std::max(most_column_share, params.colsample_bytree);

  const std::vector<Metric> asked = metrics_of(params);
  metrics = std::max(metrics, asked.size());
  listed_levels = std::max<std::size_t>(listed_levels, params.max_cat_threshold);
  interaction_words = std::max(interaction_words, shardboost::interaction_words(params));
  multiclass = multiclass || is_softmax(params.objective) || is_custom(params.objective);
  quantiles = std::max(quantiles, params.quantiles.size());
  dropout = dropout || params.boosting == Boosting::dart;
  forests = forests || params.boosting == Boosting::rf || params.num_parallel_tree > 1;
  vector_leaves = vector_leaves || params.multi_strategy == MultiStrategy::multi_output_tree;
  feature_weights = feature_weights || !params.feature_weights.empty();
  ratios = ratios || std::ranges::any_of(asked, is_ratio);
  const bool goss = params.data_sample_strategy == RowSampling::goss;
  varying_hessian = varying_hessian || !has_unit_hessian(params.objective) || goss;
  medians = medians || has_median_leaves(params.objective);
  auc = auc || std::ranges::any_of(asked, is_auc);
  aucpr = aucpr || std::ranges::count(asked, Metric(Metric::aucpr)) > 0;
  stored_derivatives = stored_derivatives || stores_derivatives(params.objective) || goss;
  bounds = bounds || bounds_leaves(params);
  target_means = target_means || params.category_encoding != CategoryEncoding::sets;
  category_pairs = std::max(category_pairs, params.category_pairs);
}

bool Demand::covers(const Params& params) const {
  Demand with_it = *this;
  with_it.include(params);
  with_it.least_column_share = least_column_share;
  with_it.most_column_share = most_column_share;
  return with_it == *this;
}

}  // namespace shardboost
