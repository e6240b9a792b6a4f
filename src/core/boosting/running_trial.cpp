#include "core/boosting/running_trial.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>
#include <utility>

#include "core/metric/metric_traits.hpp"
#include "core/model/forest.hpp"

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

std::size_t count_undefined_folds(const MetricScore& score) {
  return std::ranges::count_if(score.folds, [](double value) { return std::isnan(value); });
}

std::size_t best_of(std::span<const MetricScore* const> scores) {
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  for (const MetricScore* score : scores) fewest = std::min(fewest, count_undefined_folds(*score));
  std::vector<std::size_t> contenders;
  std::vector<std::size_t> left_out;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (count_undefined_folds(*scores[i]) != fewest) continue;
    contenders.push_back(i);
    for (std::size_t fold = 0; fewest != 0 && fold < scores[i]->folds.size(); ++fold) {
      if (std::isnan(scores[i]->folds[fold]) && std::ranges::count(left_out, fold) == 0)
        left_out.push_back(fold);
    }
  }
  const auto mean_of = [&](std::size_t i) {
    if (left_out.size() == fewest) return scores[i]->mean;
    std::vector<double> shared = scores[i]->folds;
    for (const std::size_t fold : left_out) shared[fold] = std::numeric_limits<double>::quiet_NaN();
    return summarize(scores[i]->metric, shared).mean;
  };
  return std::ranges::min(contenders, [&](std::size_t a, std::size_t b) {
    return is_better(scores[a]->metric, mean_of(a), mean_of(b));
  });
}

bool RunningTrial::finished() const {
  const Params& params = request.params;
  return !result.failure.empty() || result.rounds_run >= params.rounds ||
         (params.early_stopping > 0 && result.rounds_run - result.best_round >= params.early_stopping);
}

void RunningTrial::order_scores(std::vector<ScoreOrder>& orders, const Schema& schema) const {
  for (const Metric metric : metrics_of(request.params)) {
    for (const Job& job : jobs) {
      ScoreTask& task = orders.emplace_back(order_score(metric, request.params, schema, *job.held_out)).task;
      task.roles = job.roles;
      task.margins = job.memory.margins;
      task.normalizers = job.memory.normalizers;
    }
  }
}

std::vector<MetricScore> RunningTrial::take_scores(std::span<const double>& values) const {
  std::vector<MetricScore> scores;
  for (const Metric metric : metrics_of(request.params)) {
    scores.push_back(summarize(metric, values.first(share.groups.size())));
    values = values.subspan(share.groups.size());
  }
  return scores;
}

void RunningTrial::record_scores(std::vector<MetricScore> scores) {
  const MetricScore& deciding = scores.front();
  const bool stops_early = request.params.early_stopping > 0;
  if (stops_early && std::isnan(deciding.mean)) {
    result.failure = "early stopping follows the first metric, which is undefined on the held-out rows";
  }
  if (scored_every_round() && result.rounds_run > 0) result.curve.push_back(deciding.mean);
  const auto improves_on = [&](const MetricScore& best) {
    const double least = request.params.early_stopping_min_delta;
    return best_of(std::array{&best, &deciding}) == 1 &&
           !(least > 0 && std::abs(deciding.mean - best.mean) <= least);
  };
  if (!stops_early || result.scores.empty() || improves_on(result.scores.front())) {
    result.scores = std::move(scores);
    result.best_round = result.rounds_run;
  }
  scored_round = result.rounds_run;
}

TrialResult RunningTrial::conclude() {
  if (request.params.early_stopping == 0) result.best_round = result.rounds_run;
  if (!result.failure.empty()) {
    result.scores.clear();
  } else if (request.keep_models) {
    if (weights) weights.emplace(request.params, earlier_rounds(), result.best_round);
    for (Job& job : jobs) {
      job.trees.resize(result.best_round * job.model.trees_per_round());
      std::ranges::move(job.trees, std::back_inserter(job.model.trees));
      for (std::size_t tree = 0; weights && tree < job.model.trees.size(); ++tree)
        scale_leaves(job.model.trees[tree],
                     weights->scale_of(static_cast<int>(tree / job.model.trees_per_round())));
      send_missing_as_zero(job.model, earlier_trees());
      result.models.push_back(std::move(job.model));
    }
  }
  return std::move(result);
}

}  // namespace shardboost
