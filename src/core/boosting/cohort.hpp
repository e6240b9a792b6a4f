#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/boosting/snapshot.hpp"
#include "core/communicator.hpp"

namespace shardboost {

// Where one trial's jobs run.
struct JobShare {
  std::vector<int> groups;       // by job
  std::vector<std::size_t> own;  // the jobs of this rank's group, ascending

  static JobShare whole(std::size_t jobs);
};

// Groups, each with the whole table, that run the same trials in step and divide their jobs. Only scores
// and finished models pass between them. Every call that is not const or about room is collective.
class Cohort {
 public:
  // Collective. Gives every rank the models that each passes, in rank order.
  using GatherModels = std::function<std::vector<Model>(std::span<const Model> own)>;

  // `ranks` are whole groups end to end, and this rank's group has room for so many `jobs` at once.
  Cohort(Communicator& ranks, int group_size, std::size_t jobs, GatherModels gather_models);

  [[nodiscard]] Communicator& ranks() const { return *ranks_; }

  [[nodiscard]] std::size_t free_room() const;
  // Gives each job to the group that has the fewest.
  [[nodiscard]] JobShare deal(std::size_t jobs) const;
  void take_room(const JobShare& share);
  void return_room(const JobShare& share);

  // `own` has a value for each own job of each share in turn, and the result one for each of their jobs.
  std::vector<double> merge_values(std::span<const JobShare* const> shares, std::span<const double> own);
  // Each of them becomes the first that any group has.
  void merge_failures(std::span<std::string* const> failures);
  // From one for each own job to one for each job, unless no group has any.
  void merge_models(const JobShare& share, std::vector<Model>& models);
  // Likewise. The margins of other groups' jobs are empty.
  void merge_snapshot(const JobShare& share, TrialSnapshot& snapshot);

 private:
  [[nodiscard]] bool leads_group() const { return ranks_->rank() % group_size_ == 0; }

  Communicator* ranks_;
  int group_size_;
  std::vector<std::size_t> room_;  // by group
  std::vector<std::size_t> jobs_;  // likewise, in flight
  GatherModels gather_models_;
};

}  // namespace shardboost
