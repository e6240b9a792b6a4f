#pragma once

#include <limits>

#include "core/params/descriptor.hpp"
#include "core/util/math.hpp"
#include "shardboost/params.hpp"

// All that is particular to each objective. A new one is a value of Objective, a descriptor here and its
// place in the list at the end.
namespace shardboost {

inline constexpr double kHighestRelevance = 30;
inline constexpr double kLeastHessian = 1e-16;  // keeps a leaf finite once its rows are certain

// Regression and classification are pointwise: a row's derivatives follow from its own margins and label.
enum class Problem : std::uint8_t { regression, classification, ranking, custom };
// From margins to predictions. Softmax has a margin for each class.
enum class Link : std::uint8_t { identity, log, logit, softmax };
// The statistic of the labels that every margin starts at.
enum class Start : std::uint8_t { zero, mean, quantile, log_mean, class_shares };

struct LabelRange {
  std::string_view text{};
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool whole = false;
};

inline constexpr LabelRange kAmounts{"labels of 0 or more", 0};
inline constexpr LabelRange kRelevances{"whole numbers from 0 to 30", 0, kHighestRelevance, true};

// An XGBoost objective, and the key under which it keeps ObjectiveSpec::parameter.
struct XgboostSpelling {
  std::string_view name;
  std::string_view group = "reg_loss_param";
  std::string_view key = "scale_pos_weight";
};

struct ObjectiveSpec {
  Choice<Objective> choice;
  Problem problem = Problem::regression;
  Link link = Link::identity;
  LabelRange labels{};
  Metric metric;                             // its own loss
  std::string_view parameter{};              // the one that no other objective reads
  double (*shape)(const Params&) = nullptr;  // gives Loss::shape
  Start start = Start::zero;
  double start_at = 0;         // the quantile, or the Tweedie power of the log mean; 0 takes the shape
  bool unit_hessian = false;   // so that a count of unweighted rows is their hessians' sum
  bool median_leaves = false;  // each leaf is the quantile of its residuals that the shape names
  std::string_view lightgbm;
  XgboostSpelling xgboost;
};

struct Derivatives {
  double gradient = 0;
  double hessian = 0;
};

// One margin of one row. For softmax the normaliser has been subtracted from it.
struct RowFit {
  double margin;
  double value;  // the prediction
  double label;
  double shape;
  std::uint32_t output;
  std::uint32_t outputs;
};

namespace objectives {

struct L2 {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::l2, "l2",
                 "regression regression_l2 mean_squared_error mse l2_root root_mean_squared_error rmse "
                 "reg:squarederror reg:linear",
                 "Squared error"},
      .metric = Metric::rmse,
      .start = Start::mean,
      .unit_hessian = true,
      .lightgbm = "regression",
      .xgboost = {"reg:squarederror"}};

  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) { return {row.value - row.label, 1}; }
};

struct L1 {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::l1, "l1", "regression_l1 mean_absolute_error mae reg:absoluteerror",
                 "Absolute error; each leaf is the median of its residuals"},
      .metric = Metric::mae,
      .shape = [](const Params&) { return 0.5; },
      .start = Start::quantile,
      .unit_hessian = true,
      .median_leaves = true,
      .lightgbm = "regression_l1",
      .xgboost = {"reg:absoluteerror"}};

  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    return {(row.value > row.label ? 1.0 : 0.0) - (row.value < row.label ? 1.0 : 0.0), 1};
  }
};

struct Huber {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::huber, "huber", "",
                 "Squared error up to `huber_delta`, and absolute error beyond"},
      .metric = Metric::huber,
      .parameter = "huber_delta",
      .shape = [](const Params& params) { return params.huber_delta; },
      .start =
          Start::quantile,  // its bounded steps would take long to come back from a mean that outliers moved
      .start_at = 0.5,
      .unit_hessian = true,
      .lightgbm = "huber",
      .xgboost = {"reg:pseudohubererror", "pseudo_huber_param", "huber_slope"}};

  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    return {clamped(row.value - row.label, -row.shape, row.shape), 1};
  }
};

struct Quantile {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::quantile, "quantile", "reg:quantileerror",
                 "Pinball loss; each leaf is that `quantile` of its residuals"},
      .metric = Metric::quantile,
      .parameter = "quantile",
      .shape = [](const Params& params) { return params.quantile; },
      .start = Start::quantile,
      .unit_hessian = true,
      .median_leaves = true,
      .lightgbm = "quantile",
      .xgboost = {"reg:quantileerror", "quantile_loss_param", "quantile_alpha"}};

  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    return {(row.value > row.label ? 1 - row.shape : 0.0) - (row.value < row.label ? row.shape : 0.0), 1};
  }
};

