#include "search/long_run.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "dist/stopwatch.hpp"

namespace shardboost {
namespace {

class LongRun {
 public:
  LongRun(Trainer& trainer, std::vector<LongTrial> trials) : trainer_(trainer) {
    for (LongTrial& trial : trials) {
      Entry& entry = entries_.emplace_back(Entry{std::move(trial.request)});
      if (!trial.saved) continue;
      if (trial.saved->finished) {
        entry.result = std::move(trial.saved->snapshot.progress);
        entry.started = entry.saved_for_good = true;
      } else {
        entry.request.resume = std::make_shared<TrialSnapshot>(std::move(trial.saved->snapshot));
      }
    }
  }

  [[nodiscard]] bool finished() const {
    return std::ranges::all_of(entries_, [](const Entry& entry) { return entry.result.has_value(); });
  }

  void advance() {
    for (Entry& entry : entries_) {
      if (entry.started || !trainer_.has_room(entry.request)) continue;
      trainer_.start(entry.request);
      entry.request.resume.reset();
      entry.started = true;
    }
    for (TrialResult& result : trainer_.advance()) {
      Entry& entry =
          *std::ranges::find(entries_, result.id, [](const Entry& each) { return each.request.id; });
      entry.result = std::move(result);
    }
  }

  void save(Checkpoints& checkpoints) {
    for (Entry& entry : entries_) {
      if (!entry.started || entry.saved_for_good) continue;
      if (!entry.result) {
        checkpoints.save(entry.request, {.snapshot = trainer_.snapshot(entry.request.id)});
      } else if (entry.result->failure.empty()) {
        checkpoints.save(entry.request, {.snapshot = {*entry.result, {}}, .finished = true});
        entry.saved_for_good = true;
      }
    }
  }

  std::vector<TrialResult> take_results() {
    std::vector<TrialResult> results;
    results.reserve(entries_.size());
    for (Entry& entry : entries_) results.push_back(std::move(*entry.result));
    return results;
  }

 private:
  struct Entry {
    TrialRequest request;
    bool started = false;
    bool saved_for_good = false;
    std::optional<TrialResult> result{};
  };

  Trainer& trainer_;
  std::vector<Entry> entries_;
};

}  // namespace

std::optional<std::vector<TrialResult>> run_long_trials(Trainer& trainer, std::vector<LongTrial> trials,
                                                        const std::function<bool()>& go_on,
                                                        Checkpoints* checkpoints) {
  LongRun run(trainer, std::move(trials));
  Stopwatch unsaved;
  // A round comes first, so that even the shortest run gets somewhere.
  for (run.advance(); !run.finished(); run.advance()) {
    const bool stops = !go_on();
    if (checkpoints != nullptr && (stops || checkpoints->is_due_on_any_rank(unsaved.seconds()))) {
      run.save(*checkpoints);
      unsaved = {};
    }
    if (!stops) continue;
    while (!trainer.idle()) trainer.stop(trainer.running().front()->id);
    return std::nullopt;
  }
  return run.take_results();
}

}  // namespace shardboost
