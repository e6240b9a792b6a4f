#include "search/history.hpp"

#include <algorithm>

#include "core/metric_traits.hpp"

namespace shardboost {
namespace {

bool beats(const TrialRecord& record, const TrialRecord& other) {
  const MetricScore& score = record.scores.front();
  const double other_mean = other.scores.front().mean;
  return score.mean == other_mean ? record.number < other.number
                                  : is_better(score.metric, score.mean, other_mean);
}

}  // namespace

const TrialRecord& History::add(TrialRecord record) {
  const std::int64_t number = record.number;
  if (record.state == TrialState::complete && (!best_ || beats(record, *best()))) best_ = number;
  return trials_.emplace(number, std::move(record)).first->second;
}

std::int64_t History::count(TrialState state) const {
  return std::ranges::count_if(trials_, [&](const auto& entry) { return entry.second.state == state; });
}

}  // namespace shardboost
