#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "cli/console.hpp"
#include "cli/progress.hpp"
#include "search/history.hpp"
#include "search/strategy.hpp"

namespace shardboost {

// What the user sees of a search while it runs: a bar on a terminal, and otherwise a line per trial.
class SearchLog {
 public:
  // Says so if the search in `folder` goes on from `earlier` trials.
  SearchLog(const Console& console, const Strategy& strategy, const History& earlier,
            const std::filesystem::path& folder);

  void show_trials(std::span<const TrialRecord* const> finished, const History& history);
  void show_progress(double trials_done, const History& history);

 private:
  [[nodiscard]] std::string status(const History& history, std::size_t not_yet_shown = 0) const;

  const Space& space_;
  std::int64_t trials_;
  Progress progress_;
};

}  // namespace shardboost
