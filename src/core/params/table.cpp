#include "core/params/table.hpp"

#include <array>

#include "core/params/words.hpp"

namespace shardboost {
namespace {

constexpr ValueRange kNotNegative{.low = 0};
constexpr ValueRange kShare{.low = 0, .high = 1, .excludes_low = true};

constexpr auto kTable = std::to_array<ParamSpec>({
    {.name = "objective",
     .aliases = "objective_type app application loss",
     .field = &Params::objective,
     .help = "The loss to minimise."},
    {.name = "metric",
     .aliases = "eval_metric metrics metric_types",
     .field = &Params::metrics,
     .default_note = "the objective's loss",
     .help = "What held-out rows are scored by. The first decides early stopping and the best trial."},
    {.name = "rounds",
     .aliases = "n_estimators num_iterations num_boost_round num_round num_rounds num_iteration num_tree "
                "num_trees n_iter nrounds max_iter",
     .field = &Params::rounds,
     .range = {.low = 1},
     .help = "Boosting rounds."},
    {.name = "learning_rate",
     .aliases = "eta shrinkage_rate",
     .field = &Params::learning_rate,
     .range = {.low = 0, .high = 1000, .excludes_low = true},
     .help = "Multiplies every leaf value."},
    {.name = "max_leaves",
     .aliases = "num_leaves num_leaf max_leaf max_leaf_nodes",
     .field = &Params::max_leaves,
     .range = {.low = 2},
     .zero_is_no_limit = true,
     .default_note = "31, or no limit if only max_depth sets one",
     .help = "The most leaves in a tree. Under a limit the best leaf splits first."},
    {.name = "max_depth",
     .field = &Params::max_depth,
     .range = {.low = 1},
     .zero_is_no_limit = true,
     .default_note = "no limit",
     .help = "The most splits from the root to a leaf."},
    {.name = "max_bin",
     .aliases = "max_bins",
     .field = &Params::max_bin,
     .range = {.low = 2, .high = 65535},
     .help = "The most bins per feature. Missing values have one more of their own."},
    {.name = "min_child_samples",
     .aliases = "min_data_in_leaf min_samples_leaf min_data min_data_per_leaf",
     .field = &Params::min_child_samples,
     .range = kNotNegative,
     .help = "The fewest rows in a leaf, counted exactly."},
    {.name = "min_child_weight",
     .aliases = "min_sum_hessian_in_leaf min_sum_hessian_per_leaf min_sum_hessian min_hessian",
     .field = &Params::min_child_weight,
     .range = kNotNegative,
     .help = "The smallest sum of hessians in a leaf."},
    {.name = "min_split_gain",
     .aliases = "gamma min_gain_to_split min_split_loss",
     .field = &Params::min_split_gain,
     .range = kNotNegative,
     .help =
         "The gain that a split needs: GL^2/(HL+lambda) + GR^2/(HR+lambda) - G^2/(H+lambda), not halved."},
    {.name = "reg_lambda",
     .aliases = "lambda lambda_l2 l2_regularization",
     .field = &Params::reg_lambda,
     .range = kNotNegative,
     .help = "L2 penalty on leaf values."},
    {.name = "reg_alpha",
     .aliases = "lambda_l1 l1_regularization",
     .field = &Params::reg_alpha,
     .range = kNotNegative,
     .help = "L1 penalty on leaf values."},
    {.name = "subsample",
     .aliases = "bagging_fraction sub_row bagging",
     .field = &Params::subsample,
     .range = kShare,
     .help = "The share of rows that a tree is grown on."},
    {.name = "subsample_freq",
     .aliases = "bagging_freq",
     .field = &Params::subsample_freq,
     .range = kNotNegative,
     .help = "Rows are drawn anew every this many rounds; 0 turns row sampling off."},
    {.name = "colsample_bytree",
     .aliases = "feature_fraction sub_feature",
     .field = &Params::colsample_bytree,
     .range = kShare,
     .help = "The share of features that a tree may use."},
    {.name = "colsample_bylevel",
     .field = &Params::colsample_bylevel,
     .range = kShare,
     .help = "The share of its tree's features that a level may use."},
    {.name = "colsample_bynode",
     .aliases = "feature_fraction_bynode sub_feature_bynode",
     .field = &Params::colsample_bynode,
     .range = kShare,
     .help = "The share of its level's features that a node may use."},
    {.name = "early_stopping",
     .aliases = "early_stopping_rounds early_stopping_round n_iter_no_change",
     .field = &Params::early_stopping,
     .range = {.low = 1},
     .zero_is_no_limit = true,
     .default_note = "off",
     .help = "Stop after this many rounds without a better score, and cut the model back to its best round."},
    {.name = "seed",
     .aliases = "random_state random_seed",
     .field = &Params::seed,
     .help = "Seeds row and feature sampling and the rounding of gradients."},
    {.name = "bagging_seed",
     .aliases = "bagging_fraction_seed",
     .field = &Params::bagging_seed,
     .default_note = "from seed",
     .help = "Seeds row sampling alone."},
    {.name = "feature_fraction_seed",
     .field = &Params::feature_fraction_seed,
     .default_note = "from seed",
     .help = "Seeds feature sampling alone."},
});

}  // namespace

std::span<const ParamSpec> param_table() { return kTable; }

const ParamSpec* find_param(std::string_view name) {
  const std::string key = replaced(name, '-', '_');
  for (const ParamSpec& spec : kTable) {
    if (spec.name == key || is_one_of(key, spec.aliases)) return &spec;
  }
  return nullptr;
}

}  // namespace shardboost
