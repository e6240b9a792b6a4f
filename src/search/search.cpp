#include "search/search.hpp"

#include <fmt/format.h>

#include <cmath>
#include <list>
#include <map>

#include "core/params/choices.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// A trial that must wait for another max_bin is overtaken, until this many are waiting.
constexpr std::size_t kMostWaiting = 64;

class Search {
 public:
  Search(Trainer& trainer, const Space& space, const Sampler& sampler, std::int64_t trials,
         const SearchObserver& observer)
      : trainer_(trainer), space_(space), sampler_(sampler), trials_(trials), observer_(observer) {}

  History run() && {
    fill_trainer();
    while (!trainer_.idle()) {
      std::vector<TrialResult> finished = trainer_.advance();
      for (TrialResult& result : finished) finish(std::move(result));
      if (!finished.empty()) fill_trainer();
      if (observer_.after_round) observer_.after_round(share_done());
    }
    return std::move(history_);
  }

 private:
  struct OpenTrial {
    Point point;
    int rounds = 0;
  };

  void fill_trainer() {
    waiting_.remove_if([&](const TrialRequest& request) { return try_to_start(request); });
    while (next_trial_ < trials_ && waiting_.size() < kMostWaiting) {
      if (auto request = propose(next_trial_++); request && !try_to_start(*request)) {
        waiting_.push_back(std::move(*request));
      }
    }
  }

  std::optional<TrialRequest> propose(std::int64_t number) {
    OpenTrial& trial = open_[number] = {.point = sampler_.propose(number)};
    try {
      TrialRequest request{.id = number, .params = space_.params_at(trial.point)};
      trial.rounds = request.params.rounds;
      return request;
    } catch (const InputError& error) {
      record({.number = number, .failure = error.what()});
      return std::nullopt;
    }
  }

  // False if it has to wait.
  bool try_to_start(const TrialRequest& request) {
    if (!trainer_.has_room(request)) return false;
    try {
      trainer_.start(request);
    } catch (const InputError& error) {
      record({.number = request.id, .failure = error.what()});
    }
    return true;
  }

  void finish(TrialResult result) {
    if (result.failure.empty() && !std::isfinite(result.scores.front().mean)) {
      result.failure =
          fmt::format("{} is undefined or infinite on the held-out rows", name_of(space_.deciding_metric()));
    }
    if (!result.failure.empty()) return record({.number = result.id, .failure = std::move(result.failure)});
    record({.number = result.id,
            .state = TrialState::complete,
            .best_round = result.best_round,
            .scores = std::move(result.scores)});
  }

  void record(TrialRecord trial) {
    trial.point = std::move(open_.extract(trial.number).mapped().point);
    const TrialRecord& added = history_.add(std::move(trial));
    if (observer_.after_trial) observer_.after_trial(added, history_);
  }

  [[nodiscard]] double share_done() const {
    auto done = static_cast<double>(history_.trials().size());
    for (const TrialResult* running : trainer_.running()) {
      done += static_cast<double>(running->rounds_run) / open_.at(running->id).rounds;
    }
    return done / static_cast<double>(trials_);
  }

  Trainer& trainer_;
  const Space& space_;
  const Sampler& sampler_;
  std::int64_t trials_;
  const SearchObserver& observer_;

  std::int64_t next_trial_ = 0;
  std::list<TrialRequest> waiting_;
  std::map<std::int64_t, OpenTrial> open_;  // waiting or running
  History history_;
};

}  // namespace

History run_search(Trainer& trainer, const Space& space, const Sampler& sampler, std::int64_t trials,
                   const SearchObserver& observer) {
  return Search(trainer, space, sampler, trials, observer).run();
}

}  // namespace shardboost
