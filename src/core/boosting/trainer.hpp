#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/backend.hpp"
#include "core/boosting/running_trial.hpp"
#include "core/boosting/snapshot.hpp"
#include "core/boosting/trial.hpp"
#include "core/data/device_table.hpp"
#include "core/data/recoded_data.hpp"
#include "core/memory/plan.hpp"
#include "core/tree/grower.hpp"

namespace shardboost {

struct MemoryUse {
  std::size_t planned_bytes = 0;
  std::size_t peak_bytes = 0;
  std::int64_t allocations_after_start = 0;
};

// Runs trials on one binned table, several at once, out of one arena. Every call that is not const is
// collective, and all ranks get the same results.
class Trainer {
 public:
  // Finds the cuts and makes the plan. Device memory is taken when the first trial starts.
  Trainer(Backend& backend, const Dataset& data, std::vector<Fold> folds, const Demand& demand,
          std::size_t budget_bytes = 0);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  ~Trainer() = default;

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const std::vector<Fold>& folds() const { return folds_; }
  [[nodiscard]] MemoryUse memory() const;
  // The part of the arena that no trial in flight relies on.
  [[nodiscard]] std::span<std::byte> unused_memory() const { return arena_.unused(); }

  [[nodiscard]] bool idle() const { return trials_.empty(); }
  // Always true when idle. Trials in flight share one max_bin.
  [[nodiscard]] bool has_room(const TrialRequest& request) const;
  [[nodiscard]] std::vector<const TrialResult*> running() const;

  // Takes the planned memory and bins the table, unless that has been done. If it throws, it may be tried
  // again.
  void take_memory();
  void set_hooks(TrialHooks hooks) { hooks_ = std::move(hooks); }

  // For an idle trainer. With a cohort, its ranks take the place of the data's in all that is collective.
  void set_cohort(std::optional<Cohort> cohort) { cohort_ = std::move(cohort); }
  [[nodiscard]] Communicator& ranks() const { return cohort_ ? cohort_->ranks() : data_->ranks(); }
  // Of an idle trainer.
  [[nodiscard]] int trials_at_once() const;

  // Turns an idle trainer to another label, and its folds, of the same features and weights. Target means
  // follow the label, so a table with any is planned and binned again.
  void use_labels(const Dataset& data, std::vector<Fold> folds);

  // Throws InputError, and starts nothing, if the trial does not suit the data or the plan.
  void start(TrialRequest request);
  // Adds a round to every trial in flight, and returns those that have finished.
  std::vector<TrialResult> advance();
  // It is not collective. Margins are [output][row], for this rank's training rows and then its validation
  // rows; those of rows that the job does not train on are kept up only if it scores them. Another group's
  // job has none.
  std::vector<double> margins(std::int64_t id, std::size_t job);
  TrialSnapshot snapshot(std::int64_t id);
  // Ends a trial as it stands.
  TrialResult stop(std::int64_t id);
  // Runs these to their ends on an idle trainer. Their ids must differ. Results are in the same order.
  std::vector<TrialResult> run(std::vector<TrialRequest> requests);

 private:
  using TrialList = std::list<RunningTrial>;

  void plan_table();
  [[nodiscard]] const Dataset& table_data() const { return means_ ? means_->table() : recoded_data(); }
  TrialList::iterator find_trial(std::int64_t id);
  void open_workspace(int max_bin);
  Baseline baseline(const Fold* fold, const Params& params);
  Job start_job(const RunningTrial& trial, JobMemory memory);
  [[nodiscard]] const Dataset& recoded_data() const { return recoded_ ? recoded_->data() : *data_; }
  void grow_round();
  void begin_round(RunningTrial& trial);
  void grow_parallel_trees(std::span<RunningTrial* const> trials, int parallel_tree);
  void score_trials(std::span<RunningTrial* const> trials, bool at_end);
  TrialResult retire(TrialList::iterator trial);

  Backend* backend_;
  const Dataset* data_;
  std::vector<Fold> folds_;
  Demand demand_;
  std::optional<RecodedData> recoded_;
  std::size_t budget_bytes_;
  std::unique_ptr<TargetMeans> means_;  // null if the binned table has none
  std::shared_ptr<const Cuts> cuts_;
  std::optional<ColumnStorage> storage_;
  std::vector<std::uint32_t> had_missing_;  // features
  Plan plan_;
  TrialHooks hooks_;
  std::optional<Cohort> cohort_;
  std::map<std::tuple<const Fold*, Objective, double>, Baseline> baselines_;
  std::map<std::pair<const Fold*, HeldOutNeeds>, HeldOut> held_out_;

  DeviceMemory block_{nullptr, nullptr};
  std::shared_ptr<std::byte> pages_;
  Arena arena_;
  std::int64_t allocations_at_start_ = 0;
  std::optional<DeviceTable> table_;
  std::size_t table_bytes_ = 0;
  Workspace workspace_;
  std::vector<JobMemory> free_jobs_;
  TrialList trials_;
  std::optional<Grower> grower_;  // last, since it writes to the trials
};

}  // namespace shardboost
