#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/boosting/trainer.hpp"
#include "run/data_source.hpp"
#include "run/observer.hpp"
#include "run/spec.hpp"

namespace shardboost {

// One rank's part of a run: its group, its rows, their folds, and the trainer of the latest plan. The ranks
// are cut into groups, each with the whole table, and into cohorts of groups; see placement.hpp. The worker,
// the spec and the log must outlive it.
class Runner {
 public:
  // Collective in the world. Checks where results will go, reads the rows and makes the folds.
  Runner(WorkerContext& worker, const RunSpec& spec, std::unique_ptr<DataSource> source, Log& log);

  // If the command is as fast without this thread's GPU, it has left the world, and must do nothing more.
  [[nodiscard]] bool is_dismissed() const { return !devices_; }

  [[nodiscard]] const RunSpec& spec() const { return spec_; }
  [[nodiscard]] const WorkerContext& worker() const { return worker_; }
  [[nodiscard]] Log& log() const { return log_; }
  [[nodiscard]] World& world() const { return worker_.world(); }
  [[nodiscard]] Communicator& group() const { return *devices_->ranks; }
  [[nodiscard]] int group_count() const { return world().size() / group().size(); }
  [[nodiscard]] bool is_in_first_group() const { return world().rank() < group().size(); }
  // The groups that can divide a trial's jobs; see SpreadJobs.
  [[nodiscard]] Communicator& cohort() const { return cohort_ ? *cohort_ : group(); }
  [[nodiscard]] const OpenedBackend& opened() const { return devices_->opened; }

  // Each is of the label in use.
  [[nodiscard]] const Shard::Label& rows() const { return shard_.labels[label_]; }
  [[nodiscard]] const Dataset& data() const { return data_[label_]; }
  [[nodiscard]] const std::vector<Fold>& folds() const { return folds_[label_]; }
  // Turns to another label, on the same binned table.
  void use_label(std::size_t label);

  // Collective in the world. Plans for the spec's trials, in larger groups if need be. Throws InputError if
  // they do not fit. A library's run waits, until it is cancelled or its timeout is up, for other processes
  // to free a GPU.
  void plan(const std::function<bool()>& is_cancelled = [] { return false; });
  [[nodiscard]] bool plan_covers(const Params& params) const { return demand_.covers(params); }
  // Collective in the group, for trials that come one by one. Plans anew unless `next` fits the plan. The new
  // one is also for those `waiting` and for all that came before, if they fit too.
  void plan_for(const Params& next, std::span<const Params> waiting,
                const std::function<bool()>& is_cancelled);

  // Warns, once, if the weights are too small for these parameters. Planning does so for all but a sweep.
  void advise_on_weights(const Params& params);

  [[nodiscard]] bool has_plan() const { return trainer_.has_value(); }
  [[nodiscard]] int plans_made() const { return plans_made_; }
  [[nodiscard]] Trainer& trainer() { return trainer_.value(); }
  [[nodiscard]] bool has_room(const TrialRequest& request) const;

  // On the folds or else on all rows, and from the initial model.
  [[nodiscard]] TrialRequest request_for(Params params) const;

  // In all ranks' tables, of weight zero too.
  [[nodiscard]] std::int64_t given_rows(bool of_validation) const {
    return given_rows_.at(of_validation ? 1 : 0);
  }

  // The rest is collective in the group.
  [[nodiscard]] bool any_rank(bool condition) const;
  // By label, all that results depend on besides the parameters. It reads a streamed table again.
  [[nodiscard]] std::vector<Identity> identities() const;
  // [row][output], for this rank's rows: by the fold models the training rows', or else by the one the
  // validation rows'.
  [[nodiscard]] std::vector<double> predict_held_out(std::span<const Model> models) const;

 private:
  [[nodiscard]] Hardware describe_hardware() const;
  bool choose_layouts();
  void load_next_size();
  [[nodiscard]] std::vector<Fold> given_folds() const;
  void check_rows() const;
  void advise_on_rows() const;
  void advise_on_plan() const;
  void advise_on_lookahead() const;
  void make_trainer(const Demand& demand, const std::function<bool()>& is_cancelled, bool waits);
  bool wait_for_memory(std::size_t needed_bytes, const Stopwatch& waited,
                       const std::function<bool()>& is_cancelled) const;

  WorkerContext& worker_;
  const RunSpec& spec_;
  Log& log_;
  std::shared_ptr<const Model> initial_model_;
  std::unique_ptr<DataSource> source_;
  Workload workload_;           // only if there are several ranks
  std::deque<Layout> layouts_;  // those left to try
  Layout layout_;

  // Each member relies on those before it.
  std::shared_ptr<DeviceGroup> devices_;
  std::unique_ptr<Group> cohort_;  // null if it is one group
  Shard shard_;
  std::deque<Dataset> data_;              // by label
  std::vector<std::vector<Fold>> folds_;  // likewise
  std::array<std::int64_t, 2> given_rows_{};
  std::size_t label_ = 0;
  Demand demand_;
  int plans_made_ = 0;
  bool warned_of_weights_ = false;
  std::optional<Trainer> trainer_;
};

// For the label in use. The observer must outlive it.
CheckpointSpec checkpoint_spec(const Runner& runner, Observer& observer, Identity identity);

// What to tell the user if early stopping was on, and never came.
std::optional<std::string> round_limit_warning(const Params& params, int best_round);

}  // namespace shardboost
