#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace shardboost {

enum class Objective : std::uint8_t {
  l2,
  l1,
  huber,
  quantile,
  poisson,
  gamma,
  tweedie,
  binary,
  multiclass,
  lambdarank,
  custom,  // the caller gives the derivatives, and predictions are margins
  mape,
  rmsle,
  pseudo_huber,
  cross_entropy,
  pairwise,
  cox,
  aft,
};

struct Metric {
  enum Kind : std::uint8_t {
    rmse,
    mse,
    mae,
    huber,
    quantile,
    poisson,
    gamma,
    tweedie,
    logloss,
    error,
    auc,
    aucpr,
    ndcg,
    map,
    r2,
    mape,
    rmsle,
    pseudo_huber,
    f1,
    gini,
    cox,
    aft,
    concordance,
  };

  // NOLINTNEXTLINE(google-explicit-constructor): so that Metric::auc is a metric
  constexpr Metric(Kind of_kind = rmse, std::uint32_t top_rows = 0) : kind(of_kind), at(top_rows) {}

  Kind kind;
  std::uint32_t at;  // for ndcg and map, how many of a query's top rows count; 0 is all

  auto operator<=>(const Metric&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0
};

enum class RowSampling : std::uint8_t { bagging, goss };
enum class CategoryEncoding : std::uint8_t { sets, means, both };
enum class Boosting : std::uint8_t { gbdt, dart, rf };
enum class GrowPolicy : std::uint8_t { lossguide, depthwise };
enum class MultiStrategy : std::uint8_t { one_output_per_tree, multi_output_tree };
// How DART weighs a new tree against those that were dropped for it.
enum class DropNormalization : std::uint8_t { average, tree, forest };
// Of the errors in the logarithm of a survival time.
enum class AftDistribution : std::uint8_t { normal, logistic, extreme };

// A number for a feature or a class. In a list without names, each is for the one at its position.
struct NamedNumber {
  std::string name;
  double value = 0;

  bool operator==(const NamedNumber&) const = default;
};

// Features, each by its name or else by its 0-based position among the features.
using FeatureSet = std::vector<std::string>;

inline constexpr int kMostListedLevels = 1024;
inline constexpr int kNewestRules = 2;

// Everything that decides a model besides its data. Devices, threads and memory are not here, since they
// never change one.
struct Params {
  Objective objective = Objective::l2;
  std::vector<Metric> metrics{};  // empty: the objective's own loss; the first decides early stopping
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
  double max_delta_step = 0;  // the largest leaf value before the learning rate; 0: no limit
  int early_stopping = 0;     // rounds without a better score; 0: off

  RowSampling data_sample_strategy = RowSampling::bagging;
  double subsample = 1;
  int subsample_freq = 1;   // 0 turns bagging off
  double top_rate = 0.2;    // GOSS keeps this share of the rows, those with the largest gradients,
  double other_rate = 0.1;  // and draws this share of all rows from the rest
  double colsample_bytree = 1;
  double colsample_bylevel = 1;
  double colsample_bynode = 1;
  std::int64_t seed = 0;
  std::optional<std::int64_t> bagging_seed{};
  std::optional<std::int64_t> feature_fraction_seed{};

  double huber_delta = 1;
  double quantile = 0.5;
  double poisson_max_delta_step = 0.7;  // hessians are multiplied by e to this power
  double tweedie_variance_power = 1.5;
  double multiclass_hessian_factor = 0;  // times p (1 - p); 0: K / (K - 1), for K classes
  int lambdarank_truncation_level = 30;  // a pair counts if one of its rows is among this many top ones
  // These three multiply one another, and weigh rows in training but not in metrics.
  double scale_pos_weight = 1;
  bool balance_classes = false;             // so that every class weighs the same
  std::vector<NamedNumber> class_weight{};  // a class that is left out has 1

  std::vector<NamedNumber> monotone_constraints{};    // 1 rising, -1 falling, 0 free
  std::vector<FeatureSet> interaction_constraints{};  // a feature in no set combines only with itself

  int max_cat_to_onehot = 4;        // up to this many levels, a split takes one against the rest
  int max_cat_threshold = 16;       // the most levels that a split lists, up to kMostListedLevels
  double cat_smooth = 10;           // added to a level's hessian when levels are put in order
  double cat_l2 = 100;              // added to reg_lambda in the gain of a split of ordered levels
  int min_data_per_group = 0;       // rows between one such split that is tried and the next, or either end
  int min_data_per_level = 10;      // a level with fewer rows in a node is left out of the order,
  double min_weight_per_level = 0;  // and so is one with a smaller sum of hessians
  int cat_l2_levels = 64;           // a feature with fewer levels gets less of cat_l2; 0: each gets all of it

  int rules_version = kNewestRules;  // 1 trains as release 0.1 did, so that a run that it began can go on

  CategoryEncoding category_encoding = CategoryEncoding::sets;
  int category_pairs = 0;    // that also enter by their target means
  bool extra_trees = false;  // a node tries one random split of each feature
  std::optional<std::int64_t> extra_seed{};
  double path_smooth = 0;  // how many rows a parent's step counts for in its child's

  std::vector<double> quantiles{};  // two or more, in place of `quantile`; the model has an output for each
  bool sort_quantiles = true;       // in each row's predictions, so that they never cross
  AftDistribution aft_distribution = AftDistribution::normal;
  double aft_scale = 1;
  std::optional<double> base_score{};  // the prediction before the first tree
  // The rate of each round, or of the rounds from the one that an entry names. The last one stays.
  std::vector<NamedNumber> learning_rate_schedule{};
  double early_stopping_min_delta = 0;
  GrowPolicy grow_policy = GrowPolicy::lossguide;
  double pos_bagging_fraction = 1;  // if either is below 1, they take the place of subsample
  double neg_bagging_fraction = 1;
  std::vector<NamedNumber> feature_weights{};  // for column sampling; a feature that is left out has 1
  bool use_missing = true;                     // else a missing number counts as 0
  bool zero_as_missing = false;

  Boosting boosting = Boosting::gbdt;
  int num_parallel_tree = 1;  // for each output, in a round
  double drop_rate = 0.1;
  int max_drop = 50;  // 0: no limit
  double skip_drop = 0.5;
  bool uniform_drop = false;
  bool one_drop = false;
  DropNormalization normalize_type = DropNormalization::average;
  std::optional<std::int64_t> drop_seed{};

  MultiStrategy multi_strategy = MultiStrategy::one_output_per_tree;

  bool operator==(const Params&) const = default;
};

}  // namespace shardboost
