#include "run/pool/pool.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <new>
#include <stdexcept>
#include <utility>

#include "core/params/convert.hpp"
#include "run/commands.hpp"
#include "run/destinations.hpp"
#include "run/pool/process.hpp"

namespace shardboost {
namespace {

// Rows that are on a GPU are trained on there.
DeviceChoice device_for(const DeviceChoice& asked, const Arrays& arrays) {
  const int gpu = std::max(arrays.training.features.gpu(), arrays.validation.features.gpu());
  if (gpu < 0) return asked;
  const int other = std::min(arrays.training.features.gpu(), arrays.validation.features.gpu());
  if (asked.kind == DeviceKind::cpu || (other >= 0 && other != gpu) ||
      (!asked.ordinals.empty() && std::ranges::count(asked.ordinals, gpu) == 0)) {
    throw InputError(fmt::format(
        "rows are on cuda:{}, and training is asked of another device; move all rows there or to the host",
        gpu));
  }
  return {DeviceKind::cuda, {gpu}};
}

// A library's workers outlast its calls, so starting them is not counted.
int gpus_worth_using(const RunSpec& spec, const Arrays& arrays, const DeviceChoice& choice, int gpus) {
  std::size_t bytes = std::ranges::min(survey_chosen(choice).usable, {}, &Gpu::total_bytes).total_bytes;
  if (spec.budget_bytes != 0) bytes = std::min(bytes, spec.budget_bytes);
  return devices_worth_using(workload_of(spec, arrays.shape()),
                             {.devices = gpus, .devices_on_host = gpus, .gpus = true, .device_bytes = bytes});
}

ThreadsSpec threads_for(const RunSpec& spec, const Arrays& arrays, Log& log) {
  ThreadsSpec threads{.devices = spec.devices, .processes = launched_processes()};
  const DeviceChoice& choice = threads.devices.choice = device_for(spec.devices.choice, arrays);
  int devices = devices_for(choice);
  if (threads.processes != nullptr) return threads;
  if (spec.shards != 0 && spec.shards <= devices) devices -= devices % spec.shards;
  threads.workers = spec.count_workers(devices);
  if (devices == 1 || !spec.may_pass_over_gpus()) return threads;
  threads.workers = gpus_worth_using(spec, arrays, choice, devices);
  if (threads.workers < devices) log.note(fewer_devices_note(threads.workers, devices));
  return threads;
}

// Collective.
void check_same_trials(World& processes, std::span<const PoolTrial> trials) {
  std::string text;
  for (const PoolTrial& trial : trials) {
    for (const Setting& setting : settings_of(trial.request.params))
      text += fmt::format("{}={} ", setting.name, to_text(setting.value));
    text += fmt::format("{} {} {} {}\n", static_cast<int>(trial.request.rows), trial.request.keep_curve,
                        static_cast<bool>(trial.callbacks.after_round), trial.callbacks.wants_margins);
  }
  const std::vector<std::string> all = gather_text(processes, text);
  const auto odd = std::ranges::find_if(all, [&](const std::string& each) { return each != all.front(); });
  if (odd == all.end()) return;
  throw InputError(
      fmt::format("rank {} has other parameters than rank 0; under mpirun every rank passes the same",
                  odd - all.begin()));
}

struct CountedCall {
  explicit CountedCall(std::atomic<int>& calls) : count(calls), is_first(calls++ == 0) {}
  CountedCall(const CountedCall&) = delete;
  CountedCall& operator=(const CountedCall&) = delete;
  ~CountedCall() { --count; }

  std::atomic<int>& count;
  bool is_first;
};

// Passes a sweep or a select on to the thread that waits for it.
class CallerObserver final : public Observer {
 public:
  CallerObserver(Runner& runner, const Arrays& arrays, Caller& caller, const Callbacks& callbacks,
                 const std::function<bool(const TrialRecord&)>& after_trial, const Stopwatch& clock)
      : runner_(runner),
        arrays_(arrays),
        caller_(caller),
        callbacks_(callbacks),
        after_trial_(after_trial),
        clock_(clock) {}

  int stop_status() override { return caller_.has_failed() ? 1 : 0; }

