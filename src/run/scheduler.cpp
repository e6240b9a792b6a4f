#include "run/scheduler.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "core/metric/metric_traits.hpp"
#include "dist/stopwatch.hpp"

namespace shardboost {
namespace {

class Scheduler {
 public:
  Scheduler(Trainer& trainer, TrialSource& source, Checkpoints* checkpoints)
      : trainer_(trainer), source_(source), checkpoints_(checkpoints) {}
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() { trainer_.set_hooks({}); }

  bool run() {
    while (true) {
      while (std::optional<Trial> trial = source_.next()) start(std::move(*trial));
      watch_rounds_if_needed();
      for (TrialResult& result : trainer_.advance()) finish(std::move(result), TrialEnd::complete);
      end_unwanted_trials();
      if (source_.is_done()) return true;

      const bool stops = source_.must_stop();
      if (checkpoints_ != nullptr) save_what_is_due(stops);
      if (!stops) continue;
      trainer_.set_hooks({});
      for (const auto& [id, open] : open_) trainer_.stop(id);
      return false;
    }
  }

 private:
  struct OpenTrial {
    Trial trial;
    Outcome outcome{};
    Verdict verdict = Verdict::go_on;
    Stopwatch unsaved{};
  };

  void start(Trial trial) {
    TrialRequest request = trial.request;
    const std::int64_t id = request.id;
    Outcome outcome;
    if (std::optional<Checkpoint> saved = std::exchange(trial.saved, std::nullopt)) {
      outcome.rung_scores = std::move(saved->rung_scores);
      outcome.resumed_rounds = saved->snapshot.progress.rounds_run;
      request.resume = std::make_shared<TrialSnapshot>(std::move(saved->snapshot));
    }
    try {
      trainer_.start(std::move(request));
    } catch (const InputError& refusal) {
      return source_.finish(Outcome::refused(id, refusal));
    }
    open_.emplace(id, OpenTrial{std::move(trial), std::move(outcome)});
  }

  // Without a hook, the trainer need not show every round.
  void watch_rounds_if_needed() {
    const bool is_needed = std::ranges::any_of(open_, [](const auto& entry) {
      const Trial& trial = entry.second.trial;
      return trial.after_round || trial.keeps_history || trial.pruner.kind != PrunerKind::none;
    });
    if (std::exchange(watches_rounds_, is_needed) == is_needed) return;
    trainer_.set_hooks(is_needed ? TrialHooks{.after_round = std::bind_front(&Scheduler::after_round, this)}
                                 : TrialHooks());
  }

  void after_round(const TrialResult& running, std::vector<MetricScore>& scores) {
    OpenTrial& open = open_.at(running.id);
    if (open.trial.keeps_history && !scores.empty()) open.outcome.history.push_back(scores);
    if (open.trial.after_round && open.verdict == Verdict::go_on)
      open.verdict = open.trial.after_round(running, scores);
  }

  static bool fails_its_rung(OpenTrial& open, const TrialResult& running) {
    const std::size_t rung = open.outcome.rung_scores.size();
    if (running.rounds_run < open.trial.pruner.round_of(rung)) return false;
    const MetricScore& score = running.scores.front();
    open.outcome.rung_scores.push_back(score.mean);
    return rung < open.trial.limits.size() && is_better(score.metric, open.trial.limits[rung], score.mean);
  }

  void end_unwanted_trials() {
    for (const TrialResult* running : trainer_.running()) {
      OpenTrial& open = open_.at(running->id);
      if (source_.cancels(*running)) open.verdict = Verdict::abandon;
      if (open.verdict != Verdict::go_on) {
        finish(trainer_.stop(running->id), TrialEnd::stopped);
      } else if (fails_its_rung(open, *running)) {
        finish(trainer_.stop(running->id), TrialEnd::pruned);
      }
    }
  }

  void finish(TrialResult result, TrialEnd end) {
    OpenTrial open = std::move(open_.extract(result.id).mapped());
    open.outcome.result = std::move(result);
    open.outcome.end = open.verdict == Verdict::abandon ? TrialEnd::abandoned : end;
    source_.finish(std::move(open.outcome));
  }

