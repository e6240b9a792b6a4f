#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "api/pool_spec.hpp"
#include "api/team.hpp"
#include "api/trial_queue.hpp"
#include "core/boosting/trainer.hpp"
#include "search/elimination.hpp"
#include "search/strategy.hpp"

namespace shardboost::api {

struct PoolStatus {
  std::string device{};
  int ranks = 1;
  int shards = 1;
  int plans_made = 0;  // each bins the table again
  MemoryUse memory{};
  std::vector<std::string> notes{};  // such as why a GPU was passed over
};

// Keeps a binned table and its arenas on open devices, and runs trials on them. Any thread may call it. Under
// mpirun every call is collective.
class Pool {
 public:
  // Throws InputError for bad rows or folds. Memory is taken when the first trial starts.
  explicit Pool(PoolSpec spec);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  // No call may be under way.
  ~Pool();

  // Trials from several threads run side by side. An exception from a callback or the heartbeat ends this
  // call's trials and is rethrown; the pool can be used again.
  std::vector<Outcome> evaluate(std::span<const Trial> trials, Heartbeat heartbeat = {});

  // `after_trial` runs on rank 0, and ends the search by returning true. Callbacks cannot stop a trial.
  History sweep(const Strategy& strategy, const Callbacks& callbacks,
                const std::function<bool(const TrialRecord&)>& after_trial, Heartbeat heartbeat = {});
  Elimination select(const Params& params, const std::vector<std::size_t>& sizes, const Callbacks& callbacks,
                     Heartbeat heartbeat = {});

  [[nodiscard]] const PoolSpec& spec() const { return spec_; }
  PoolStatus status();
  // A role for each training row given. Those of weight zero are unused.
  std::vector<Fold> folds();

 private:
  // Opens the devices again if a failure has closed them.
  std::shared_ptr<Team> team();
  void on_sites(const std::function<void(Site&, Caller&)>& work, Heartbeat heartbeat = {});

  PoolSpec spec_;
  pid_t process_;
  std::mutex mutex_;
  std::shared_ptr<Team> team_;
  std::shared_ptr<TrialQueue> queue_;
};

// Collective. Throws InputError unless all processes pass the same text.
void check_processes_agree(World& processes, const std::string& text, const std::string& what);

}  // namespace shardboost::api
