#include "search/strategy.hpp"

#include <algorithm>

#include "core/metric/metric_traits.hpp"
#include "search/tpe.hpp"

namespace shardboost {
namespace {

// A trial whose score does not compare with the others' counts as failed.
std::vector<Observation> observations_of(const History& history, std::int64_t count) {
  using End = Observation::End;
  std::vector<Observation> observations(count);
  for (std::int64_t i = 0; i < count; ++i) observations[i] = {&history.trials().at(i).point, End::failed};
  for (const TrialRecord* trial : history.comparable(count)) {
    const MetricScore& score = trial->scores.front();
    observations[trial->number] = {.point = &trial->point,
                                   .end = trial->state == TrialState::pruned ? End::pruned : End::complete,
                                   .loss = higher_is_better(score.metric) ? -score.mean : score.mean,
                                   .rounds = trial->rounds_run};
  }
  return observations;
}

}  // namespace

Strategy::Strategy(const Space& space, const SearchSpec& spec) : space_(&space), spec_(spec) {
  if (spec.sampler == SamplerKind::grid)
    spec_.trials = std::min(spec.trials, GridSampler(space).size().value_or(spec.trials));
}

std::int64_t Strategy::length(const History& earlier) const {
  const std::optional<std::int64_t> points = space_->size();
  if (spec_.sampler == SamplerKind::grid || !points || *points >= spec_.trials) return spec_.trials;
  PointSet tried;
  std::int64_t trials = *points;
  for (const auto& [number, trial] : earlier.trials()) trials += tried.insert(trial.point) ? 0 : 1;
  if (!earlier.trials().empty()) trials = std::max(trials, earlier.trials().rbegin()->first + 1);
  return std::min(trials, spec_.trials);
}

std::int64_t Strategy::most_at_once() const {
  return spec_.adapts() ? std::min(spec_.trials, spec_.lookahead) : spec_.trials;
}

std::int64_t Strategy::trials_seen_by(std::int64_t trial) const {
  return spec_.adapts() ? std::max<std::int64_t>(trial - spec_.lookahead + 1, 0) : 0;
}

TrialOrder Strategy::decide(std::int64_t trial, const History& history, const PointSet& tried) const {
  const std::int64_t seen = trials_seen_by(trial);
  TrialOrder order{.number = trial, .limits = spec_.pruner.limits(history, seen, space_->deciding_metric())};
  if (spec_.sampler == SamplerKind::grid) {
    order.point = GridSampler(*space_).propose(trial);
  } else if (spec_.sampler == SamplerKind::random) {
    order.point = RandomSampler(*space_, spec_.seed).propose(trial, tried);
  } else {
    order.point = propose_by_tpe(*space_, spec_.seed, trial, observations_of(history, seen), tried);
  }
  return order;
}

}  // namespace shardboost