  // Each rank has its own clock, and what is due on any is saved by all.
  void save_what_is_due(bool stops) {
    std::vector<std::int64_t> due;
    for (const auto& [id, open] : open_) {
      const double seconds = open.unsaved.seconds();
      due.push_back(
          checkpoints_->is_due(seconds) || (stops && seconds >= open.trial.seconds_worth_saving) ? 1 : 0);
    }
    if (!due.empty()) checkpoints_->ranks().allreduce(due, Reduction::max);
    if (!stops && std::ranges::count(due, 1) == 0) return;
    source_.save(*checkpoints_);
    auto is_due = due.begin();
    for (auto& [id, open] : open_) {
      if (*is_due++ == 0) continue;
      checkpoints_->save(open.trial.request,
                         {.snapshot = trainer_.snapshot(id), .rung_scores = open.outcome.rung_scores});
      open.unsaved = {};
    }
  }

  Trainer& trainer_;
  TrialSource& source_;
  Checkpoints* checkpoints_;
  std::map<std::int64_t, OpenTrial> open_;
  bool watches_rounds_ = false;
};

class TrialList final : public TrialSource {
 public:
  TrialList(const Trainer& trainer, std::vector<Trial> trials, const std::function<bool()>& go_on)
      : trainer_(trainer), go_on_(go_on) {
    for (Trial& trial : trials) {
      Entry& entry = entries_.emplace_back(Entry{trial.request, trial.may_fail});
      if (trial.saved && trial.saved->finished) {
        entry.result = std::move(trial.saved->snapshot.progress);
        entry.is_saved = true;
      } else {
        entry.waiting = std::move(trial);
      }
    }
  }

  std::optional<Trial> next() override {
    for (Entry& entry : entries_) {
      if (entry.waiting && trainer_.has_room(entry.request))
        return std::exchange(entry.waiting, std::nullopt);
    }
    return std::nullopt;
  }

  void finish(Outcome outcome) override {
    if (outcome.end == TrialEnd::abandoned) return;  // a stop follows
    Entry& entry =
        *std::ranges::find(entries_, outcome.result.id, [](const Entry& each) { return each.request.id; });
    if (outcome.has_failed() && !entry.may_fail) throw outcome.error();
    entry.result = std::move(outcome.result);
  }

  bool is_done() override {
    return std::ranges::all_of(entries_, [](const Entry& entry) { return entry.result.has_value(); });
  }

  bool must_stop() override { return !go_on_(); }

  void save(Checkpoints& checkpoints) override {
    for (Entry& entry : entries_) {
      if (entry.result && !std::exchange(entry.is_saved, true))
        checkpoints.save(entry.request, {.snapshot = {*entry.result, {}}, .finished = true});
    }
  }

  std::vector<TrialResult> take_results() {
    std::vector<TrialResult> results;
    results.reserve(entries_.size());
    for (Entry& entry : entries_) results.push_back(std::move(entry.result).value());
    return results;
  }

 private:
  struct Entry {
    TrialRequest request;
    bool may_fail = false;
    std::optional<Trial> waiting{};
    std::optional<TrialResult> result{};
    bool is_saved = false;  // as finished
  };

  const Trainer& trainer_;
  const std::function<bool()>& go_on_;
  std::vector<Entry> entries_;
};

}  // namespace

Outcome Outcome::refused(std::int64_t id, const InputError& refusal) {
  Outcome outcome{.refusal = refusal};
  outcome.result.id = id;
  outcome.result.failure = refusal.what();
  return outcome;
}

bool run_trials(Trainer& trainer, TrialSource& source, Checkpoints* checkpoints) {
  return Scheduler(trainer, source, checkpoints).run();
}

std::optional<std::vector<TrialResult>> run_trials(Trainer& trainer, std::vector<Trial> trials,
                                                   const std::function<bool()>& go_on,
                                                   Checkpoints* checkpoints) {
  TrialList list(trainer, std::move(trials), go_on);
  if (!run_trials(trainer, list, checkpoints)) return std::nullopt;
  return list.take_results();
}

}  // namespace shardboost
