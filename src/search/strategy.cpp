#include "search/strategy.hpp"

#include <algorithm>

#include "core/metric/metric_traits.hpp"
#include "search/tpe.hpp"

namespace shardboost {
namespace {

Observation observation_of(const TrialRecord& trial) {
  if (trial.state == TrialState::failed) return {.point = &trial.point, .end = Observation::End::failed};
  const MetricScore& score = trial.scores.front();
  return {.point = &trial.point,
          .end = trial.state == TrialState::pruned ? Observation::End::pruned : Observation::End::complete,
          .loss = higher_is_better(score.metric) ? -score.mean : score.mean,
          .rounds = trial.rounds_run};
}

}  // namespace

Strategy::Strategy(const Space& space, const SearchSpec& spec) : space_(&space), spec_(spec) {
  if (spec.sampler == SamplerKind::random) sampler_ = std::make_unique<RandomSampler>(space, spec.seed);
  if (spec.sampler == SamplerKind::grid) sampler_ = std::make_unique<GridSampler>(space);
  if (sampler_) spec_.trials = std::min(spec.trials, sampler_->size().value_or(spec.trials));
}

std::int64_t Strategy::most_at_once() const {
  return spec_.adapts() ? std::min(spec_.trials, spec_.lookahead) : spec_.trials;
}

std::int64_t Strategy::trials_seen_by(std::int64_t trial) const {
  return spec_.adapts() ? std::max<std::int64_t>(trial - spec_.lookahead + 1, 0) : 0;
}

TrialOrder Strategy::decide(std::int64_t trial, const History& history) const {
  const std::int64_t seen = trials_seen_by(trial);
  TrialOrder order{.number = trial, .limits = spec_.pruner.limits(history, seen, space_->deciding_metric())};
  if (sampler_) {
    order.point = sampler_->propose(trial);
    return order;
  }
  std::vector<Observation> observations;
  for (std::int64_t earlier = 0; earlier < seen; ++earlier) {
    observations.push_back(observation_of(history.trials().at(earlier)));
  }
  order.point = propose_by_tpe(*space_, spec_.seed, trial, observations);
  return order;
}

}  // namespace shardboost
