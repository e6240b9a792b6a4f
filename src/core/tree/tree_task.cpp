#include "core/tree/tree_task.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/memory/demand.hpp"
#include "core/objective/base_margins.hpp"
#include "core/params/setting.hpp"
#include "core/tree/constraints.hpp"

namespace shardboost {
namespace {

std::uint32_t share_of(std::uint32_t features, double fraction) {
  return std::clamp<std::uint32_t>(std::lround(features * fraction), 1, features);
}

FeatureSample sample_features(const Params& params, std::uint32_t all, std::uint32_t allowed,
                              std::uint64_t tree) {
  const std::uint64_t key =
      key_for(Purpose::feature_sample, params.feature_fraction_seed.value_or(params.seed));
  const std::uint32_t by_tree = share_of(allowed, params.colsample_bytree);
  const std::uint32_t by_depth = share_of(by_tree, params.colsample_bylevel);
  return {hash_of(key, tree),
          nullptr,
          all,
          allowed,
          by_tree,
          by_depth,
          share_of(by_depth, params.colsample_bynode)};
}

Goss goss_of(const Params& params) {
  if (params.data_sample_strategy != RowSampling::goss) return {};
  const double chance = std::min(params.other_rate / std::max(1 - params.top_rate, 0x1p-52), 1.0);
  return {params.top_rate, chance, chance > 0 ? 1 / chance : 1};
}

// Where margins are logarithms, a leaf's hessian can be far smaller than it will be after the step. Newton's
// step is then about the ratio by which the leaf is off, where the right one is that ratio's logarithm. So a
// step is held to a size that ordinary leaves stay under, and the round's change to one that Newton's method
// comes back from: under the logistic loss, it swings ever wider only from changes above 4.35.
double largest_step(const Params& params, double learning_rate) {
  constexpr double kLargestStep = 10;
  constexpr double kLargestChange = 4;
  if (params.max_delta_step > 0) return params.max_delta_step;
  const bool in_logarithms = spec_of(params.objective).link != Link::identity || is_ranking(params.objective);
  if (!in_logarithms || params.rules_version < 2) return std::numeric_limits<double>::infinity();
  return std::min(kLargestStep, kLargestChange / learning_rate);
}

std::uint64_t sample_bound(double share) {
  return share < 1 ? static_cast<std::uint64_t>(share * 0x1p64) : std::numeric_limits<std::uint64_t>::max();
}

}  // namespace

double learning_rate_in(const Params& params, int own_round) {
  const std::vector<NamedNumber>& schedule = params.learning_rate_schedule;
  if (schedule.empty()) return params.learning_rate;
  if (schedule.front().name.empty())
    return schedule[std::min<std::size_t>(own_round, schedule.size() - 1)].value;
  const auto later = std::ranges::partition_point(
      schedule, [&](const NamedNumber& change) { return as_integer(change.name) <= own_round; });
  return later == schedule.begin() ? params.learning_rate : std::prev(later)->value;
}

TreeTask make_tree_task(const TrialRequest& request, const Dataset& data, std::uint32_t features,
                        std::uint32_t allowed, const TreePlace& place) {
  const Params& params = request.params;
  TreeTask task;
  task.loss = loss_of(params, place.output);
  task.loss.has_bounds = is_survival(params.objective) && !data.schema().targets.empty();
  task.goss = goss_of(params);
  task.unit_hessian =
      has_unit_hessian(params.objective) && data.training_weights().all_one && !task.goss.is_on();
  task.top_places = params.lambdarank_truncation_level;
  task.output = place.output;
  task.outputs = outputs_of(params, data.schema());
  if (params.multi_strategy == MultiStrategy::multi_output_tree) task.vector_size = task.outputs;
  const double learning_rate = learning_rate_in(params, place.own_round);
  task.learning_rate = learning_rate / params.num_parallel_tree;
  task.limits = {params.reg_lambda, params.reg_alpha, params.min_child_weight, params.min_split_gain,
                 std::max(params.min_child_samples, 1)};
  task.largest_step = largest_step(params, learning_rate);
  task.centers_thresholds = params.rules_version >= 2 && !params.extra_trees;
  task.extra_trees = params.extra_trees;
  task.path_smooth = params.path_smooth;
  task.bounded = bounds_leaves(params);
  task.interactions.words = interaction_words(params);
  task.levels = {static_cast<std::uint32_t>(params.max_cat_to_onehot),
                 static_cast<std::uint32_t>(std::clamp(params.max_cat_threshold, 1, kMostListedLevels)),
                 params.min_data_per_group,
                 std::max(params.min_data_per_level, 1),
                 params.min_weight_per_level,
                 params.cat_smooth,
                 params.cat_l2,
                 static_cast<std::uint32_t>(params.cat_l2_levels)};

  task.max_depth = params.max_depth > 0 ? params.max_depth : std::numeric_limits<std::uint32_t>::max();
  if (params.max_leaves == 1) task.max_depth = 0;
  const std::int64_t possible_splits =
      std::min(splits_within_depth(params.max_depth), data.total_training_rows() / task.limits.min_rows);
  if (params.max_leaves > 0 && params.max_leaves - 1 < possible_splits)
    task.max_splits = params.max_leaves - 1;
  task.by_depth = params.grow_policy == GrowPolicy::depthwise;

  const auto among_parallel = [&](std::uint64_t round) {
    return round * params.num_parallel_tree + place.parallel_tree;
  };
  const std::uint64_t tree = (task.outputs * among_parallel(place.round) + place.output) / task.vector_size;
  task.rounding_key = hash_of(key_for(Purpose::rounding, params.seed), tree);
  task.features = sample_features(params, features, allowed, tree);
  task.extra_key = hash_of(key_for(Purpose::extra_trees, params.extra_seed.value_or(params.seed)), tree);
  task.samples_by_class = params.pos_bagging_fraction < 1 || params.neg_bagging_fraction < 1;
  task.sample_rows = (params.subsample < 1 || task.samples_by_class) && params.subsample_freq > 0;
  const std::uint64_t key = key_for(Purpose::row_sample, params.bagging_seed.value_or(params.seed));
  if (task.goss.is_on()) {
    task.row_sample_key = hash_of(key, tree);
  } else if (task.sample_rows) {
    task.row_sample_key = hash_of(key, among_parallel(place.round / params.subsample_freq));
    task.row_sample_bound =
        sample_bound(task.samples_by_class ? params.neg_bagging_fraction : params.subsample);
    task.positive_sample_bound = sample_bound(params.pos_bagging_fraction);
  }
  return task;
}

}  // namespace shardboost
