#include "run/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>
#include <exception>
#include <list>
#include <map>
#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>

#include "core/params/choices.hpp"
#include "core/params/words.hpp"
#include "dist/host_memory.hpp"
#include "dist/stopwatch.hpp"
#include "run/store/encoding.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Seconds of search, going on from those of earlier runs.
class SearchClock {
 public:
  explicit SearchClock(double earlier_seconds) : earlier_(earlier_seconds) {}
  [[nodiscard]] double now() const { return earlier_ + this_run_.seconds(); }

 private:
  double earlier_;
  Stopwatch this_run_;
};

constexpr const char* kTrialStem = "trial";  // of their checkpoints' names

// Workers report their progress, and everyone looks whether to stop, at least this often.
constexpr double kReportSeconds = 0.1;

// A trial that must wait for another max_bin is overtaken, until this many are waiting.
constexpr std::size_t kMostWaiting = 64;

// What the coordinator knows of a group.
struct GroupState {
  int first_rank = 0;
  int room = 0;
  int in_flight = 0;
  int max_bin = 0;  // of the trials in flight
  double trials_under_way = 0;
  bool gone = false;
  std::vector<std::pair<double, double>> spans{};  // of its trials in this run

  [[nodiscard]] bool has_room() const { return in_flight < room; }
  [[nodiscard]] bool can_take(int bins) const { return has_room() && (in_flight == 0 || bins == max_bin); }
};

double seconds_covered(std::vector<std::pair<double, double>> spans, double from, double until) {
  std::ranges::sort(spans);
  double covered = 0;
  for (const auto& [start, end] : spans) {
    covered += std::max(std::min(end, until) - std::max(start, from), 0.0);
    from = std::max(from, end);
  }
  return covered;
}

// What the coordinator needs of rank 0.
struct CoordinatorRank {
  World& world;
  Observer& observer;
  int group_size = 1;
  const CheckpointSpec* checkpoints = nullptr;
  CheckpointFolder* checkpoint_folder = nullptr;
};

// Rank 0's part. Hands out trials and collects their records, until every group has been dismissed or
// `abandoned` is set. `room` is how many trials each group can run at once.
class Coordinator {
 public:
  Coordinator(const CoordinatorRank& rank, const Strategy& strategy, std::span<const int> room,
              const SearchClock& clock, History history, const SearchEvents& events)
      : rank_(rank), strategy_(strategy), clock_(clock), events_(events), history_(std::move(history)) {
    for (const auto& [number, trial] : history_.trials()) tried_.insert(trial.point, number);
    for (const int trials : room) {
      groups_.push_back({static_cast<int>(groups_.size()) * rank.group_size, trials});
    }
  }

  SearchOutcome run(const std::stop_token& abandoned) && {
    try {
      direct(abandoned);
    } catch (const std::runtime_error&) {
      report();  // whatever has failed, the trials that came back are kept
      throw;
    }
    report();
    const int stop_status = is_finished() ? 0 : stop_status_;
    const std::optional<double> share = stop_status == 0 ? busy_share() : std::nullopt;
    return {std::move(history_), stop_status, share};
  }

 private:
  struct WaitingTrial {
    TrialOrder order;
    int max_bin = 0;
  };

  [[nodiscard]] bool is_finished() const { return history_.first_missing() >= trials_; }

  void direct(const std::stop_token& abandoned) {
    while (!std::ranges::all_of(groups_, &GroupState::gone)) {
      if (abandoned.stop_requested()) return read_messages(0);
      if (stop_status_ == 0) stop_status_ = rank_.observer.search_status();
      if (stop_status_ == 0) hand_out();
      if (stop_status_ != 0 || is_finished()) dismiss_groups();
      report();  // after handing out, since it waits for the disk
      read_messages(kReportSeconds);
    }
  }

  void hand_out() {
    waiting_.remove_if([&](const WaitingTrial& trial) { return try_to_send(trial); });
    while (next_trial_ < trials_ && waiting_.size() < kMostWaiting &&
           std::ranges::any_of(groups_, &GroupState::has_room) &&
           strategy_.can_decide(next_trial_, history_)) {
      const std::int64_t number = next_trial_++;
      if (!history_.trials().contains(number)) offer(strategy_.decide(number, history_, tried_));
    }
  }

  void offer(TrialOrder order) {
    tried_.insert(order.point, order.number);
    WaitingTrial trial{std::move(order)};
    try {
      trial.max_bin = strategy_.space().params_at(trial.order.point).max_bin;
    } catch (const InputError& error) {
      const double now = clock_.now();
      return add({.number = trial.order.number,
                  .point = trial.order.point,
                  .failure = error.what(),
                  .run = {.started = now, .finished = now}});
    }
    if (!try_to_send(trial)) waiting_.push_back(std::move(trial));
  }

