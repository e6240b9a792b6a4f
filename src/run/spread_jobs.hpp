#pragma once

#include "run/runner.hpp"

namespace shardboost {

// While it lasts, the groups of a runner's cohort run the same trials and divide their jobs, so every call to
// the trainer is collective in the cohort. Making it is too, and the trainer must be idle.
class SpreadJobs {
 public:
  explicit SpreadJobs(Runner& runner);
  SpreadJobs(const SpreadJobs&) = delete;
  SpreadJobs& operator=(const SpreadJobs&) = delete;
  ~SpreadJobs() { trainer_.set_cohort(std::nullopt); }

 private:
  Trainer& trainer_;
};

}  // namespace shardboost
