#include <algorithm>
#include <list>
#include <stdexcept>
#include <utility>

#include "run/search.hpp"
#include "run/store/encoding.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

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

class Coordinator {
 public:
  Coordinator(const SearchRank& rank, const Strategy& strategy, std::span<const int> room,
              const SearchClock& clock, History history, const SearchEvents& events)
      : rank_(rank), strategy_(strategy), clock_(clock), events_(events), history_(std::move(history)) {
    for (const auto& [number, trial] : history_.trials()) tried_.insert(trial.point);
    for (const int trials : room) {
      groups_.push_back({static_cast<int>(groups_.size()) * rank.group.size(), trials});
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
    tried_.insert(order.point);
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

  const SearchRank& rank_;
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

}  // namespace

SearchOutcome coordinate(const SearchRank& rank, const Strategy& strategy, std::span<const int> room,
                         const SearchClock& clock, History history, const SearchEvents& events,
                         const std::stop_token& abandoned) {
  return Coordinator(rank, strategy, room, clock, std::move(history), events).run(abandoned);
}

}  // namespace shardboost