  // To the group with the fewest trials, so that few trials are spread over all devices.
  bool try_to_send(const WaitingTrial& trial) {
    GroupState& group = *std::ranges::min_element(groups_, {}, [&](const GroupState& each) {
      return std::pair(!each.can_take(trial.max_bin), each.in_flight);
    });
    if (!group.can_take(trial.max_bin)) return false;
    ++group.in_flight;
    group.max_bin = trial.max_bin;
    write(group, {.order = trial.order,
                  .has_checkpoint = checkpoints_ != nullptr &&
                                    checkpoints_->has(checkpoint_name(kTrialStem, trial.order.number))});
    if (any_came_back_) last_handed_out_ = clock_.now();
    return true;
  }

  void dismiss_groups() {
    if (std::exchange(dismissed_, true)) return;
    for (GroupState& group : groups_) write(group, {.dismissed = true});
  }

  void write(const GroupState& group, const WorkerMessage& message) {
    rank_.world.send(group.first_rank, Box::worker, encode(message));
  }

  void read_messages(double wait) {
    for (; const auto text = rank_.world.receive(Box::coordinator, wait); wait = 0) {
      if (checkpoints_ != nullptr && RemoteStore::answer(rank_.world, *checkpoints_, *text)) {
        rank_.checkpoints->before_saving();
        continue;
      }
      const CoordinatorMessage message = decode_coordinator_message(*text);
      GroupState& group = groups_.at(message.group);
      group.trials_under_way = message.trials_under_way;
      group.gone = group.gone || message.last;
      stop_status_ = std::max(stop_status_, message.stop_status);
      if (message.finished.empty()) continue;
      TrialRecord record = decode_record(message.finished, strategy_.space().dimensions().size()).value();
      --group.in_flight;
      group.spans.emplace_back(record.run.started, record.run.finished);
      any_came_back_ = true;
      add(std::move(record));
    }
  }

  void add(TrialRecord record) { unreported_.push_back(&history_.add(std::move(record))); }

  void report() {
    const std::vector<const TrialRecord*> finished = std::exchange(unreported_, {});
    if (!finished.empty() && events_.after_trials) events_.after_trials(finished, history_);
    for (const TrialRecord* trial : finished) {
      if (checkpoints_ != nullptr) checkpoints_->remove(checkpoint_name(kTrialStem, trial->number));
    }
    auto done = static_cast<double>(history_.trials().size());
    for (const GroupState& group : groups_) done += group.trials_under_way;
    if (events_.on_progress) events_.on_progress(done, history_);
  }

  [[nodiscard]] std::optional<double> busy_share() const {
    if (!last_handed_out_) return std::nullopt;
    double busy = 0;
    for (const GroupState& group : groups_) busy += seconds_covered(group.spans, began_, *last_handed_out_);
    return busy / (static_cast<double>(groups_.size()) * (*last_handed_out_ - began_));
  }

  CoordinatorRank rank_;
  const Strategy& strategy_;
  const SearchClock& clock_;
  const SearchEvents& events_;
  CheckpointFolder* checkpoints_ = rank_.checkpoint_folder;
  History history_;
  std::int64_t trials_ = strategy_.length(history_);
  PointSet tried_;  // finished or not
  double began_ = clock_.now();

  std::vector<GroupState> groups_;
  std::int64_t next_trial_ = 0;
  std::list<WaitingTrial> waiting_;
  std::vector<const TrialRecord*> unreported_;
  bool any_came_back_ = false;
  std::optional<double> last_handed_out_;  // of the trials that had to wait for another to end
  int stop_status_ = 0;
  bool dismissed_ = false;
};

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
    if (rank.checkpoints != nullptr) checkpoints_.emplace(*rank.checkpoints, store_, kTrialStem, &rank.group);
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
                .limits = std::move(order.limits),
                .seconds_worth_saving = kSecondsWorthSaving};
    trial.request.id = order.number;
    trial.request.params = strategy_.space().params_at(order.point);
    trial.pruner = strategy_.pruner_for(trial.request.params);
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

SearchOutcome coordinate_search(World& world, std::span<const int> room, const Strategy& strategy,
                                const SearchEvents& events) {
  Observer observer;
  const SearchClock clock(0);
  return Coordinator({world, observer}, strategy, room, clock, {}, events).run({});
}

SearchOutcome run_search(const SearchRank& rank, const Strategy& strategy, History history,
                         const SearchEvents& events) {
  const int own_room = rank.trainer.trials_at_once();
  const std::vector<int> room =
      concatenate_over_ranks<int>(rank.world, {&own_room, rank.group.rank() == 0 ? 1U : 0U});
  const SearchClock clock = start_clock(rank.world, history);

  // On a thread of its own, so that no group waits for rank 0's round, nor rank 0's device for the disk.
  SearchOutcome outcome;
  std::exception_ptr failure;
  std::atomic<bool> has_failed = false;
  std::jthread coordinator;
  if (rank.world.rank() == 0) {
    coordinator = std::jthread([&](const std::stop_token& abandoned) {
      try {
        const CoordinatorRank first{rank.world, rank.observer, rank.group.size(), rank.checkpoints,
                                    rank.checkpoint_folder};
        outcome = Coordinator(first, strategy, room, clock, std::move(history), events).run(abandoned);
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
