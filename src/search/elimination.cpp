#include "search/elimination.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/metric/metric_traits.hpp"
#include "shardboost/error.hpp"
#include "shardboost/explain.hpp"

namespace shardboost {

std::vector<std::size_t> elimination_sizes(std::size_t features, std::size_t step, std::size_t fewest) {
  std::vector<std::size_t> sizes = {features};
  while (sizes.back() > fewest) sizes.push_back(sizes.back() - std::min(step, sizes.back() - fewest));
  return sizes;
}

std::vector<std::uint32_t> Elimination::chosen() const {
  std::vector<std::uint32_t> features;
  for (std::uint32_t feature = 0; feature < last_size.size(); ++feature) {
    if (rank(feature) == 1) features.push_back(feature);
  }
  return features;
}

std::size_t Elimination::rank(std::size_t feature) const {
  return 1 + best - std::min(best, last_size[feature]);
}

Eliminator::Eliminator(const Params& params, std::size_t folds, const std::vector<std::size_t>& sizes)
    : params_(params), best_rounds_(sizes.size()) {
  std::vector<std::uint32_t> all(sizes.front());
  std::iota(all.begin(), all.end(), 0);
  sequences_.assign(folds + 1, {all});
  found_.last_size.resize(all.size());
  for (const std::size_t features : sizes) {
    Elimination::Size& size = found_.sizes.emplace_back(Elimination::Size{features, {}, params.rounds});
    for (const Metric metric : metrics_of(params))
      size.scores.push_back({metric, std::vector<double>(folds)});
  }
}

std::size_t Eliminator::sizes_scored() const {
  return std::ranges::min_element(sequences_.begin(), sequences_.end() - 1, {}, &Sequence::done)->done;
}

std::optional<TrialRequest> Eliminator::next() {
  // The sequence that is furthest behind goes first, which keeps the device full to the end. All rows have
  // none held out to stop early by, so they wait to learn their rounds from the folds.
  std::optional<std::size_t> chosen;
  for (std::size_t index = 0; index < sequences_.size(); ++index) {
    const Sequence& sequence = sequences_[index];
    const std::size_t end =
        index < folds() || params_.early_stopping == 0 ? found_.sizes.size() : sizes_scored();
    if (!sequence.running && sequence.done < (chosen ? std::min(end, sequences_[*chosen].done) : end))
      chosen = index;
  }
  if (!chosen) return std::nullopt;
  Sequence& sequence = sequences_[*chosen];
  sequence.running = true;
  TrialRequest request =
      *chosen == folds()
          ? refit_request(params_, found_.sizes[sequence.done], sequence.features)
          : TrialRequest{
                .params = params_, .keep_models = true, .only_fold = chosen, .features = sequence.features};
  request.id = static_cast<std::int64_t>(sequence.done * sequences_.size() + *chosen);
  return request;
}

EliminationStep Eliminator::step_of(const TrialResult& trial) const {
  const Sequence& sequence = sequences_[trial.id % sequences_.size()];
  if (!trial.failure.empty())
    throw InputError(fmt::format("with {} features, {}", sequence.features.size(), trial.failure));
  EliminationStep step{.id = trial.id, .best_round = trial.best_round};
  for (const MetricScore& score : trial.scores) step.scores.push_back(score.mean);
  if (sequence.done + 1 == found_.sizes.size()) return step;
  // Among equals the earlier column goes first, as in scikit-learn.
  const std::vector<FeatureImportance> importance = feature_importance(trial.models.front());
  step.dropped = sequence.features;
  std::ranges::stable_sort(step.dropped, {}, [&](std::uint32_t feature) { return importance[feature].gain; });
  step.dropped.resize(sequence.features.size() - found_.sizes[sequence.done + 1].features);
  return step;
}

bool Eliminator::record(const EliminationStep& step) {
  const std::size_t index = step.id % sequences_.size();
  const std::size_t place = step.id / sequences_.size();
  Sequence& sequence = sequences_[index];
  if (place != sequence.done || place >= found_.sizes.size()) return false;
  Elimination::Size& size = found_.sizes[place];
  std::vector<std::uint32_t> kept = sequence.features;
  for (const std::uint32_t feature : step.dropped) std::erase(kept, feature);
  if (kept.size() != found_.sizes[std::min(place + 1, found_.sizes.size() - 1)].features ||
      step.scores.size() != (index < folds() ? size.scores.size() : 0))
    return false;

  const std::vector<std::uint32_t> used = std::exchange(sequence, {std::move(kept), place + 1}).features;
  ++steps_;
  if (index == folds()) {
    for (const std::uint32_t feature : used) found_.last_size[feature] = place;
    return true;
  }
  for (std::size_t i = 0; i < size.scores.size(); ++i) size.scores[i].folds[index] = step.scores[i];
  best_rounds_[place] += step.best_round;
  if (sizes_scored() <= place) return true;
  for (MetricScore& score : size.scores) score = summarize(score.metric, score.folds);
  size.rounds = static_cast<int>((best_rounds_[place] + folds() / 2) / folds());
  return true;
}

double Eliminator::share_done() const {
  return static_cast<double>(steps_) / static_cast<double>(sequences_.size() * found_.sizes.size());
}

Elimination Eliminator::result() const {
  Elimination found = found_;
  found.sizes.resize(sizes_scored());
  if (!finished()) return {.sizes = std::move(found.sizes)};
  std::vector<const MetricScore*> smallest_first;
  for (std::size_t i = found.sizes.size(); i-- > 0;) smallest_first.push_back(&found.sizes[i].scores.front());
  found.best = found.sizes.size() - 1 - best_of(smallest_first);
  if (std::isnan(found.sizes[found.best].scores.front().mean))
    throw InputError("the first metric is undefined on every fold; choose another, or other folds");
  return found;
}

TrialRequest refit_request(const Params& params, const Elimination::Size& size,
                           std::vector<std::uint32_t> features) {
  TrialRequest request{
      .params = params, .rows = TrialRows::all, .keep_models = true, .features = std::move(features)};
  request.params.rounds = size.rounds;
  request.params.early_stopping = 0;
  return request;
}

}  // namespace shardboost