struct Poisson {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::poisson, "poisson", "count:poisson", "Counts and rates, with a log link"},
      .link = Link::log,
      .labels = kAmounts,
      .metric = Metric::poisson,
      .parameter = "poisson_max_delta_step",
      .shape = [](const Params& params) { return portable_exp(params.poisson_max_delta_step); },
      .start = Start::log_mean,
      .start_at = 1,
      .lightgbm = "poisson",
      .xgboost = {"count:poisson", "poisson_regression_param", "max_delta_step"}};

  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    return {row.value - row.label, row.value * row.shape};
  }
};

struct Gamma {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::gamma, "gamma", "reg:gamma", "Positive amounts, with a log link"},
      .link = Link::log,
      .labels = {"labels above 0", std::numeric_limits<double>::denorm_min()},
      .metric = Metric::gamma,
      .start = Start::log_mean,
      .start_at = 2,
      .lightgbm = "gamma",
      .xgboost = {"reg:gamma"}};

  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    return {1 - row.label / row.value, row.label / row.value};
  }
};

struct Tweedie {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::tweedie, "tweedie", "reg:tweedie",
                 "Amounts that are often zero, with a log link"},
      .link = Link::log,
      .labels = kAmounts,
      .metric = Metric::tweedie,
      .parameter = "tweedie_variance_power",
      .shape = [](const Params& params) { return params.tweedie_variance_power; },
      .start = Start::log_mean,
      .lightgbm = "tweedie",
      .xgboost = {"reg:tweedie", "tweedie_regression_param", "tweedie_variance_power"}};

  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    const double factor = portable_exp((1 - row.shape) * row.margin);
    return {factor * (row.value - row.label),
            factor * ((2 - row.shape) * row.value + (row.shape - 1) * row.label)};
  }
};

struct Binary {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::binary, "binary", "binary:logistic", "Log loss over two classes"},
      .problem = Problem::classification,
      .link = Link::logit,
      .metric = Metric::logloss,
      .start = Start::class_shares,
      .lightgbm = "binary sigmoid:1",
      .xgboost = {"binary:logistic"}};

  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    return {row.value - row.label, greater(row.value * (1 - row.value), kLeastHessian)};
  }
};

struct Multiclass {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::multiclass, "multiclass", "softmax multi:softprob multi:softmax",
                 "Softmax log loss; one tree per class in each round"},
      .problem = Problem::classification,
      .link = Link::softmax,
      .metric = Metric::logloss,
      .parameter = "multiclass_hessian_factor",
      .shape = [](const Params& params) { return params.multiclass_hessian_factor; },
      .start = Start::class_shares,
      .lightgbm = "multiclass",
      .xgboost = {"multi:softprob", "softmax_multiclass_param", "num_class"}};

  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    // K classes have K - 1 degrees of freedom, and all K margins move at once.
    const double factor = row.shape > 0 ? row.shape : row.outputs / (row.outputs - 1.0);
    return {row.value - (row.label == row.output ? 1 : 0),
            greater(factor * row.value * (1 - row.value), kLeastHessian)};
  }
};

// Its derivatives are in lambdarank.hpp.
struct LambdaRank {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::lambdarank, "lambdarank", "rank:ndcg", "Orders the rows of each query for NDCG"},
      .problem = Problem::ranking,
      .labels = kRelevances,
      .metric = {Metric::ndcg, 5},
      .parameter = "lambdarank_truncation_level",
      .lightgbm = "lambdarank",
      .xgboost = {"rank:ndcg", "lambdarank_param", "lambdarank_num_pair_per_sample"}};
};

struct Custom {
  static constexpr ObjectiveSpec kSpec{.choice = {Objective::custom, "custom", "", ""},
                                       .problem = Problem::custom,
                                       .metric = Metric::rmse,
                                       .lightgbm = "regression",
                                       .xgboost = {"reg:squarederror"}};
};

using List =
    DescriptorList<L2, L1, Huber, Quantile, Poisson, Gamma, Tweedie, Binary, Multiclass, LambdaRank, Custom>;

}  // namespace objectives
}  // namespace shardboost
