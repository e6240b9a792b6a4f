#include "run/refit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

#include "run/blend.hpp"

namespace shardboost {
namespace {

// The trainings of a refit, and where each one's result will be. Their numbers name their checkpoints.
class RefitList {
 public:
  RefitList(Runner& runner, Observer& observer, std::span<const TrialRecord> records,
            Checkpoints* checkpoints)
      : runner_(runner), observer_(observer), records_(records), checkpoints_(checkpoints) {
    const RunSpec& spec = runner.spec();
    for (const TrialRecord& record : records) {
      const Params params = final_params(*spec.space, record);
      const std::size_t scored = add(runner.request_for(params), true);
      std::size_t whole = scored;
      if (!runner.folds().empty()) {
        TrialRequest request = runner.request_for(params);
        request.rows = TrialRows::all;
        whole = add(std::move(request), true);
      }
      places_.push_back({scored, whole});
    }
    if (const std::optional<Params> defaults = unsearched_params(spec, records.front().point))
      defaults_ = add(runner.request_for(*defaults), false);
  }

  std::vector<Trial> take_trials() { return std::move(trials_); }

  // Collective in the group.
  [[nodiscard]] Refit conclude(std::vector<TrialResult> results) const {
    Refit done{.model = results[places_.front().whole].models.front(),
               .held_out = runner_.predict_held_out(results.front().models)};
    if (defaults_ && !results[*defaults_].scores.empty())
      done.findings.default_score = results[*defaults_].scores.front().mean;
    const RunSpec& spec = runner_.spec();
    if (spec.ensemble_nodes == 0) return done;

    std::vector<Candidate> candidates;
    for (const Places& own : places_) {
      Model whole = results[own.whole].models.front();
      candidates.push_back({std::move(results[own.scored].models), std::move(whole)});
    }
    Blend blended = blend(runner_, std::move(candidates), spec.ensemble_nodes);
    done.ensemble = std::move(blended.model);
    if (spec.metric.custom_name.empty())
      done.findings.ensemble_score = blended.score;  // else it is by another metric
    for (std::size_t i = 0; i < records_.size(); ++i) {
      if (blended.weights[i] != 0)
        done.findings.ensemble.emplace_back(records_[i].number, blended.weights[i]);
    }
    return done;
  }

 private:
  struct Places {
    std::size_t scored;
    std::size_t whole;
  };

  std::size_t add(TrialRequest request, bool for_models) {
    Trial& trial = trials_.emplace_back(Trial{.request = std::move(request), .may_fail = !for_models});
    trial.request.id = std::ssize(trials_) - 1;
    trial.request.keep_models = for_models;
    trial.request.score = !for_models;
    observer_.prepare(trial);
    if (checkpoints_ != nullptr) trial.saved = checkpoints_->load_if_usable(trial.request);
    return trials_.size() - 1;
  }

  Runner& runner_;
  Observer& observer_;
  std::span<const TrialRecord> records_;
  Checkpoints* checkpoints_;
  std::vector<Trial> trials_;
  std::vector<Places> places_;  // by record
  std::optional<std::size_t> defaults_;
};

}  // namespace

// The first group refits, and meets the others between rounds, since a signal may reach only some ranks.
Refit refit(Runner& runner, Observer& observer, std::span<const TrialRecord> trials,
            Checkpoints* checkpoints) {
  World& world = runner.world();
  observer.begin_stage(0);
  int stop = 0;
  const auto anyone_works = [&](bool works) {
    std::array<std::int64_t, 2> news{works ? 1 : 0, observer.stop_status()};
    world.allreduce(news, Reduction::max);
    if (news[0] != 0) stop = static_cast<int>(news[1]);
    if (stop != 0)
      observer.before_saving();  // if one rank ends early, the launcher ends those that are saving
    return news[0] != 0;
  };
  const double most_rounds = std::ranges::max(trials, {}, &TrialRecord::best_round).best_round;
  const auto go_on = [&] {
    if (const std::vector<const TrialResult*> running = runner.trainer().running(); !running.empty()) {
      observer.on_progress(std::min(running.front()->rounds_run / most_rounds, 1.0),
                           [&] { return fmt::format("refitting trial {}", trials.front().number); });
    }
    return anyone_works(true) && stop == 0;
  };
  Refit done;
  refuse_together(world, [&] {
    std::exception_ptr refusal;
    std::optional<RefitList> list;
    std::optional<std::vector<TrialResult>> results;
    try {
      if (runner.is_in_first_group()) {
        list.emplace(runner, observer, trials, checkpoints);
        results = run_trials(runner.trainer(), list->take_trials(), go_on, checkpoints);
      }
    } catch (const InputError& error) {
      refusal = std::make_exception_ptr(
          InputError(std::string("the best trial could not be refitted: ") + error.what()));
    }
    while (anyone_works(false)) {
    }
    if (refusal) std::rethrow_exception(refusal);
    if (results) done = list->conclude(std::move(*results));
  });
  done.stop_status = stop;
  return done;
}

}  // namespace shardboost
