#include "run/pool/trial_queue.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "run/spread_jobs.hpp"

namespace shardboost {

// One worker's side of the queue. A plan can change only while the trainer is idle, so the scheduler runs
// from each trial that an idle group takes until the group is idle again.
class TrialQueue::Source final : public TrialSource {
 public:
  Source(TrialQueue& queue, Runner& runner, const Arrays& arrays)
      : queue_(queue),
        runner_(runner),
        ranks_(queue.spreads_folds_ ? runner.cohort() : runner.group()),
        arrays_(arrays) {}

  void drain() {
    while (const Order* order = open_next()) {
      try {
        refuse_together(ranks_, [&] {
          runner_.plan_for(order->trial->request.params, order->waiting,
                           [&] { return order->caller->has_failed(); });
        });
      } catch (const InputError& refusal) {
        finish(Outcome::refused(order->id, refusal));
        continue;
      }
      planned_for_ = order;
      std::optional<SpreadJobs> spread;
      if (queue_.spreads_folds_) {
        // Each group has a plan of its own, and the first rank knows only whether a trial fits its group's.
        const auto is_covered = [&](const Params& params) { return runner_.plan_covers(params); };
        runs_one_trial_ = any_rank(!std::ranges::all_of(order->waiting, is_covered));
        spread.emplace(runner_);
      }
      run_trials(runner_.trainer(), *this);
    }
  }

  std::optional<Trial> next() override {
    const Order* order = open_.empty() || runs_one_trial_ || planned_for_ != nullptr
                             ? std::exchange(planned_for_, nullptr)
                             : open_next();
    if (order == nullptr) return std::nullopt;
    Trial trial{.request = order->trial->request, .keeps_history = order->trial->request.keep_curve};
    trial.request.id = order->id;
    connect(trial, order->trial->callbacks, runner_, arrays_, *order->caller);
    return trial;
  }

  bool cancels(const TrialResult& running) override {
    Order& order = *open_.at(running.id);
    count_rounds(order, running.rounds_run);
    return any_rank(order.caller->has_failed());
  }

  void finish(Outcome outcome) override {
    const std::shared_ptr<Order> order = std::move(open_.extract(outcome.result.id).mapped());
    (void)any_rank(false);  // no rank may still read the trial once its caller has it back
    if (!answers_for(ranks_, runner_)) return;
    if (outcome.end == TrialEnd::abandoned) order->caller->fail_with_others();
    count_rounds(*order, order->trial->request.params.rounds);
    *order->outcome = std::move(outcome);
    order->caller->finish_part();
  }

  bool is_done() override { return open_.empty(); }

 private:
  [[nodiscard]] bool any_rank(bool condition) const {
    return reduce_over_ranks(ranks_, condition ? 1 : 0, Reduction::max) != 0;
  }

  // The next order whose caller still wants it. Processes have equal queues of their own, and threads have
  // one between them.
  const Order* open_next() {
    while (true) {
      std::shared_ptr<Order> order =
          answers_for(ranks_, runner_) ? queue_.take(runner_, open_.size()) : nullptr;
      if (runner_.world().is_one_process() && ranks_.size() > 1)
        order = share_from_first_thread(ranks_, order);
      if (!order) return nullptr;
      open_[order->id] = order;
      if (!any_rank(order->caller->has_failed())) return order.get();
      Outcome unstarted{.end = TrialEnd::abandoned};
      unstarted.result.id = order->id;
      finish(std::move(unstarted));
    }
  }

  void count_rounds(Order& order, int rounds) const {
    if (answers_for(ranks_, runner_))
      order.caller->share_done +=
          order.share_per_round * (rounds - std::exchange(order.rounds_counted, rounds));
  }

  TrialQueue& queue_;
  Runner& runner_;
  Communicator& ranks_;  // that run the same trials
  const Arrays& arrays_;
  std::map<std::int64_t, std::shared_ptr<Order>> open_;
  const Order* planned_for_ = nullptr;  // and not yet started
  bool runs_one_trial_ = false;
};

void TrialQueue::add(std::span<const PoolTrial> trials, std::span<Outcome> outcomes,
                     const std::shared_ptr<Caller>& caller) {
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const double share = 1.0 / static_cast<double>(trials.size()) / trials[i].request.params.rounds;
    orders_.push_back(std::make_shared<Order>(Order{added_++, &trials[i], &outcomes[i], caller, share}));
  }
}

std::shared_ptr<TrialQueue::Order> TrialQueue::take(const Runner& runner, std::size_t running) {
  const std::size_t groups = runner.world().is_one_process() && !spreads_folds_ ? runner.group_count() : 1;
  const std::lock_guard lock(mutex_);
  // A group leaves enough for the others to be as busy as it is.
  if (orders_.size() <= running * (groups - 1) || !runner.has_room(orders_.front()->trial->request))
    return nullptr;
  std::shared_ptr<Order> order = std::move(orders_.front());
  orders_.pop_front();
  for (std::size_t i = 0; running == 0 && i < orders_.size(); ++i)
    order->waiting.push_back(orders_[i]->trial->request.params);
  return order;
}

void TrialQueue::drain(Runner& runner, const Arrays& arrays) { Source(*this, runner, arrays).drain(); }

}  // namespace shardboost
