#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/boosting/snapshot.hpp"
#include "core/data/dataset.hpp"
#include "dist/stopwatch.hpp"
#include "search/checkpoint_store.hpp"
#include "search/identity.hpp"

namespace shardboost {

struct Checkpoint {
  TrialSnapshot snapshot{};
  bool finished = false;              // its progress is then the trial's result
  std::vector<double> rung_scores{};  // of a search's pruner
};

struct CheckpointSpec {
  const Dataset& data;
  Identity identity{};  // all that the trials depend on, besides their requests
  // By default a minute, or as much longer as keeps saving to a twentieth of the time.
  std::optional<double> every_seconds{};
  std::function<void()> before_saving = [] {};
};

// Such as "trial-7.checkpoint".
std::string checkpoint_name(std::string_view stem, std::int64_t id);

// Saves trials so that they can go on with any number of ranks. Margins are stored by the row's number in the
// whole table, and pass through the first rank a piece at a time; no other rank uses its store.
class Checkpoints {
 public:
  // The spec and the store must outlive it.
  Checkpoints(const CheckpointSpec& spec, CheckpointStore& store, std::string stem);

  // Whether so much work is worth saving now. Ranks may differ on this.
  [[nodiscard]] bool is_due(double unsaved_seconds, bool stopping) const;

  // Each is collective among the data's ranks.
  [[nodiscard]] bool is_due_on_any_rank(double unsaved_seconds) const;
  void save(const TrialRequest& request, const Checkpoint& checkpoint);
  // Empty if there is none. Throws InputError, with a phrase such as "is damaged", for one that is unusable
  // or is of other data or parameters.
  std::optional<Checkpoint> load(const TrialRequest& request);
  // Takes an unusable one for none, since the trial can start again.
  std::optional<Checkpoint> load_if_usable(const TrialRequest& request);

 private:
  [[nodiscard]] Identity identity_for(const TrialRequest& request) const;

  const CheckpointSpec& spec_;
  CheckpointStore& store_;
  std::string stem_;
  Stopwatch age_;
  double seconds_saving_ = 0;
};

}  // namespace shardboost
