#include "api/watch.hpp"

#include <numeric>
#include <utility>

#include "api/site.hpp"

namespace shardboost::api {
namespace {

void broadcast(Communicator& group, std::vector<double>& values) {
  if (group.size() == 1) return;
  if (group.rank() != 0) values.clear();
  values = concatenate_over_ranks<double>(group, values);
}

}  // namespace

Watch::Watch(Site& site, const Callbacks& callbacks, Caller& caller, TrialRequest& request)
    : site_(&site), callbacks_(&callbacks), caller_(&caller), folds_{kAllRows} {
  if (request.rows == TrialRows::folds) {
    folds_.resize(request.only_fold ? 1 : site.fold_count());
    std::iota(folds_.begin(), folds_.end(), static_cast<int>(request.only_fold.value_or(0)));
  }
  if (callbacks.objective) request.custom_objective = std::bind_front(&Watch::differentiate, this);
}

void Watch::differentiate(std::size_t job, std::span<const double> margins, std::span<double> gradients,
                          std::span<double> hessians) {
  const std::vector<double> all = site_->gather_margins(margins, false);
  // If the callback fails, these stand for the round in which the trial is stopped.
  std::vector<double> all_gradients(all.size(), 0);
  std::vector<double> all_hessians(all.size(), 1);
  if (site_->seat().answers())
    caller_->call([&] { callbacks_->objective(folds_[job], all, all_gradients, all_hessians); });
  if (site_->seat().world.is_one_process()) {
    broadcast(site_->group(), all_gradients);
    broadcast(site_->group(), all_hessians);
  }
  site_->take_own(all_gradients, gradients);
  site_->take_own(all_hessians, hessians);
}

void Watch::after_round(const TrialResult& running, std::vector<MetricScore>& scores) {
  if (!callbacks_->after_round || !running.failure.empty()) return;
  Round round{running.rounds_run, folds_, scores};
  for (std::size_t job = 0; callbacks_->wants_margins && job < folds_.size(); ++job)
    round.margins.push_back(site_->gather_margins(site_->trainer()->margins(running.id, job), true));

  Verdict verdict;
  if (site_->seat().answers()) caller_->call([&] { verdict = callbacks_->after_round(std::move(round)); });
  was_told_to_stop_ = site_->any_rank(verdict.stop);
  broadcast(site_->group(), verdict.deciding);
  if (!scores.empty() && verdict.deciding.size() == folds_.size())
    scores.front() = summarize(scores.front().metric, verdict.deciding);
}

}  // namespace shardboost::api
