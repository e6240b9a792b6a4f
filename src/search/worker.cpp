#include "search/worker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <optional>

#include "core/metric/metric_traits.hpp"
#include "core/params/choices.hpp"
#include "core/params/words.hpp"
#include "dist/host_memory.hpp"
#include "search/encoding.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kCurvePoints = 32;

// Keeps both ends, and more points early on, where a curve bends most.
void thin_curve(const std::vector<double>& curve, TrialRecord& record) {
  const std::size_t last = std::min(curve.size(), kCurvePoints) - 1;
  for (std::size_t point = 0; !curve.empty() && point <= last; ++point) {
    const std::size_t index =
        point + (curve.size() - 1 - last) * point * point / std::max<std::size_t>(last * last, 1);
    record.curve_rounds.push_back(static_cast<int>(index) + 1);
    record.curve.push_back(curve[index]);
  }
}

class Worker {
 public:
  Worker(const Station& station, const Strategy& strategy, const SearchClock& clock,
         const std::atomic<bool>& abandoned)
      : station_(station),
        trainer_(station.trainer),
        strategy_(strategy),
        clock_(clock),
        abandoned_(abandoned),
        store_(station.world, abandoned) {
    if (station.checkpoints != nullptr) checkpoints_.emplace(*station.checkpoints, store_, kTrialStem);
  }

  void run() {
    while (follow_messages()) {
      for (TrialResult& result : trainer_.advance()) finish(std::move(result), TrialState::complete);
      prune();
      keep_in_touch();
      if (abandoned_) return;
    }
    for (const auto& [number, trial] : open_) trainer_.stop(number);
    open_.clear();
    if (leads()) write({.last = true});
  }

 private:
  struct OpenTrial {
    TrialRecord record;
    std::vector<double> limits;
    TrialRequest request;
    double saved_at = 0;
  };

  [[nodiscard]] bool leads() const { return station_.group.rank() == 0; }

  // False once the group is dismissed.
  bool follow_messages() {
    const std::string mine = leads() ? collect_messages() : news_of_stop();
    const std::vector<char> lines = concatenate_over_ranks<char>(station_.group, mine);
    for (const std::string_view line : split({lines.data(), lines.size()}, '\n')) {
      WorkerMessage message = decode_worker_message(line);
      stop_status_ = std::max(stop_status_, message.stop_status);
      for (const std::int64_t number : message.to_save) save(number);
      if (message.dismissed) return false;
      if (message.order) start(std::move(*message.order), message.has_checkpoint);
    }
    return true;
  }

  // A signal may reach only some ranks. They tell their first, since a message of their own could come after
  // its last, and so end the next search.
  [[nodiscard]] std::string news_of_stop() const {
    const int stop_status = station_.stop_status();
    return stop_status != 0 ? encode(WorkerMessage{.stop_status = stop_status}) + '\n' : std::string();
  }

  // An idle group waits only briefly, so that its other ranks hear from their first.
  std::string collect_messages() {
    std::string lines;
    bool dismissed = false;
    for (double wait = trainer_.idle() ? kReportSeconds : 0;
         const auto line = station_.world.receive(Box::worker, wait); wait = 0) {
      lines += *line + '\n';
      dismissed = dismissed || decode_worker_message(*line).dismissed;
    }
    WorkerMessage own;
    for (const auto& [number, trial] : open_) {
      if (checkpoints_ && checkpoints_->is_due(clock_.now() - trial.saved_at, dismissed))
        own.to_save.push_back(number);
    }
    return own.to_save.empty() ? lines : encode(own) + '\n' + lines;
  }

  void save(std::int64_t number) {
    OpenTrial& trial = open_.at(number);
    checkpoints_->save(trial.request,
                       {.snapshot = trainer_.snapshot(number), .rung_scores = trial.record.rung_scores});
    trial.saved_at = clock_.now();
  }

  void start(TrialOrder order, bool has_checkpoint) {
    const SearchSpec& spec = strategy_.spec();
    TrialRequest request{.id = order.number,
                         .params = strategy_.space().params_at(order.point),
                         .keep_curve = spec.curves || spec.pruner.kind != PrunerKind::none,
                         .initial_model = station_.initial_model};
    const double now = clock_.now();
    OpenTrial& trial = open_[order.number] = {
        {.number = order.number, .point = std::move(order.point), .run = {.started = now}},
        std::move(order.limits),
        request,
        now};
    if (std::optional<Checkpoint> saved =
            has_checkpoint ? checkpoints_->load_if_usable(request) : std::nullopt) {
      trial.record.rung_scores = std::move(saved->rung_scores);
      trial.record.run.resumed_rounds = saved->snapshot.progress.rounds_run;
      request.resume = std::make_shared<TrialSnapshot>(std::move(saved->snapshot));
    }
    try {
      trainer_.start(std::move(request));
    } catch (const InputError& error) {
      finish({.id = order.number, .failure = error.what(), .scores = {}, .curve = {}, .models = {}},
             TrialState::failed);
    }
  }

  void prune() {
    std::vector<std::int64_t> losers;
    for (const TrialResult* running : trainer_.running()) {
      OpenTrial& trial = open_.at(running->id);
      const std::size_t rung = trial.record.rung_scores.size();
      if (running->rounds_run != strategy_.spec().pruner.round_of(rung)) continue;
      const MetricScore& score = running->scores.front();
      trial.record.rung_scores.push_back(score.mean);
      if (rung < trial.limits.size() && is_better(score.metric, trial.limits[rung], score.mean))
        losers.push_back(running->id);
    }
    for (const std::int64_t number : losers) finish(trainer_.stop(number), TrialState::pruned);
  }

  void finish(TrialResult result, TrialState state) {
    TrialRecord record = std::move(open_.extract(result.id).mapped().record);
    if (!leads()) return;
    record.failure = std::move(result.failure);
    if (record.failure.empty() && !std::isfinite(result.scores.front().mean)) {
      record.failure = fmt::format("{} is undefined or infinite on the held-out rows",
                                   name_of(result.scores.front().metric));
    }
    record.rounds_run = result.rounds_run;
    if (record.failure.empty()) {
      record.state = state;
      record.best_round = result.best_round;
      record.scores = std::move(result.scores);
    }
    thin_curve(result.curve, record);
    record.run = {station_.device,  record.run.started,       clock_.now(), trainer_.memory().peak_bytes,
                  resident_bytes(), record.run.resumed_rounds};
    write({.finished = encode(record, strategy_.space())});
  }

  void keep_in_touch() {
    if (leads() && clock_.now() - written_at_ >= kReportSeconds)
      write({.stop_status = std::max(stop_status_, station_.stop_status())});
  }

  void write(CoordinatorMessage message) {
    message.group = station_.group_number();
    for (const TrialResult* running : trainer_.running()) {
      message.trials_under_way +=
          static_cast<double>(running->rounds_run) / open_.at(running->id).request.params.rounds;
    }
    station_.world.send(0, Box::coordinator, encode(message));
    written_at_ = clock_.now();
  }

  const Station& station_;
  Trainer& trainer_;
  const Strategy& strategy_;
  const SearchClock& clock_;
  const std::atomic<bool>& abandoned_;
  MailedStore store_;
  std::optional<Checkpoints> checkpoints_;
  std::map<std::int64_t, OpenTrial> open_;
  double written_at_ = clock_.now();
  int stop_status_ = 0;  // of the group's other ranks
};

}  // namespace

void run_worker(const Station& station, const Strategy& strategy, const SearchClock& clock,
                const std::atomic<bool>& abandoned) {
  Worker(station, strategy, clock, abandoned).run();
}

}  // namespace shardboost
