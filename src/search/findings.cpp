#include "search/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/metric/metric_traits.hpp"
#include "core/params/table.hpp"
#include "search/places.hpp"

namespace shardboost {
namespace {

using FoldLosses = std::vector<double>;

// Each trial's loss less the best one's, on the folds where that is defined.
std::vector<FoldLosses> excess_losses(const History& history, double sign) {
  const std::vector<double>& best = history.best()->scores.front().folds;
  std::vector<FoldLosses> all;
  for (const auto& [number, trial] : history.trials()) {
    if (trial.state != TrialState::complete) continue;
    FoldLosses own;
    for (std::size_t fold = 0; fold < best.size(); ++fold) {
      if (!std::isnan(best[fold])) own.push_back(sign * (trial.scores.front().folds.at(fold) - best[fold]));
    }
    if (std::ranges::all_of(own, [](double loss) { return std::isfinite(loss); }))
      all.push_back(std::move(own));
  }
  return all;
}

// "low" or "high", if the value is near that end and the parameter allows values beyond it.
std::optional<std::string_view> end_reached(const Dimension& dimension, const ParamValue& value) {
  constexpr double kNear = 0.05;
  const ParamSpec& spec = *find_param(dimension.parameter());
  if ((!spec.is_real() && !spec.is_integer()) || dimension.parameter().ends_with("seed") ||
      dimension.size().value_or(3) < 3)
    return std::nullopt;
  const std::vector<ParamValue> ends = dimension.extremes();
  const double own = as_real(value).value();
  double low = as_real(ends.front()).value();
  const double high = as_real(ends.back()).value();
  const bool has_no_limit = spec.zero_is_no_limit && low <= 0;
  if (low == high || (has_no_limit && own <= 0)) return std::nullopt;
  if (has_no_limit) low = as_real(ends[1]).value();
  const double position = dimension.interval() != nullptr ? position_of(dimension, value) : 0.5;
  const double least = dimension.parameter() == "min_child_samples" ? 1 : spec.range.low;
  if ((own == low || position < kNear) && low > least) return "low";
  if ((own == high || position > 1 - kNear) && high < spec.range.high && !has_no_limit) return "high";
  return std::nullopt;
}

}  // namespace

// After Tsamardinos et al., "Bootstrapping the out-of-sample predictions for efficient and accurate
// cross-validation" (2018), with whole folds in place of rows.
double corrected_score(const History& history) {
  constexpr std::uint64_t kResamples = 400;
  if (history.best() == nullptr) return Findings().corrected_score;
  const MetricScore& best = history.best()->scores.front();
  const double sign = higher_is_better(best.metric) ? -1 : 1;
  const std::vector<FoldLosses> trials = excess_losses(history, sign);
  const std::size_t folds = trials.empty() ? 0 : trials.front().size();
  if (folds < 2) return Findings().corrected_score;

  double excess = 0;
  double scored = 0;
  for (std::uint64_t resample = 0; resample < kResamples; ++resample) {
    std::vector<double> drawn(folds);
    for (std::size_t draw = 0; draw < folds; ++draw) ++drawn[hash_of(mix(resample), draw) % folds];
    const FoldLosses& picked = *std::ranges::min_element(trials, {}, [&](const FoldLosses& losses) {
      double sum = 0;
      for (std::size_t fold = 0; fold < folds; ++fold) sum += drawn[fold] * losses[fold];
      return sum;
    });
    for (std::size_t fold = 0; fold < folds; ++fold) {
      if (drawn[fold] != 0) continue;
      excess += picked[fold];
      ++scored;
    }
  }
  return best.mean + sign * std::max(excess / scored, 0.0);
}

std::vector<std::string> cautions_about(const Space& space, const TrialRecord& best) {
  std::vector<std::string> cautions;
  const Params params = space.params_at(best.point);
  if (params.early_stopping != 0 && best.rounds_run >= params.rounds)
    cautions.push_back(fmt::format("the best trial ran into the limit of {} rounds, so more may score better",
                                   params.rounds));
  for (std::size_t i = 0; i < best.point.size(); ++i) {
    const Dimension& dimension = space.dimensions()[i];
    if (const auto end = end_reached(dimension, best.point[i])) {
      cautions.push_back(fmt::format("the best {}, {:.4g}, is at the {} end of its range", dimension.name(),
                                     as_real(best.point[i]).value(), *end));
    }
  }
  return cautions;
}

}  // namespace shardboost
