#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <vector>

#include "core/util/random.hpp"
#include "dist/stopwatch.hpp"
#include "run/placement.hpp"
#include "run/search.hpp"
#include "run/store/encoding.hpp"

// Plays any number of workers to the real coordinator, through its real messages, on a clock of its own.
namespace shardboost::bench {

struct Simulated {
  double busy_share = 0;  // of the workers' time, until the last trial was handed out
  double seconds = 0;
  double mean_trial_seconds = 0;
  double coordinator_seconds = 0;
};

// A search of the deep_sweep table. A trial takes what the planner estimates, less up to two thirds that
// early stopping saves; the best ones are neither the cheapest nor the dearest.
class SimulatedSearch {
 public:
  SimulatedSearch() {
    const RandomSampler sampler(space_, 0);
    for (int trial = 0; trial < 64; ++trial) work_.trials.push_back(space_.params_at(sampler.propose(trial)));
  }

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] const Workload& workload() const { return work_; }

  // With `counts_real_time` the clock also runs while the coordinator works, its `events` included.
  [[nodiscard]] Simulated run(const SearchSpec& spec, int workers, bool counts_real_time = false,
                              const SearchEvents& events = {}) const {
    Workers world(*this, counts_real_time);
    coordinate_search(world, std::vector(workers, 1), Strategy(space_, spec), events);
    Simulated result{.seconds = world.now, .coordinator_seconds = world.real_seconds};
    const double until = world.spans.back().first;
    for (const auto& [start, end] : world.spans) {
      result.busy_share += (std::min(end, until) - start) / (workers * until);
      result.mean_trial_seconds += (end - start) / static_cast<double>(world.spans.size());
    }
    return result;
  }

 private:
  class Workers final : public World {
   public:
    Workers(const SimulatedSearch& search, bool counts_real_time)
        : search_(search), counts_real_time_(counts_real_time) {}

    void send(int rank, Box /*box*/, std::string message) override {
      pass_real_time();
      const WorkerMessage told = decode_worker_message(message);
      if (told.order) {
        const TrialRecord record = search_.train(*told.order, now);
        spans.emplace_back(now, record.run.finished);
        replies_.emplace(record.run.finished,
                         encode(CoordinatorMessage{rank, encode(record, search_.space_)}));
      } else {
        replies_.emplace(now, encode(CoordinatorMessage{.group = rank, .last = true}));
      }
      since_call_ = {};
    }

    std::optional<std::string> receive(Box /*box*/, double seconds) override {
      pass_real_time();
      if (replies_.empty() || (seconds == 0 && replies_.begin()->first > now)) return std::nullopt;
      now = std::max(now, replies_.begin()->first);
      return std::move(replies_.extract(replies_.begin()).mapped());
    }

    // The coordinator only sends and receives.
    [[nodiscard]] int rank() const override { return 0; }
    [[nodiscard]] int size() const override { refuse(); }
    [[nodiscard]] int local_rank() const override { refuse(); }
    [[nodiscard]] int local_size() const override { refuse(); }
    [[nodiscard]] bool is_one_process() const override { refuse(); }
    void allreduce(std::span<std::int64_t> /*values*/, Reduction /*reduction*/) override { refuse(); }
    std::vector<Bytes> allgather(std::span<const std::byte> /*mine*/) override { refuse(); }
    void check_on_peers(double /*seconds_waited*/) override { refuse(); }
    void look_for_lost_peer() override { refuse(); }
    void give_up(const std::string& /*why*/) override { refuse(); }
    std::unique_ptr<Group> split(int /*group_size*/) override { refuse(); }
    void set_timeout(double /*seconds*/) override { refuse(); }
    [[noreturn]] void abort(int /*status*/) override { refuse(); }

    double now = 0;
    double real_seconds = 0;
    std::vector<std::pair<double, double>> spans;  // of the trials, in the order of their starts

   private:
    [[noreturn]] static void refuse() { throw std::logic_error("simulated workers only have messages"); }

    void pass_real_time() {
      const double seconds = std::exchange(since_call_, {}).seconds();
      real_seconds += seconds;
      if (counts_real_time_) now += seconds;
    }

    const SimulatedSearch& search_;
    bool counts_real_time_;
    Stopwatch since_call_;
    std::multimap<double, std::string> replies_;  // by the time at which they arrive
  };

  [[nodiscard]] TrialRecord train(const TrialOrder& order, double now) const {
    const Params params = space_.params_at(order.point);
    const double score = std::abs(std::log(params.max_leaves / 60.0)) +
                         std::abs(std::log(params.learning_rate * params.rounds / 20)) +
                         unit_interval(hash_of(1, order.number));
    const double seconds =
        seconds_of_trial(work_, params) * (1 - unit_interval(hash_of(2, order.number)) * 2 / 3);
    return {.number = order.number,
            .point = order.point,
            .state = TrialState::complete,
            .rounds_run = params.rounds,
            .best_round = params.rounds,
            .scores = {summarize(Metric::rmse, std::vector{score})},
            .run = {.started = now, .finished = now + seconds}};
  }

  Space space_{{},
               {{"max_leaves", Interval{.low = 8, .high = 1024, .log = true}},
                {"rounds", Interval{.low = 200, .high = 2000, .log = true}},
                {"learning_rate", Interval{.low = 0.005, .high = 0.2, .log = true}}}};
  Workload work_{.table = {888'096, 60}, .jobs = 5};
};

}  // namespace shardboost::bench
