#pragma once

#include <limits>

#include "core/objective/aft.hpp"
#include "core/params/descriptor.hpp"
#include "core/util/math.hpp"
#include "shardboost/params.hpp"

// All that is particular to each objective. A new one is a value of Objective, a descriptor here and its
// place in the list at the end.
namespace shardboost {

inline constexpr double kHighestRelevance = 30;
inline constexpr double kLeastHessian = 1e-16;  // keeps a leaf finite once its rows are certain

enum class Problem : std::uint8_t { regression, classification, survival, ranking, custom };
// Where derivatives are worked out. The first two are pointwise: a row's follow from its own margins and
// label.
enum class Derived : std::uint8_t {
  when_needed,  // by every kernel that reads them, all of which carry the formula
  once,         // and stored, so that the formula costs other objectives nothing
  by_query,
  on_host,
};
// From margins to predictions. Softmax has a margin for each class.
enum class Link : std::uint8_t { identity, log, logit, softmax };
// The statistic of the labels that every margin starts at.
enum class Start : std::uint8_t { zero, mean, quantile, log_mean, class_shares, mean_through_link };

struct LabelRange {
  std::string_view text{};
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool whole = false;
};

inline constexpr LabelRange kAmounts{"labels of 0 or more", 0};
inline constexpr LabelRange kShares{"labels from 0 to 1", 0, 1};
inline constexpr LabelRange kAboveMinusOne{"labels above -1", -1 + 0x1p-53};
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
  Derived derived = Derived::when_needed;
  Link link = Link::identity;
  LabelRange labels{};
  Metric metric;                               // its own loss
  std::string_view parameter{};                // the one that shapes it
  double (*shape)(const Params&) = nullptr;    // gives Loss::shape
  double (*shape_at)(double start) = nullptr;  // or else from the best constant margin
  Start start = Start::zero;
  double start_at = 0;  // the quantile, or the Tweedie power of the log mean; 0 takes the shape
  // For mean_through_link: what is averaged of a label and any upper bound, and the margin for that mean.
  double (*averaged)(double label, double upper) = [](double label, double) { return label; };
  double (*margin_of_mean)(double mean) = [](double mean) { return mean; };
  bool relative = false;       // in quantiles of residuals, a row weighs relative_weight() of its label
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
  SurvivalTime time;  // only for a survival objective
  AftDistribution distribution;
};

SHARDBOOST_HD double relative_weight(double label) { return 1 / greater(magnitude(label), 1.0); }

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
      .derived = Derived::by_query,
      .labels = kRelevances,
      .metric = {Metric::ndcg, 5},
      .parameter = "lambdarank_truncation_level",
      .lightgbm = "lambdarank",
      .xgboost = {"rank:ndcg", "lambdarank_param", "lambdarank_num_pair_per_sample"}};
};

struct Custom {
  static constexpr ObjectiveSpec kSpec{.choice = {Objective::custom, "custom", "", ""},
                                       .problem = Problem::custom,
                                       .derived = Derived::on_host,
                                       .metric = Metric::rmse,
                                       .lightgbm = "regression",
                                       .xgboost = {"reg:squarederror"}};
};

struct Mape {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::mape, "mape", "mean_absolute_percentage_error",
                 "Absolute error over the label's size, or over 1 if that is more"},
      .derived = Derived::once,
      .metric = Metric::mape,
      .shape = [](const Params&) { return 0.5; },
      .start = Start::quantile,
      .relative = true,
      .unit_hessian = true,
      .median_leaves = true,
      .lightgbm = "mape",
      .xgboost = {"reg:absoluteerror"}};

  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    return {L1::derivatives(row).gradient * relative_weight(row.label), 1};
  }
};

struct Rmsle {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::rmsle, "rmsle", "reg:squaredlogerror", "Squared error of log(1 + prediction)"},
      .derived = Derived::once,
      .labels = kAboveMinusOne,
      .metric = Metric::rmsle,
      // Scales the loss so that an ordinary row's hessian is near 1, which the penalties' defaults expect.
      .shape_at = [](double start) { return (1 + start) * (1 + start); },
      .start = Start::mean_through_link,
      .averaged = [](double label, double) { return portable_log1p(label); },
      .margin_of_mean = [](double mean) { return portable_exp(mean) - 1; },
      .lightgbm = "regression",
      .xgboost = {"reg:squaredlogerror"}};

  // The true hessian turns negative above the label. With this one no step reaches -1.
  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    const double size = greater(1 + row.value, lesser(1 + row.label, 1.0) / 2);
    const double error = portable_log(size) - portable_log1p(row.label);
    return {row.shape * error / size, row.shape * (1 + magnitude(error)) / (size * size)};
  }
};

