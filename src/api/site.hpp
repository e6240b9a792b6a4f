#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "api/pool_spec.hpp"
#include "api/team.hpp"
#include "core/boosting/trainer.hpp"

namespace shardboost::api {

// One worker's part of a pool: its rows, their folds, and the trainer of the latest plan. Calls that are
// not const are collective in its group.
class Site {
 public:
  Site(Seat& seat, const PoolSpec& spec);

  [[nodiscard]] Seat& seat() const { return *seat_; }
  [[nodiscard]] Communicator& group() const { return *seat_->group; }
  [[nodiscard]] std::size_t fold_count() const { return folds_.size(); }
  [[nodiscard]] int plans_made() const { return plans_made_; }

  // Null until there is a plan.
  [[nodiscard]] Trainer* trainer() { return trainer_ ? &*trainer_ : nullptr; }
  [[nodiscard]] bool idle() const { return !trainer_ || trainer_->idle(); }
  [[nodiscard]] bool has_room(const TrialRequest& request) const;

  // Each takes the arena anew, if need be, and throws InputError if the budget is too small.
  // If it `waits`, it gives other processes until the timeout to free what it needs of a GPU.
  void plan(const Demand& demand, const Caller& caller, bool waits = true);
  // For `next` and, if they fit too, for those `waiting` and for all that came before.
  void plan_for(const Params& next, std::span<const Params> waiting, const Caller& caller);
  void drop_plan() { trainer_.reset(); }

  bool any_rank(bool condition);

  // These turn the engine's values for this rank's rows into the caller's for all that it gave, and back.
  // Values are [output][row], with the training rows first.
  std::vector<double> gather_margins(std::span<const double> own, bool with_validation);
  void take_own(std::span<const double> all, std::span<double> own) const;
  std::vector<Fold> gather_folds();

 private:
  template <class T>
  void append_gathered(std::vector<T>& all, const Rows& rows, std::span<const T> own, T filler);
  std::vector<Fold> own_folds();
  bool wait_for_memory(std::size_t needed_bytes, double waited_seconds, const Caller& caller);

  Seat* seat_;
  const PoolSpec* spec_;
  RowRun training_range_;
  Rows training_;
  Rows validation_;
  Dataset data_;
  std::vector<Fold> folds_;
  Demand demand_;
  int plans_made_ = 0;
  std::optional<Trainer> trainer_;
};

}  // namespace shardboost::api
