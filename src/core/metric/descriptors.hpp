#pragma once

#include <limits>

#include "core/objective/objective.hpp"
#include "core/objective/query.hpp"

// All that is particular to each metric. A new one is a value of Metric::Kind, a descriptor here and its
// place in the list at the end.
namespace shardboost {

// What a metric takes a model's margins for, which decides the objectives that it applies to.
enum class Reading : std::uint8_t { values, log_means, classes, order_in_queries, survival };
// How rows become a score: by the mean of loss(), as an area (auc.hpp), or by the mean over queries of the
// sum of at_place() over best(). `explained` is 1 less the summed loss() over the labels' spread, a `ratio`
// is of the sums of loss() for two terms, and `by_time` is worked out on the host (survival.hpp).
enum class Pooling : std::uint8_t { mean, root_of_mean, area, queries, explained, ratio, by_time };

inline constexpr LabelRange kZeroOrOne{"labels of 0 or 1", 0, 1, true};

struct MetricSpec {
  Choice<Metric> choice;
  Reading reads = Reading::values;
  Pooling pooling = Pooling::mean;
  std::string_view parameter{};  // the one that it may depend on, whose value is RowScore::shape
  LabelRange labels{};           // if they are numbers
  bool higher_is_better = false;
};

struct RowScore {
  Margins margins;
  double label;
  double shape;
  Objective objective;
  std::uint32_t part;  // the class or the quantile that is scored
  std::uint32_t term;  // of a ratio
  SurvivalTime time;
  AftDistribution distribution;

  [[nodiscard]] SHARDBOOST_HD double value() const { return predicted_value(objective, margins[0]); }
  [[nodiscard]] SHARDBOOST_HD double error() const { return value() - label; }
  [[nodiscard]] SHARDBOOST_HD std::uint32_t chosen_class() const {
    if (is_classification(objective)) return predicted_class(margins);
    return value() > 0.5 ? 1 : 0;
  }
  [[nodiscard]] SHARDBOOST_HD double mean() const { return portable_exp(margins[0]); }
  [[nodiscard]] SHARDBOOST_HD double log_label() const {
    return portable_log(greater(label, std::numeric_limits<double>::min()));
  }
};

// The margin that sorting would put at `place`. That is usually the one that is there.
SHARDBOOST_HD double nth_smallest(const Margins& margins, std::uint32_t place) {
  double value = margins[place];
  for (std::uint32_t step = 1; step < margins.count; ++step) {
    std::uint32_t below = 0;
    std::uint32_t above = 0;
    double lower = -std::numeric_limits<double>::infinity();
    double higher = std::numeric_limits<double>::infinity();
    for (std::uint32_t output = 0; output < margins.count; ++output) {
      const double other = margins[output];
      if (other < value) {
        ++below;
        lower = greater(lower, other);
      } else if (other > value) {
        ++above;
        higher = lesser(higher, other);
      }
    }
    if (below <= place && place < margins.count - above) break;
    value = place < below ? lower : higher;
  }
  return value;
}

// The places from `first` up to `end` of a ranked query, whose rows have the same margin.
struct TiedRows {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
  double relevant_before = 0;
  double relevant = 0;
  double gain = 0;
};

// A rival's negative log-likelihood is an alias of the deviance, since the two choose the same round.
namespace metrics {

struct Mse {
  static constexpr MetricSpec kSpec{
      {Metric::mse, "mse", "l2 mean_squared_error regression regression_l2", "Mean squared error"}};

  static SHARDBOOST_HD double loss(const RowScore& row) { return row.error() * row.error(); }
};

struct Rmse : Mse {
  static constexpr MetricSpec kSpec{
      {Metric::rmse, "rmse", "root_mean_squared_error l2_root", "Root of the mean squared error"},
      Reading::values,
      Pooling::root_of_mean};
};

struct Mae {
  static constexpr MetricSpec kSpec{
      {Metric::mae, "mae", "l1 mean_absolute_error regression_l1", "Mean absolute error"}};

  static SHARDBOOST_HD double loss(const RowScore& row) { return magnitude(row.error()); }
};

struct Huber {
  static constexpr MetricSpec kSpec{
      .choice = {Metric::huber, "huber", "", "Mean Huber loss at `huber_delta`"}, .parameter = "huber_delta"};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    const double size = magnitude(row.error());
    const double within = lesser(size, row.shape);
    return within * (size - within / 2);
  }
};

struct Quantile {
  static constexpr MetricSpec kSpec{
      .choice = {Metric::quantile, "quantile", "pinball", "Mean pinball loss at `quantile`"},
      .parameter = "quantile"};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    const double error =
        row.margins.count > 1 ? nth_smallest(row.margins, row.part) - row.label : row.error();
    return error * (error > 0 ? 1 - row.shape : -row.shape);
  }
};