  bool has_had_enough() override {
    const std::optional<double>& limit = runner_.spec().seconds_until_stop;
    return was_told_to_end_ || (limit && clock_.seconds() >= *limit);
  }

  void prepare(Trial& trial) override { connect(trial, callbacks_, runner_, arrays_, caller_); }

  void on_progress(double share_done, const std::function<std::string()>& status) override {
    if (!answers_for_all(runner_.world())) return;
    caller_.share_done = share_done;
    caller_.set_status(status);
  }

  void on_trial(const TrialRecord& trial, std::string_view description) override {
    runner_.log().note(description);
    if (after_trial_) caller_.call([&] { was_told_to_end_ = after_trial_(trial) || was_told_to_end_; });
  }

 private:
  Runner& runner_;
  const Arrays& arrays_;
  Caller& caller_;
  const Callbacks& callbacks_;
  const std::function<bool(const TrialRecord&)>& after_trial_;
  const Stopwatch& clock_;
  std::atomic<bool> was_told_to_end_ = false;
};

}  // namespace

RunSpec make_library_spec(std::string_view command, Options options, const LibraryCall& call) {
  LoneCommunicator alone;
  Communicator* processes = launched_processes();
  follow_earlier_run(processes != nullptr ? *processes : alone, command, options);
  return make_run_spec(command, std::move(options), call);
}

Pool::Pool(RunSpec spec, Arrays arrays)
    : spec_(std::move(spec)), arrays_(std::move(arrays)), process_(getpid()) {
  arrays_.training.check_lengths();
  arrays_.validation.check_lengths();
  if (std::ranges::any_of(arrays_.folds,
                          [&](const Fold& fold) { return fold.size() != arrays_.training.size(); }))
    throw InputError("a fold needs a role for each training row");
  // Every process has a caller who wants every outcome, so only a sweep can spread its trials over them.
  if (launched_processes() != nullptr && (!spec_.space || arrays_.local_rows)) spec_.spreads = Spread::rows;
  workers();
}

Pool::~Pool() {
  if (getpid() != process_) {
    new (std::nothrow)
        std::shared_ptr(std::move(workers_));  // the threads are the parent's, so they can never be ended
  } else if (workers_ && workers_->is_calling_back()) {
    workers_->post([pool = this](Worker& worker) { worker.runners.erase(pool); });
  } else if (workers_) {
    try {
      workers_->run([&](Worker& worker, Caller&) { worker.runners.erase(this); });
    } catch (const std::exception&) {
      return;  // broken threads hold nothing
    }
  }
}

std::shared_ptr<WorkerThreads> Pool::workers() {
  if (getpid() != process_) {
    throw std::runtime_error(
        "this pool was opened before a fork, and only the parent can use it; open one in the child, or start "
        "processes by spawn or forkserver");
  }
  const std::lock_guard lock(mutex_);
  if (workers_ && workers_->is_calling_back())
    throw InputError("a callback cannot use the pool that is waiting for it; use it afterwards");
  if (workers_ && !workers_->is_broken()) return workers_;
  const std::shared_ptr<WorkerThreads> leased = lease_workers(threads_for(spec_, arrays_, log_));
  if (leased->is_calling_back()) throw InputError("under mpirun a callback cannot train; do it afterwards");
  leased->run([&](Worker& worker, Caller&) {
    Log& log = answers_for_all(worker.context.world()) ? log_ : unheard_;
    worker.runners.erase(this);
    const Runner& runner =
        worker.runners.try_emplace(this, worker.context, spec_, make_array_source(arrays_, spec_), log)
            .first->second;
    if (runner.world().rank() == 0)
      groups_ = runner.cohort().size() == runner.world().size() ? runner.group_count() : 1;
  });
  queue_ = std::make_shared<TrialQueue>();
  return workers_ = leased;
}

void Pool::on_runners(const std::function<void(Runner&, Caller&)>& work, Poll poll) {
  workers()->run([&](Worker& worker, Caller& caller) { work(worker.runners.at(this), caller); },
                 std::move(poll));
}

std::vector<Outcome> Pool::evaluate(std::span<const PoolTrial> trials, Poll poll) {
  const std::shared_ptr<WorkerThreads> threads = workers();
  std::vector<Outcome> outcomes(trials.size());
  const auto caller = std::make_shared<Caller>(trials.size(), std::move(poll));
  const auto post = [&](const std::shared_ptr<TrialQueue>& queue) {
    queue->add(trials, outcomes, caller);
    threads->post([this, queue](Worker& worker) { queue->drain(worker.runners.at(this), arrays_); });
  };
  const CountedCall call(calls_);
  const auto has_folds = [](const PoolTrial& trial) { return trial.request.rows == TrialRows::folds; };
  if (World* processes = threads->spec().processes) {
    // Ranks must see the same trials waiting, so each call has a queue of its own.
    threads->run([&](Worker&, Caller&) { check_same_trials(*processes, trials); });
    post(std::make_shared<TrialQueue>());
  } else {
    const std::lock_guard lock(mutex_);
    // Too few trials to go round, with no others to come from other threads, divide their folds.
    const bool spreads =
        call.is_first && std::ssize(trials) < groups_ && std::ranges::any_of(trials, has_folds);
    // If the threads are no longer the pool's they are broken, which waiting reports.
    if (threads == workers_) post(spreads ? std::make_shared<TrialQueue>(Spread::folds) : queue_);
  }
  threads->wait_for(*caller);
  return outcomes;
}

std::vector<double> Pool::conclude_cv(std::span<const Model> models) {
  std::vector<double> all;
  on_runners([&](Runner& runner, Caller&) {
    if (!runner.is_in_first_group()) return;
    const std::vector<double> own = runner.predict_held_out(models);
    if (!spec_.out.empty()) save_cv(runner, models, own);
    std::vector<double> gathered = concatenate_over_ranks<double>(runner.group(), own);
    if (answers_for_all(runner.world())) all = std::move(gathered);
  });
  return all;
}

void Pool::run_command(const std::function<void(Runner&, Observer&)>& command, const Callbacks& callbacks,
                       const std::function<bool(const TrialRecord&)>& after_trial, Poll poll) {
  const auto work = [&](Runner& runner, Caller& caller) {
    CallerObserver observer(runner, arrays_, caller, callbacks, after_trial, clock_);
    check_same_trials(runner.world(), std::vector<PoolTrial>{{{.params = spec_.params}, callbacks}});
    runner.plan([&] { return caller.has_failed(); });
    command(runner, observer);
    if (reduce_over_ranks(runner.world(), observer.stop_status(), Reduction::max) != 0)
      caller.fail_with_others();
  };
  on_runners(work, std::move(poll));
}

SweepResult Pool::sweep(const Callbacks& callbacks,
                        const std::function<bool(const TrialRecord&)>& after_trial, Poll poll) {
  SweepResult result;
  const auto command = [&](Runner& runner, Observer& observer) {
    std::vector<SweepResult> own = run_sweep(runner, observer);
    if (answers_for_all(runner.world())) result = std::move(own.front());
  };
  run_command(command, callbacks, after_trial, std::move(poll));
  return result;
}

SelectResult Pool::select(const Callbacks& callbacks, Poll poll) {
  SelectResult result;
  const auto command = [&](Runner& runner, Observer& observer) {
    SelectResult own = run_select(runner, observer);
    if (answers_for_all(runner.world())) result = std::move(own);
  };
  run_command(command, callbacks, {}, std::move(poll));
  return result;
}

PoolStatus Pool::status() {
  PoolStatus status;
  on_runners([&](Runner& runner, Caller&) {
    if (!answers_for_all(runner.world())) return;
    const std::optional<Gpu>& gpu = runner.worker().gpu();
    status = {gpu ? fmt::format("cuda:{}", gpu->ordinal) : "cpu", runner.world().size(),
              runner.group().size(), runner.plans_made(),
              runner.has_plan() ? runner.trainer().memory() : MemoryUse()};
  });
  return status;
}

std::vector<Fold> Pool::folds() {
  std::vector<Fold> folds;
  on_runners([&](Runner& runner, Caller&) {
    std::vector<Fold> gathered;
    for (const Fold& fold : runner.folds())
      append_gathered<Role>(gathered.emplace_back(), arrays_, runner.group(), runner.rows().training, fold,
                            Role::unused);
    if (answers_for_all(runner.world())) folds = std::move(gathered);
  });
  return folds;
}

}  // namespace shardboost
