#include "cli/search_log.hpp"

#include <fmt/core.h>

#include "cli/units.hpp"
#include "core/params/choices.hpp"

namespace shardboost {
namespace {

std::string trial_line(const Space& space, const TrialRecord& trial) {
  std::string values;
  for (const Setting& setting : space.settings_at(trial.point)) {
    values += fmt::format("{}{}={}", values.empty() ? "" : " ", setting.name, to_text(setting.value));
  }
  if (trial.state == TrialState::failed)
    return fmt::format("trial {} ({}) failed: {}", trial.number, values, trial.failure);
  const bool pruned = trial.state == TrialState::pruned;
  return fmt::format("trial {}: {} {}{} at round {} ({})", trial.number, name_of(space.deciding_metric()),
                     score_text(trial.scores.front().mean), pruned ? ", pruned" : "",
                     pruned ? trial.rounds_run : trial.best_round, values);
}

}  // namespace

SearchLog::SearchLog(const Console& console, const Strategy& strategy, const History& earlier,
                     const std::filesystem::path& folder)
    : space_(strategy.space()),
      trials_(strategy.spec().trials),
      progress_(console, static_cast<double>(earlier.trials().size()) / static_cast<double>(trials_)) {
  if (!earlier.trials().empty())
    console.note(fmt::format("resuming {}: {}", folder.string(), status(earlier)));
}

void SearchLog::show_trials(std::span<const TrialRecord* const> finished, const History& history) {
  std::size_t left = finished.size();
  for (const TrialRecord* trial : finished) {
    --left;
    if (trial->state == TrialState::failed) {
      progress_.warn(trial_line(space_, *trial));
    } else {
      progress_.log(fmt::format("{}; {}", trial_line(space_, *trial), status(history, left)));
    }
  }
}

void SearchLog::show_progress(double trials_done, const History& history) {
  progress_.update(trials_done / static_cast<double>(trials_), [&] { return status(history); });
}

std::string SearchLog::status(const History& history, std::size_t not_yet_shown) const {
  std::string text = fmt::format("{} of {} trials", history.trials().size() - not_yet_shown, trials_);
  if (history.best() == nullptr) return text;
  return fmt::format("{}, best {} {}", text, name_of(space_.deciding_metric()),
                     score_text(history.best()->scores.front().mean));
}

}  // namespace shardboost
