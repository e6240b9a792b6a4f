#include "search/strategy.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/metric/metric_traits.hpp"
#include "core/util/math.hpp"
#include "search/sampler.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kFewestForMedian = 5;
constexpr std::int64_t kNever = std::int64_t{1} << 31;

// A complete trial that ended before the rung counts with its final score.
std::vector<double> scores_at(std::size_t rung, const std::vector<const TrialRecord*>& trials) {
  std::vector<double> scores;
  for (const TrialRecord* trial : trials) {
    if (rung < trial->rung_scores.size()) {
      scores.push_back(trial->rung_scores[rung]);
    } else if (trial->state == TrialState::complete) {
      scores.push_back(trial->scores.front().mean);
    }
  }
  std::erase_if(scores, [](double score) { return !std::isfinite(score); });
  return scores;
}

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
  if (trial < std::ssize(spec_.starts)) {
    order.point = spec_.starts[trial];
  } else if (spec_.sampler == SamplerKind::grid) {
    order.point = GridSampler(*space_).propose(trial);
  } else if (spec_.sampler == SamplerKind::random) {
    order.point = RandomSampler(*space_, spec_.seed).propose(trial, tried);
  } else {
    const auto propose = spec_.sampler == SamplerKind::tpe ? propose_by_tpe : propose_by_gp;
    order.point = propose(*space_, spec_.seed, trial, observations_of(history, seen), tried);
  }
  return order;
}

Pruner Strategy::pruner_for(const Params& params) const {
  // A round leaves 1 - rate of what there is to learn.
  const auto pace = [](double rate) { return rate < 1e-6 ? rate : -portable_log(1 - std::min(rate, 0.9)); };
  Pruner pruner = spec_.pruner;
  const auto rates = std::ranges::find(space_->dimensions(), "learning_rate", &Dimension::parameter);
  if (params.rules_version >= 2 && rates != space_->dimensions().end())
    pruner.delay =
        std::max(pace(as_real(rates->extremes().back()).value()) / pace(params.learning_rate), 1.0);
  return pruner;
}

std::int64_t Pruner::round_of(std::size_t rung) const {
  std::int64_t round = kind == PrunerKind::none ? kNever : first_rung;
  for (; rung > 0 && round < kNever; --rung) {
    round = kind == PrunerKind::asha ? round * reduction : round + (round + 3) / 4;
  }
  return static_cast<std::int64_t>(std::min(static_cast<double>(round) * delay + 0.5, 0x1p62));
}

std::vector<double> Pruner::limits(const History& history, std::int64_t seen, Metric metric) const {
  if (kind == PrunerKind::none) return {};
  const bool median = kind == PrunerKind::median;
  std::vector<const TrialRecord*> trials;
  std::size_t rungs = 0;
  for (const TrialRecord* trial : history.comparable(seen)) {
    if (median && trial->state == TrialState::pruned) continue;
    trials.push_back(trial);
    rungs = std::max(rungs, trial->rung_scores.size());
  }

  std::vector<double> limits(rungs, std::numeric_limits<double>::quiet_NaN());
  for (std::size_t rung = 0; rung < rungs; ++rung) {
    std::vector<double> scores = scores_at(rung, trials);
    const std::size_t count = scores.size();
    if (count < (median ? kFewestForMedian : static_cast<std::size_t>(reduction))) continue;
    std::ranges::sort(scores, [&](double a, double b) { return is_better(metric, a, b); });
    limits[rung] =
        median ? (scores[(count - 1) / 2] + scores[count / 2]) / 2 : scores[(count + 1) / reduction - 1];
  }
  return limits;
}

}  // namespace shardboost
