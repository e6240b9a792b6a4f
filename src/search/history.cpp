#include "search/history.hpp"

#include <algorithm>
#include <cmath>

namespace shardboost {
namespace {

bool lack_the_same_folds(const TrialRecord& one, const TrialRecord& other) {
  const auto is_undefined = [](double value) { return std::isnan(value); };
  return std::ranges::equal(one.scores.front().folds, other.scores.front().folds, {}, is_undefined,
                            is_undefined);
}

std::int64_t number_of_best(std::vector<const TrialRecord*> trials) {
  std::ranges::sort(trials, {}, &TrialRecord::number);
  std::vector<const MetricScore*> scores;
  scores.reserve(trials.size());
  for (const TrialRecord* trial : trials) scores.push_back(&trial->scores.front());
  return trials[best_of(scores)]->number;
}

}  // namespace

Params final_params(const Space& space, const TrialRecord& trial) {
  Params params = space.params_at(trial.point);
  params.rounds = trial.best_round;
  params.early_stopping = 0;
  return params;
}

std::string_view name_of(TrialState state) {
  if (state == TrialState::complete) return "complete";
  return state == TrialState::pruned ? "pruned" : "failed";
}

const TrialRecord& History::add(TrialRecord record) {
  const std::int64_t number = record.number;
  const TrialRecord& added = trials_.emplace(number, std::move(record)).first->second;
  while (trials_.contains(first_missing_)) ++first_missing_;
  if (added.state != TrialState::complete) return added;
  folds_differ_ = folds_differ_ || (best_ && !lack_the_same_folds(added, *best()));
  std::vector<const TrialRecord*> contenders = {&added, best_ ? best() : &added};
  for (auto trial = trials_.begin(); folds_differ_ && trial != trials_.end(); ++trial) {
    if (trial->second.state == TrialState::complete) contenders.push_back(&trial->second);
  }
  best_ = number_of_best(std::move(contenders));
  return added;
}

std::vector<const TrialRecord*> History::comparable(std::int64_t count) const {
  std::vector<const TrialRecord*> scored;
  std::size_t fewest = SIZE_MAX;
  for (const auto& [number, trial] : trials_) {
    if (number >= count) break;
    if (trial.state == TrialState::failed) continue;
    scored.push_back(&trial);
    fewest = std::min(fewest, count_undefined_folds(trial.scores.front()));
  }
  std::erase_if(scored, [&](const TrialRecord* trial) {
    return count_undefined_folds(trial->scores.front()) > fewest;
  });
  return scored;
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
