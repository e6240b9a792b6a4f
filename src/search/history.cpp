#include "search/history.hpp"

#include <algorithm>

#include "core/metric/metric_traits.hpp"

namespace shardboost {
namespace {

bool beats(const TrialRecord& record, const TrialRecord& other) {
  const MetricScore& score = record.scores.front();
  const double other_mean = other.scores.front().mean;
  return score.mean == other_mean ? record.number < other.number
                                  : is_better(score.metric, score.mean, other_mean);
}

}  // namespace

std::string_view name_of(TrialState state) {
  if (state == TrialState::complete) return "complete";
  return state == TrialState::pruned ? "pruned" : "failed";
}

const TrialRecord& History::add(TrialRecord record) {
  const std::int64_t number = record.number;
  const TrialRecord& added = trials_.emplace(number, std::move(record)).first->second;
  if (added.state == TrialState::complete && (!best_ || beats(added, *best()))) best_ = number;
  while (trials_.contains(first_missing_)) ++first_missing_;
  return added;
}

History History::prefix() const {
  History history;
  for (std::int64_t number = 0; number < first_missing_; ++number) history.add(trials_.at(number));
  return history;
}

std::int64_t History::count(TrialState state) const {
  return std::ranges::count_if(trials_, [&](const auto& entry) { return entry.second.state == state; });
}

}  // namespace shardboost
