#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "run/commands.hpp"
#include "run/pool/trial_queue.hpp"
#include "run/pool/worker_threads.hpp"

namespace shardboost {

// As make_run_spec(), following any earlier run in the folder. With one, it is collective under mpirun.
RunSpec make_library_spec(std::string_view command, Options options, const LibraryCall& call);

struct PoolStatus {
  std::string device{};
  int ranks = 1;
  int shards = 1;
  int plans_made = 0;  // each bins the table again
  MemoryUse memory{};
};

// A run behind a library: a runner on each of a set of worker threads, kept from call to call. Any thread may
// call it. Under mpirun every call is collective.
//
// An exception from a callback or the poll ends that call's trials and is rethrown, and the pool can be used
// again.
class Pool {
 public:
  // Throws InputError for bad rows or folds. Memory is taken when the first trial starts.
  Pool(RunSpec spec, Arrays arrays);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  // No call may be under way.
  ~Pool();

  // Trials from several threads run side by side.
  std::vector<Outcome> evaluate(std::span<const PoolTrial> trials, Poll poll = {});
  // The held-out predictions of one trial's models, as [row][output]. Both go to the spec's folder, if it has
  // one.
  std::vector<double> conclude_cv(std::span<const Model> models);

  // Each runs the spec's command, and ends at its time limit. Callbacks cannot stop a trial.
  // `after_trial` runs on rank 0, and ends the search by returning true.
  SweepResult sweep(const Callbacks& callbacks, const std::function<bool(const TrialRecord&)>& after_trial,
                    Poll poll = {});
  SelectResult select(const Callbacks& callbacks, Poll poll = {});

  [[nodiscard]] const RunSpec& spec() const { return spec_; }
  [[nodiscard]] std::size_t fold_count() const {
    return spec_.folds.empty() ? arrays_.folds.size() : spec_.folds.front().count;
  }
  // What the run has had to say.
  [[nodiscard]] StoredLog& log() { return log_; }
  PoolStatus status();
  // A role for each training row given. Those of weight zero are unused.
  std::vector<Fold> folds();

 private:
  // Opens the devices again if a failure has closed them.
  std::shared_ptr<WorkerThreads> workers();
  void on_runners(const std::function<void(Runner&, Caller&)>& work, Poll poll = {});
  void run_command(const std::function<void(Runner&, Observer&)>& command, const Callbacks& callbacks,
                   const std::function<bool(const TrialRecord&)>& after_trial, Poll poll);

  RunSpec spec_;
  Arrays arrays_;
  Stopwatch clock_;
  StoredLog log_;
  Log unheard_;  // of the workers for whom another answers
  pid_t process_;
  std::mutex mutex_;
  std::shared_ptr<WorkerThreads> workers_;
  std::shared_ptr<TrialQueue> queue_;
  int groups_ = 1;              // that can divide a trial's folds
  std::atomic<int> calls_ = 0;  // to evaluate(), under way
};

}  // namespace shardboost
