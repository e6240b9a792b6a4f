#include "api/trial_queue.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>

#include "api/site.hpp"
#include "shardboost/error.hpp"

namespace shardboost::api {

class TrialQueue::Runner {
 public:
  Runner(TrialQueue& queue, Site& site) : queue_(queue), site_(site), answers_(site.seat().answers()) {}

  void run() {
    for (start_what_fits(); !open_.empty(); start_what_fits()) {
      for (TrialResult& result : site_.trainer()->advance()) finish(std::move(result), false);
      std::vector<std::int64_t> unwanted;
      for (const auto& [id, trial] : open_) {
        if (is_cancelled(*trial.order) || trial.watch->was_told_to_stop()) unwanted.push_back(id);
      }
      for (const std::int64_t id : unwanted) finish(site_.trainer()->stop(id), true);
    }
  }

 private:
  struct OpenTrial {
    std::shared_ptr<Order> order;
    std::optional<Watch> watch;
  };

  bool is_cancelled(const Order& order) {
    if (!site_.any_rank(order.caller->has_failed())) return false;
    order.caller->fail(std::make_exception_ptr(std::runtime_error("another rank failed or was interrupted")));
    return true;
  }

  // Processes have equal queues of their own, and threads have one between them.
  std::shared_ptr<Order> next_order() {
    std::shared_ptr<Order> order = answers_ ? queue_.take(site_, open_.size()) : nullptr;
    const bool is_shared = site_.seat().world.is_one_process() && site_.group().size() > 1;
    return is_shared ? share_from_first_thread(site_.group(), order) : order;
  }

  void start_what_fits() {
    while (const std::shared_ptr<Order> order = next_order()) {
      OpenTrial& trial = open_[order->id];
      trial.order = order;
      TrialResult unstarted;
      unstarted.id = order->id;
      try {
        if (!is_cancelled(*order)) {
          start(trial);
          continue;
        }
      } catch (const InputError& refusal) {
        unstarted.failure = refusal.what();
      }
      finish(std::move(unstarted), false);
    }
  }

  void start(OpenTrial& trial) {
    const Order& order = *trial.order;
    TrialRequest request = order.trial->request;
    request.id = order.id;
    if (site_.idle()) {
      site_.plan_for(request.params, order.waiting, *order.caller);
      site_.trainer()->set_hooks(
          {.on_start = {}, .after_round = std::bind_front(&Runner::after_round, this)});
    }
    trial.watch.emplace(site_, order.trial->callbacks, *order.caller, request);
    site_.trainer()->start(std::move(request));
  }

  void after_round(const TrialResult& running, std::vector<MetricScore>& scores) {
    OpenTrial& trial = open_.at(running.id);
    const Order& order = *trial.order;
    if (answers_) {
      order.caller->share_done += order.share_per_round;
      if (order.trial->request.keep_curve && !scores.empty()) order.outcome->history.push_back(scores);
    }
    trial.watch->after_round(running, scores);
  }

  void finish(TrialResult result, bool stopped) {
    const std::shared_ptr<Order> order = std::move(open_.at(result.id).order);
    open_.erase(result.id);
    site_.any_rank(false);  // no rank may still read the trial once its caller has it back
    if (!answers_) return;
    order->caller->share_done +=
        order->share_per_round * (order->trial->request.params.rounds - result.rounds_run);
    order->outcome->result = std::move(result);
    order->outcome->stopped = stopped;
    order->caller->finish_part();
  }

  TrialQueue& queue_;
  Site& site_;
  bool answers_;
  std::map<std::int64_t, OpenTrial> open_;
};

void TrialQueue::add(std::span<const Trial> trials, std::span<Outcome> outcomes,
                     const std::shared_ptr<Caller>& caller) {
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const double share = 1.0 / static_cast<double>(trials.size()) / trials[i].request.params.rounds;
    orders_.push_back(std::make_shared<Order>(Order{added_++, &trials[i], &outcomes[i], caller, share}));
  }
}

std::shared_ptr<TrialQueue::Order> TrialQueue::take(const Site& site, std::size_t running) {
  const World& world = site.seat().world;
  const std::size_t groups = world.is_one_process() ? world.size() / site.group().size() : 1;
  const std::lock_guard lock(mutex_);
  // A group leaves enough for the others to be as busy as it is.
  if (orders_.size() <= running * (groups - 1) || !site.has_room(orders_.front()->trial->request))
    return nullptr;
  std::shared_ptr<Order> order = std::move(orders_.front());
  orders_.pop_front();
  for (std::size_t i = 0; running == 0 && i < orders_.size(); ++i)
    order->waiting.push_back(orders_[i]->trial->request.params);
  return order;
}

void TrialQueue::drain(Site& site) { Runner(*this, site).run(); }

}  // namespace shardboost::api
