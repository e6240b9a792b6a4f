#pragma once

#include <limits>

#include "core/objective/objective.hpp"
#include "core/objective/query.hpp"

// All that is particular to each metric. A new one is a value of Metric::Kind, a descriptor here and its
// place in the list at the end.
namespace shardboost {

// What a metric takes a model's margins for, which decides the objectives that it applies to.
enum class Reading : std::uint8_t { values, log_means, classes, order_in_queries };
// How rows become a score: by the mean of loss(), as an area (auc.hpp), or by the mean over queries of the
// sum of at_place() over best().
enum class Pooling : std::uint8_t { mean, root_of_mean, area, queries };

struct MetricSpec {
  Choice<Metric> choice;
  Reading reads = Reading::values;
  Pooling pooling = Pooling::mean;
  std::string_view parameter{};  // the one that it may depend on, whose value is RowScore::shape
};

struct RowScore {
  Margins margins;
  double label;
  double shape;
  Objective objective;

  [[nodiscard]] SHARDBOOST_HD double error() const { return predicted_value(objective, margins[0]) - label; }
  [[nodiscard]] SHARDBOOST_HD double mean() const { return portable_exp(margins[0]); }
  [[nodiscard]] SHARDBOOST_HD double log_label() const {
    return portable_log(greater(label, std::numeric_limits<double>::min()));
  }
};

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
    const double error = row.error();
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
      Reading::classes};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    const Margins& margins = row.margins;
    if (margins.count > 1) return log_sum_exp(margins) - margins[static_cast<std::uint32_t>(row.label)];
    const double against = row.label == 0 ? margins[0] : -margins[0];
    return greater(against, 0.0) + portable_log(1 + portable_exp(-magnitude(against)));
  }
};

struct Error {
  static constexpr MetricSpec kSpec{{Metric::error, "error", "binary_error error@0.5 merror multi_error",
                                     "Share of rows put in the wrong class"},
                                    Reading::classes};

  static SHARDBOOST_HD double loss(const RowScore& row) {
    return predicted_class(row.margins) == row.label ? 0 : 1;
  }
};

struct Auc {
  static constexpr MetricSpec kSpec{{Metric::auc, "auc", "", "Area under the ROC curve; higher is better"},
                                    Reading::classes,
                                    Pooling::area};
};

struct AucPr {
  static constexpr MetricSpec kSpec{
      {Metric::aucpr, "aucpr", "average_precision", "Average precision; higher is better"},
      Reading::classes,
      Pooling::area};
};

struct Ndcg {
  static constexpr MetricSpec kSpec{
      {Metric::ndcg, "ndcg", "lambdarank rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
       "Normalised discounted cumulative gain, or `ndcg@k` for a query's top k rows; higher is better"},
      Reading::order_in_queries,
      Pooling::queries};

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
                                    Pooling::queries};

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

using List = DescriptorList<Rmse, Mse, Mae, Huber, Quantile, Poisson, Gamma, Tweedie, LogLoss, Error, Auc,
                            AucPr, Ndcg, Map>;

}  // namespace metrics
}  // namespace shardboost
