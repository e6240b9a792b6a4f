#include "run/pool/callbacks.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

namespace shardboost {
namespace {

// The engine has values for this rank's rows of positive weight, and callbacks have them for all that the
// caller gave. Both are [output][row], with the training rows first.
class CallbackLink {
 public:
  CallbackLink(const TrialRequest& request, const Callbacks& callbacks, Runner& runner, const Arrays& arrays,
               Caller& caller)
      : callbacks_(callbacks), runner_(runner), arrays_(arrays), caller_(caller), folds_{kAllRows} {
    if (request.rows == TrialRows::all) return;
    folds_.resize(request.jobs(runner.folds().size()));
    std::iota(folds_.begin(), folds_.end(), static_cast<int>(request.only_fold.value_or(0)));
  }

  void differentiate(std::size_t job, std::span<const double> margins, std::span<double> gradients,
                     std::span<double> hessians) {
    const std::vector<double> all = gather_margins(margins, false);
    // If the callback fails, these stand for the round in which the trial is abandoned.
    std::vector<double> all_gradients(all.size(), 0);
    std::vector<double> all_hessians(all.size(), 1);
    call(runner_.group(), [&] { callbacks_.objective(folds_[job], all, all_gradients, all_hessians); });
    if (runner_.world().is_one_process()) {
      broadcast(runner_.group(), all_gradients);
      broadcast(runner_.group(), all_hessians);
    }
    take_own(all_gradients, gradients);
    take_own(all_hessians, hessians);
  }

  Verdict after_round(const TrialResult& running, std::vector<MetricScore>& scores, bool reports) {
    Communicator& ranks = runner_.trainer().ranks();
    RoundReply reply;
    if (reports && running.failure.empty()) {
      Round round{running.rounds_run, folds_, scores};
      for (std::size_t job = 0; callbacks_.wants_margins && job < folds_.size(); ++job)
        round.margins.push_back(margins_of(running.id, job));
      call(ranks, [&] { reply = callbacks_.after_round(std::move(round)); });
      broadcast(ranks, reply.deciding);
      if (!scores.empty() && reply.deciding.size() == folds_.size())
        scores.front() = summarize(scores.front().metric, reply.deciding);
    }
    const Verdict own = has_missed_a_call_ ? Verdict::abandon : reply.stop ? Verdict::stop : Verdict::go_on;
    return static_cast<Verdict>(reduce_over_ranks(ranks, static_cast<std::int64_t>(own), Reduction::max));
  }

 private:
  void call(const Communicator& ranks, const std::function<void()>& callback) {
    if (answers_for(ranks, runner_) && !caller_.call(callback)) has_missed_a_call_ = true;
  }

  static void broadcast(Communicator& ranks, std::vector<double>& values) {
    if (ranks.size() == 1) return;
    if (ranks.rank() != 0) values.clear();
    values = concatenate_over_ranks<double>(ranks, values);
  }

  // From whichever group has the job.
  [[nodiscard]] std::vector<double> margins_of(std::int64_t trial, std::size_t job) const {
    Communicator& ranks = runner_.trainer().ranks();
    std::vector<double> margins = gather_margins(runner_.trainer().margins(trial, job), true);
    if (ranks.size() == runner_.group().size()) return margins;
    if (runner_.group().rank() != 0) margins.clear();
    return concatenate_over_ranks<double>(ranks, margins);
  }

  [[nodiscard]] std::vector<double> gather_margins(std::span<const double> own, bool with_validation) const {
    Communicator& group = runner_.group();
    const std::size_t training = runner_.data().training().size();
    const std::size_t rows = training + (with_validation ? runner_.data().validation().size() : 0);
    const std::int64_t outputs = reduce_over_ranks(
        group, static_cast<std::int64_t>(rows == 0 ? 0 : own.size() / rows), Reduction::max);
    std::vector<double> all;
    for (std::int64_t output = 0; output < outputs; ++output) {
      const std::span<const double> of_output = own.subspan(output * rows, rows);
      append_gathered(all, arrays_, group, runner_.rows().training, of_output.first(training), 0.0);
      if (with_validation)
        append_gathered(all, arrays_, group, runner_.rows().validation, of_output.subspan(training), 0.0);
    }
    return all;
  }

  void take_own(std::span<const double> all, std::span<double> own) const {
    const RowRun run = arrays_.own_run(arrays_.training, runner_.group());
    std::vector<double> counted;
    for (std::size_t start = 0; start < all.size(); start += arrays_.training.size())
      append_counted(counted, runner_.rows().training, all.subspan(start + run.first, run.count));
    std::ranges::copy(counted, own.begin());
  }

  const Callbacks& callbacks_;
  Runner& runner_;
  const Arrays& arrays_;
  Caller& caller_;
  std::vector<int> folds_;  // by job
  bool has_missed_a_call_ = false;
};

}  // namespace

void connect(Trial& trial, const Callbacks& callbacks, Runner& runner, const Arrays& arrays, Caller& caller) {
  const bool reports = callbacks.after_round && trial.request.score;  // a refit has nothing to report
  if (!reports && !callbacks.objective) return;
  const auto link = std::make_shared<CallbackLink>(trial.request, callbacks, runner, arrays, caller);
  if (callbacks.objective)
    trial.request.custom_objective = std::bind_front(&CallbackLink::differentiate, link);
  if (reports && callbacks.wants_margins) trial.request.keep_curve = true;
  trial.after_round = [link, reports](const TrialResult& running, std::vector<MetricScore>& scores) {
    return link->after_round(running, scores, reports);
  };
}

}  // namespace shardboost
