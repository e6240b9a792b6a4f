#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "core/boosting/trainer.hpp"
#include "dist/world.hpp"
#include "run/observer.hpp"
#include "run/store/checkpoints.hpp"
#include "search/history.hpp"
#include "search/strategy.hpp"

namespace shardboost {

// One rank's part in a search. The world is cut into equal runs of ranks, each a group with the whole table,
// or a cohort of such groups, which then counts as one.
struct SearchRank {
  World& world;
  Communicator& group;
  Trainer& trainer;
  Observer& observer;
  std::string device{};
  TrialRequest request{};  // what every trial's has, besides its id and parameters
  // If they are set, on all ranks, long trials are saved and resumed. Only rank 0 uses its folder.
  const CheckpointSpec* checkpoints = nullptr;
  CheckpointFolder* checkpoint_folder = nullptr;

  [[nodiscard]] int group_number() const { return world.rank() / group.size(); }
};

// Called on rank 0, on the coordinator's thread. Either may be empty.
struct SearchEvents {
  std::function<void(std::span<const TrialRecord* const> finished, const History&)> after_trials{};
  // Several times a second. Trials under way count by their share of rounds.
  std::function<void(double trials_done, const History&)> on_progress{};
};

// Rank 0's. On the other ranks it is empty.
struct SearchOutcome {
  History history{};
  int stop_status = 0;  // 0 if every trial has finished
  // The share of the groups' time in which they had a trial, until the last was handed out. Empty if none
  // had to wait.
  std::optional<double> busy_share{};
};

// Collective. Cross-validates the trials that rank 0's `history` lacks. Rank 0 hands them to the groups as
// they have room, and trains too. A trial that fails is recorded with its reason, and the search goes on.
SearchOutcome run_search(const SearchRank& rank, const Strategy& strategy, History history = {},
                         const SearchEvents& events = {});

// Rank 0's part alone, for workers that something else plays. Each is one rank, with room for so many trials.
SearchOutcome coordinate_search(World& world, std::span<const int> room, const Strategy& strategy,
                                const SearchEvents& events);

}  // namespace shardboost
