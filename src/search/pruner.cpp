#include "search/pruner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/metric/metric_traits.hpp"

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

}  // namespace

std::int64_t Pruner::round_of(std::size_t rung) const {
  std::int64_t round = kind == PrunerKind::none ? kNever : first_rung;
  for (; rung > 0 && round < kNever; --rung) {
    round = kind == PrunerKind::asha ? round * reduction : round + (round + 3) / 4;
  }
  return round;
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