struct Poisson {
  static constexpr MetricSpec kSpec{{Metric::poisson, "poisson", "poisson-nloglik", "Mean Poisson deviance"},
                                    Reading::log_means};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    return 2 * (row.label * (row.log_label() - row.margins[0]) - row.label + row.mean());
  }
};

struct Gamma {
  static constexpr MetricSpec kSpec{
      {Metric::gamma, "gamma", "gamma_deviance gamma-deviance gamma-nloglik", "Mean gamma deviance"},
      Reading::log_means};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    return row.label > 0 ? 2 * (row.margins[0] - row.log_label() + row.label / row.mean() - 1)
                         : std::numeric_limits<double>::infinity();
  }
};

struct Tweedie {
  static constexpr MetricSpec kSpec{.choice = {Metric::tweedie, "tweedie", "tweedie-nloglik",
                                               "Mean Tweedie deviance at `tweedie_variance_power`"},
                                    .reads = Reading::log_means,
                                    .parameter = "tweedie_variance_power"};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    const double power = row.shape;
    const double own =
        row.label > 0 ? portable_exp((2 - power) * row.log_label()) / ((1 - power) * (2 - power)) : 0;
    return 2 * (own + portable_exp((1 - power) * row.margins[0]) *
                          (row.mean() / (2 - power) - row.label / (1 - power)));
  }
};

struct LogLoss {
  static constexpr MetricSpec kSpec{
      {Metric::logloss, "logloss",
       "binary_logloss binary cross_entropy xentropy mlogloss multi_logloss multiclass softmax multiclassova "
       "multiclass_ova ova ovr",
       "Log loss"},
      Reading::classes,
      Pooling::mean,
      "",
      kShares};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    const Margins& margins = row.margins;
    if (margins.count > 1) return log_sum_exp(margins) - margins[static_cast<std::uint32_t>(row.label)];
    if (!is_classification(row.objective)) return of_share(row);
    const double against = row.label == 0 ? margins[0] : -margins[0];
    return greater(against, 0.0) + portable_log(1 + portable_exp(-magnitude(against)));
  }

  static SHARDBOOST_HD double of_share(const RowScore& row) {
    constexpr double kLeast = 0x1p-52;
    double odds = row.margins[0];
    if (!is_among(row.objective, objectives::kLogit)) {
      const double share = clamped(row.value(), kLeast, 1 - kLeast);
      odds = portable_log(share / (1 - share));
    }
    return softplus(odds) - row.label * odds;
  }
};

struct Error {
  static constexpr MetricSpec kSpec{{Metric::error, "error", "binary_error error@0.5 merror multi_error",
                                     "Share of rows put in the wrong class"},
                                    Reading::classes,
                                    Pooling::mean,
                                    "",
                                    kZeroOrOne};

  static SHARDBOOST_HD double loss(const RowScore& row) { return row.chosen_class() == row.label ? 0 : 1; }
};

struct Auc {
  static constexpr MetricSpec kSpec{{Metric::auc, "auc", "", "Area under the ROC curve; higher is better"},
                                    Reading::classes,
                                    Pooling::area,
                                    "",
                                    kZeroOrOne,
                                    true};
};

struct AucPr {
  static constexpr MetricSpec kSpec{
      {Metric::aucpr, "aucpr", "average_precision", "Average precision; higher is better"},
      Reading::classes,
      Pooling::area,
      "",
      kZeroOrOne,
      true};
};

struct Ndcg {
  static constexpr MetricSpec kSpec{
      {Metric::ndcg, "ndcg", "lambdarank rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
       "Normalised discounted cumulative gain, or `ndcg@k` for a query's top k rows; higher is better"},
      Reading::order_in_queries,
      Pooling::queries,
      "",
      kRelevances,
      true};

  static SHARDBOOST_HD double at_place(const RankedQuery& query, const TiedRows& tied, std::uint32_t place) {
    return tied.gain / (tied.end - tied.first) * query.discounts[place];
  }
  static SHARDBOOST_HD double best(const RankedQuery& query, std::uint32_t places) {
    return query.ideal_gain(places);
  }
};

