#include "core/running_trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <limits>
#include <utility>

#include "core/metric_traits.hpp"
#include "shardboost/error.hpp"

namespace shardboost {

MetricScore summarize(Metric metric, std::span<const double> folds) {
  constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();
  MetricScore score{metric, {folds.begin(), folds.end()}, kUndefined, kUndefined};
  std::vector<double> defined = score.folds;
  std::erase_if(defined, [](double value) { return std::isnan(value); });
  if (defined.empty()) return score;
  const auto count = static_cast<double>(defined.size());
  double sum = 0;
  double squares = 0;
  for (const double value : defined) sum += value;
  score.mean = sum / count;
  for (const double value : defined) squares += (value - score.mean) * (value - score.mean);
  score.deviation = std::sqrt(squares / count);
  return score;
}

bool RunningTrial::finished() const {
  const Params& params = request.params;
  return !result.failure.empty() || result.rounds_run >= params.rounds ||
         (params.early_stopping > 0 && result.rounds_run - result.best_round >= params.early_stopping);
}

void RunningTrial::order_scores(std::vector<ScoreOrder>& orders) const {
  for (const Metric metric : metrics_of(request.params)) {
    for (const Job& job : jobs) {
      orders.push_back({{metric, request.params.objective, static_cast<std::uint32_t>(job.model.outputs()),
                         job.held_out->weight_scale, job.roles, job.memory.margins},
                        job.held_out});
    }
  }
}

std::span<const double> RunningTrial::record_scores(std::span<const double> values) {
  std::vector<MetricScore> scores;
  for (const Metric metric : metrics_of(request.params)) {
    scores.push_back(summarize(metric, values.first(jobs.size())));
    values = values.subspan(jobs.size());
  }
  const MetricScore& deciding = scores.front();
  const bool stops_early = request.params.early_stopping > 0;
  if (stops_early && std::isnan(deciding.mean)) {
    result.failure = "early stopping follows the first metric, which is undefined on the held-out rows";
  }
  if (scored_every_round() && result.rounds_run > 0) result.curve.push_back(deciding.mean);
  if (!stops_early || result.scores.empty() ||
      is_better(deciding.metric, deciding.mean, result.scores.front().mean)) {
    result.scores = std::move(scores);
    result.best_round = result.rounds_run;
  }
  scored_round = result.rounds_run;
  return values;
}

TrialResult RunningTrial::conclude() {
  if (request.params.early_stopping == 0) result.best_round = result.rounds_run;
  if (!result.failure.empty()) {
    result.scores.clear();
  } else if (request.keep_models) {
    for (Job& job : jobs) {
      job.trees.resize(result.best_round * job.model.outputs());
      std::ranges::move(job.trees, std::back_inserter(job.model.trees));
      result.models.push_back(std::move(job.model));
    }
  }
  return std::move(result);
}

void check_trial(const TrialRequest& request, const Dataset& data, std::size_t folds) {
  const Params& params = request.params;
  const std::size_t classes = data.schema().classes.size();
  if (is_classification(params.objective) && classes < 2) {
    throw InputError(fmt::format("classification needs at least two classes, and the label has {}", classes));
  }
  if (params.objective == Objective::binary && classes > 2) {
    throw InputError(fmt::format("the label has {} classes; use --objective multiclass", classes));
  }
  if (!is_classification(params.objective) && classes > 0) {
    throw InputError("the label was read as classes, which a regression objective cannot fit");
  }
  if (!std::ranges::all_of(params.metrics,
                           [&](Metric metric) { return applies_to(metric, params.objective); })) {
    throw InputError("a metric does not apply to this objective");
  }
  if (request.rows == TrialRows::folds && request.only_fold.value_or(0) >= folds) {
    throw InputError("the trial asks for a fold that there is not");
  }
  const std::vector<std::uint32_t>& features = request.features;
  if (std::ranges::adjacent_find(features, std::greater_equal()) != features.end() ||
      (!features.empty() && features.back() >= data.schema().features.size())) {
    throw InputError("a trial's features must be ascending numbers of the table's features");
  }
  if (params.early_stopping > 0 && request.rows == TrialRows::all && data.total_validation_rows() == 0) {
    throw InputError("early stopping needs rows to score; give --valid");
  }
}

}  // namespace shardboost
