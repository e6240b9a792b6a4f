#include "core/params/choices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/params/words.hpp"

namespace shardboost {
namespace {

constexpr auto kObjectives = std::to_array<Choice<Objective>>({
    {Objective::l2, "l2",
     "regression regression_l2 mean_squared_error mse l2_root root_mean_squared_error rmse "
     "reg:squarederror reg:linear",
     "Squared error"},
    {Objective::l1, "l1", "regression_l1 mean_absolute_error mae reg:absoluteerror",
     "Absolute error; each leaf is the median of its residuals"},
    {Objective::binary, "binary", "binary:logistic", "Log loss over two classes"},
    {Objective::multiclass, "multiclass", "softmax multi:softprob multi:softmax",
     "Softmax log loss; one tree per class in each round"},
});

constexpr std::string_view kUnsupportedObjectives =
    "huber fair poisson quantile mape mean_absolute_percentage_error gamma tweedie multiclassova "
    "multiclass_ova ova ovr cross_entropy xentropy cross_entropy_lambda xentlambda lambdarank rank_xendcg "
    "xendcg xe_ndcg xe_ndcg_mart xendcg_mart custom reg:squaredlogerror reg:logistic reg:pseudohubererror "
    "reg:quantileerror reg:gamma reg:tweedie binary:logitraw binary:hinge count:poisson survival:cox "
    "survival:aft rank:ndcg rank:map rank:pairwise";

constexpr auto kMetrics = std::to_array<Choice<Metric>>({
    {Metric::rmse, "rmse", "root_mean_squared_error l2_root", "Root of the mean squared error"},
    {Metric::mse, "mse", "l2 mean_squared_error regression regression_l2", "Mean squared error"},
    {Metric::mae, "mae", "l1 mean_absolute_error regression_l1", "Mean absolute error"},
    {Metric::logloss, "logloss",
     "binary_logloss binary mlogloss multi_logloss multiclass softmax multiclassova multiclass_ova ova ovr",
     "Log loss"},
    {Metric::error, "error", "binary_error merror multi_error", "Share of rows put in the wrong class"},
    {Metric::auc, "auc", "", "Area under the ROC curve; higher is better"},
});

constexpr std::string_view kUnsupportedMetrics =
    "aucpr average_precision auc_mu ndcg ndcg- lambdarank rank_xendcg xendcg xe_ndcg xe_ndcg_mart "
    "xendcg_mart map map- mean_average_precision pre quantile mape mean_absolute_percentage_error huber fair "
    "poisson gamma gamma_deviance tweedie cross_entropy xentropy cross_entropy_lambda xentlambda "
    "kullback_leibler kldiv rmsle mphe poisson-nloglik gamma-nloglik cox-nloglik gamma-deviance "
    "tweedie-nloglik aft-nloglik interval-regression-accuracy";

// LightGBM's ways to ask for no metric. One is needed to score with, so these leave the objective's own.
constexpr std::string_view kNoMetric = "none na null custom";

template <class Value>
Value choose(const Setting& setting, std::string_view kind, std::string_view word,
             std::span<const Choice<Value>> choices, std::string_view unsupported) {
  std::vector<std::string_view> names;
  std::vector<std::string_view> spellings;
  for (const Choice<Value>& choice : choices) {
    if (word == choice.name || is_one_of(word, choice.aliases)) return choice.value;
    names.push_back(choice.name);
    spellings.push_back(choice.name);
    std::ranges::copy(split(choice.aliases), std::back_inserter(spellings));
  }
  if (is_one_of(word, unsupported) || word.find('@') != std::string_view::npos) {
    refuse(setting,
           fmt::format("{} \"{}\" is not supported; use one of {}", kind, word, fmt::join(names, ", ")));
  }
  refuse(setting, fmt::format("unknown {} \"{}\"; did you mean \"{}\"? The choices are {}", kind, word,
                              nearest(word, spellings), fmt::join(names, ", ")));
}

}  // namespace

std::span<const Choice<Objective>> objective_choices() { return kObjectives; }
std::span<const Choice<Metric>> metric_choices() { return kMetrics; }

std::string_view name_of(Objective objective) {
  return std::ranges::find(kObjectives, objective, &Choice<Objective>::value)->name;
}

std::string_view name_of(Metric metric) {
  return std::ranges::find(kMetrics, metric, &Choice<Metric>::value)->name;
}

Objective parse_objective(const Setting& setting) {
  return choose(setting, "objective", as_word(setting.value), objective_choices(), kUnsupportedObjectives);
}

std::vector<Metric> parse_metrics(const Setting& setting) {
  const std::string list = as_word(setting.value);
  std::vector<Metric> metrics;
  for (const std::string_view word : split(list, ',')) {
    if (is_one_of(word, kNoMetric)) continue;
    const Metric metric = choose(setting, "metric", word, metric_choices(), kUnsupportedMetrics);
    if (std::ranges::find(metrics, metric) == metrics.end()) metrics.push_back(metric);
  }
  return metrics;
}

}  // namespace shardboost
