#include "run/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>
#include <exception>
#include <map>
#include <optional>
#include <stdexcept>
#include <thread>

#include "core/params/choices.hpp"
#include "core/params/words.hpp"
#include "dist/host_memory.hpp"
#include "run/store/encoding.hpp"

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

// Runs the trials that the coordinator sends to one group, and sends their records back. Its first rank has
// the messages, and shares them with the others between steps.
class SearchWorker final : public TrialSource {
 public:
  SearchWorker(const SearchRank& rank, const Strategy& strategy, const SearchClock& clock,
               const std::atomic<bool>& abandoned)
      : rank_(rank),
        strategy_(strategy),
        clock_(clock),
        abandoned_(abandoned),
        store_(rank.world, abandoned) {
    if (rank.checkpoints != nullptr) checkpoints_.emplace(*rank.checkpoints, store_, kTrialStem);
  }

  // Until the group is dismissed. Returns at once, on this rank alone, when `abandoned` is set.
  void run() {
    if (!run_trials(rank_.trainer, *this, checkpoints_ ? &*checkpoints_ : nullptr) && leads())
      write({.last = true});
  }

  std::optional<Trial> next() override {
    constexpr double kSecondsWorthSaving = 1;
    if (orders_.empty()) return std::nullopt;
    WorkerMessage message = std::move(orders_.front());
    orders_.pop_front();
    TrialOrder& order = message.order.value();
    const SearchSpec& spec = strategy_.spec();
    Trial trial{.request = rank_.request,
                .pruner = spec.pruner,
                .limits = std::move(order.limits),
                .seconds_worth_saving = kSecondsWorthSaving};
    trial.request.id = order.number;
    trial.request.params = strategy_.space().params_at(order.point);
    trial.request.keep_curve = spec.curves || spec.pruner.kind != PrunerKind::none;
    rank_.observer.prepare(trial);
    open_[order.number] = {std::move(order.point), trial.request.params.rounds, clock_.now()};
    if (message.has_checkpoint && checkpoints_) trial.saved = checkpoints_->load_if_usable(trial.request);
    return trial;
  }

  void finish(Outcome outcome) override {
    TrialResult& result = outcome.result;
    OpenTrial trial = std::move(open_.extract(result.id).mapped());
    if (!leads() || outcome.end == TrialEnd::abandoned) return;  // a stop follows that
    if (result.failure.empty() && !std::isfinite(result.scores.front().mean))
      result.failure = fmt::format("{} is undefined or infinite on the held-out rows",
                                   name_of(result.scores.front().metric));
    TrialRecord record{.number = result.id,
                       .point = std::move(trial.point),
                       .failure = std::move(result.failure),
                       .rounds_run = result.rounds_run,
                       .rung_scores = std::move(outcome.rung_scores),
                       .run = {rank_.device, trial.started, clock_.now(), rank_.trainer.memory().peak_bytes,
                               resident_bytes(), outcome.resumed_rounds}};
    if (record.failure.empty()) {
      record.state = outcome.end == TrialEnd::pruned ? TrialState::pruned : TrialState::complete;
      record.best_round = result.best_round;
      record.scores = std::move(result.scores);
    }
    thin_curve(result.curve, record);
    write({.finished = encode(record, strategy_.space())});
  }

  bool is_done() override { return abandoned_; }

  bool must_stop() override {
    if (leads() && clock_.now() - written_at_ >= kReportSeconds)
      write({.stop_status = std::max(stop_status_, rank_.observer.search_status())});
    const std::string mine = leads() ? collect_messages() : news_of_stop();
    const std::vector<char> lines = concatenate_over_ranks<char>(rank_.group, mine);
    bool is_dismissed = false;
    for (const std::string_view line : split({lines.data(), lines.size()}, '\n')) {
      WorkerMessage message = decode_worker_message(line);
      stop_status_ = std::max(stop_status_, message.stop_status);
      is_dismissed = is_dismissed || message.dismissed;
      if (message.order) orders_.push_back(std::move(message));
    }
    return is_dismissed;
  }

 private:
  struct OpenTrial {
    Point point;
    int rounds = 0;
    double started = 0;
  };

  [[nodiscard]] bool leads() const { return rank_.group.rank() == 0; }

  // A signal may reach only some ranks. They tell their first, since a message of their own could come after
  // its last, and so end the next search.
  [[nodiscard]] std::string news_of_stop() const {
    const int stop_status = rank_.observer.search_status();
    return stop_status != 0 ? encode(WorkerMessage{.stop_status = stop_status}) + '\n' : std::string();
  }

  // An idle group waits only briefly, so that its other ranks hear from their first.
  [[nodiscard]] std::string collect_messages() const {
    std::string lines;
    for (double wait = rank_.trainer.idle() ? kReportSeconds : 0;
         const auto line = rank_.world.receive(Box::worker, wait); wait = 0)
      lines += *line + '\n';
    return lines;
  }

  void write(CoordinatorMessage message) {
    message.group = rank_.group_number();
    for (const TrialResult* running : rank_.trainer.running())
      message.trials_under_way += static_cast<double>(running->rounds_run) / open_.at(running->id).rounds;
    rank_.world.send(0, Box::coordinator, encode(message));
    written_at_ = clock_.now();
  }

  const SearchRank& rank_;
  const Strategy& strategy_;
  const SearchClock& clock_;
  const std::atomic<bool>& abandoned_;
  RemoteStore store_;
  std::optional<Checkpoints> checkpoints_;
  std::deque<WorkerMessage> orders_;
  std::map<std::int64_t, OpenTrial> open_;
  double written_at_ = clock_.now();
  int stop_status_ = 0;  // of the group's other ranks
};

// Collective. Starts at about the same moment on every rank.
SearchClock start_clock(World& world, const History& history) {
  double earlier = 0;
  for (const auto& [number, trial] : history.trials()) earlier = std::max(earlier, trial.run.finished);
  return SearchClock(concatenate_over_ranks<double>(world, {&earlier, 1}).front());
}

}  // namespace

SearchOutcome run_search(const SearchRank& rank, const Strategy& strategy, History history,
                         const SearchEvents& events) {
  const std::vector<int> room = concatenate_over_ranks<int>(
      rank.world, {&rank.trainer.plan().trials_at_once, rank.group.rank() == 0 ? 1U : 0U});
  const SearchClock clock = start_clock(rank.world, history);

  // On a thread of its own, so that no group waits for rank 0's round, nor rank 0's device for the disk.
  SearchOutcome outcome;
  std::exception_ptr failure;
  std::atomic<bool> has_failed = false;
  std::jthread coordinator;
  if (rank.world.rank() == 0) {
    coordinator = std::jthread([&](const std::stop_token& abandoned) {
      try {
        outcome = coordinate(rank, strategy, room, clock, std::move(history), events, abandoned);
      } catch (const InputError& error) {  // which would be taken for one that all ranks have
        failure = std::make_exception_ptr(std::runtime_error(error.what()));
        has_failed = true;
      } catch (...) {
        failure = std::current_exception();
        has_failed = true;
      }
    });
  }
  try {
    SearchWorker(rank, strategy, clock, has_failed).run();
  } catch (const std::exception&) {
    if (!has_failed) throw;  // else the coordinator's failure is the cause
  }
  if (coordinator.joinable()) coordinator.join();
  if (failure) std::rethrow_exception(failure);
  return outcome;
}

}  // namespace shardboost