struct PseudoHuber {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::pseudo_huber, "pseudo_huber", "reg:pseudohubererror",
                 "A smooth passage from squared to absolute error, around `huber_delta`"},
      .derived = Derived::once,
      .metric = Metric::pseudo_huber,
      .parameter = "huber_delta",
      .shape = [](const Params& params) { return params.huber_delta; },
      .start = Start::quantile,
      .start_at = 0.5,
      .lightgbm = "huber",
      .xgboost = {"reg:pseudohubererror", "pseudo_huber_param", "huber_slope"}};

  // The true hessian vanishes with the cube of the error, and Newton's steps then run away. This one belongs
  // to a parabola that lies above the loss.
  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    const double error = row.value - row.label;
    const double weight = 1 / square_root(1 + (error / row.shape) * (error / row.shape));
    return {error * weight, weight};
  }
};

struct CrossEntropy : Binary {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::cross_entropy, "cross_entropy", "xentropy reg:logistic",
                 "Log loss for labels from 0 to 1, such as rates"},
      .derived = Derived::once,
      .link = Link::logit,
      .labels = kShares,
      .metric = Metric::logloss,
      .start = Start::mean_through_link,
      .margin_of_mean =
          [](double mean) { return portable_log(greater(mean, 1e-12) / greater(1 - mean, 1e-12)); },
      .lightgbm = "cross_entropy",
      .xgboost = {"reg:logistic"}};
};

// Its derivatives are in lambdarank.hpp too.
struct Pairwise {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::pairwise, "pairwise", "rank:pairwise",
                 "Orders the rows of each query, with every pair counting alike"},
      .problem = Problem::ranking,
      .derived = Derived::by_query,
      .labels = kRelevances,
      .metric = {Metric::ndcg, 5},
      .parameter = "lambdarank_truncation_level",
      .lightgbm = "lambdarank",
      .xgboost = {"rank:pairwise", "lambdarank_param", "lambdarank_num_pair_per_sample"}};
};

// Its derivatives are in survival.hpp.
struct Cox {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::cox, "cox", "survival:cox",
                 "Proportional hazards; a negative label is a censored time"},
      .problem = Problem::survival,
      .derived = Derived::on_host,
      .link = Link::log,
      .metric = Metric::cox,
      .lightgbm = "poisson",
      .xgboost = {"survival:cox"}};
};

struct Aft {
  static constexpr ObjectiveSpec kSpec{
      .choice = {Objective::aft, "aft", "survival:aft",
                 "Accelerated failure time, from labels as for `cox`, or from a lower and an upper bound"},
      .problem = Problem::survival,
      .derived = Derived::once,
      .link = Link::log,
      .metric = Metric::aft,
      .parameter = "aft_scale",
      .shape = [](const Params& params) { return params.aft_scale; },
      .start = Start::mean_through_link,
      .averaged =
          [](double label, double upper) {
            const double time = label != 0 ? magnitude(label) : upper;
            return time > 0 && SurvivalTime{0, time}.has_upper() ? portable_log(time) : 0;
          },
      .lightgbm = "poisson",
      .xgboost = {"survival:aft", "aft_loss_param", "aft_loss_distribution_scale"}};

  static SHARDBOOST_HD Derivatives derivatives(const RowFit& row) {
    constexpr double kLargest = 15;  // XGBoost's limit, which keeps a far row from deciding its leaf
    const AftLoss aft = aft_loss(row.distribution, row.shape, row.margin, row.time);
    return {clamped(aft.gradient, -kLargest, kLargest), clamped(aft.hessian, kLeastHessian, kLargest)};
  }
};

using List = DescriptorList<L2, L1, Huber, Quantile, Poisson, Gamma, Tweedie, Binary, Multiclass, LambdaRank,
                            Custom, Mape, Rmsle, PseudoHuber, CrossEntropy, Pairwise, Cox, Aft>;

}  // namespace objectives
}  // namespace shardboost