struct Map {
  static constexpr MetricSpec kSpec{{Metric::map, "map", "mean_average_precision",
                                     "Mean average precision over queries, or `map@k`; higher is better"},
                                    Reading::order_in_queries,
                                    Pooling::queries,
                                    "",
                                    kRelevances,
                                    true};

  // The chance that the place holds a relevant row, times the precision to expect there if it does.
  static SHARDBOOST_HD double at_place(const RankedQuery& /*query*/, const TiedRows& tied,
                                       std::uint32_t place) {
    const double rows = tied.end - tied.first;
    const double tied_hits = (place - tied.first) * (tied.relevant - 1) / greater(rows - 1, 1.0);
    return tied.relevant / rows * (tied.relevant_before + tied_hits + 1) / (place + 1.0);
  }
  static SHARDBOOST_HD double best(const RankedQuery& query, std::uint32_t places) {
    return lesser(query.rows - query.label_counts[0], places);
  }
};

struct R2 : Mse {
  static constexpr MetricSpec kSpec{
      .choice = {Metric::r2, "r2", "r_squared",
                 "Share of the labels' variance that is explained; higher is better"},
      .pooling = Pooling::explained,
      .higher_is_better = true};
};

struct Mape {
  static constexpr MetricSpec kSpec{
      {Metric::mape, "mape", "mean_absolute_percentage_error",
       "Mean absolute error over the label's size, or over 1 for a label of 0"}};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    return magnitude(row.error()) / (row.label != 0 ? magnitude(row.label) : 1);
  }
};

struct Rmsle {
  static constexpr MetricSpec kSpec{
      .choice = {Metric::rmsle, "rmsle", "", "Root of the mean squared error of log(1 + prediction)"},
      .pooling = Pooling::root_of_mean,
      .labels = kAboveMinusOne};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    const double error = portable_log1p(greater(row.value(), -1 + 1e-6)) - portable_log1p(row.label);
    return error * error;
  }
};

struct PseudoHuber {
  static constexpr MetricSpec kSpec{
      .choice = {Metric::pseudo_huber, "pseudo_huber", "mphe", "Mean pseudo-Huber loss at `huber_delta`"},
      .parameter = "huber_delta"};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    const double error = row.error();
    return error * error / (1 + square_root(1 + (error / row.shape) * (error / row.shape)));
  }
};

struct F1 {
  static constexpr MetricSpec kSpec{
      {Metric::f1, "f1", "f1_macro", "Harmonic mean of precision and recall; higher is better"},
      Reading::classes,
      Pooling::ratio,
      "",
      kZeroOrOne,
      true};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    const double is_own = row.label == row.part ? 1 : 0;
    const double is_chosen = row.chosen_class() == row.part ? 1 : 0;
    return row.term == 0 ? 2 * is_own * is_chosen : is_own + is_chosen;
  }
};

struct Gini {
  static constexpr MetricSpec kSpec{
      {Metric::gini, "gini", "normalized_gini", "Twice `auc`, less 1; higher is better"},
      Reading::classes,
      Pooling::area,
      "",
      kZeroOrOne,
      true};
};

struct Cox {
  static constexpr MetricSpec kSpec{
      {Metric::cox, "cox", "cox-nloglik", "Negative log partial likelihood, for each event"},
      Reading::survival,
      Pooling::by_time};
};

struct Aft {
  static constexpr MetricSpec kSpec{
      {Metric::aft, "aft", "aft-nloglik", "Mean negative log-likelihood at `aft_scale`"},
      Reading::survival,
      Pooling::mean,
      "aft_scale"};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    return aft_loss(row.distribution, row.shape, row.margins[0], row.time).loss;
  }
};

struct Concordance {
  static constexpr MetricSpec kSpec{{Metric::concordance, "concordance", "c_index",
                                     "Share of pairs of times put in the right order; higher is better"},
                                    Reading::survival,
                                    Pooling::by_time,
                                    "",
                                    {},
                                    true};
};

using List = DescriptorList<Rmse, Mse, Mae, Huber, Quantile, Poisson, Gamma, Tweedie, LogLoss, Error, Auc,
                            AucPr, Ndcg, Map, R2, Mape, Rmsle, PseudoHuber, F1, Gini, Cox, Aft, Concordance>;

}  // namespace metrics
}  // namespace shardboost
