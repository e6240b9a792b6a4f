// The pool's calls that choose their own trials.
#include <atomic>
#include <map>
#include <stdexcept>
#include <utility>

#include "api/pool.hpp"
#include "api/site.hpp"
#include "core/params/words.hpp"
#include "search/encoding.hpp"
#include "search/identity.hpp"
#include "search/search.hpp"
#include "shardboost/error.hpp"

namespace shardboost::api {
namespace {

// Watches every trial that a search starts on a site.
class Watches {
 public:
  Watches(Site& site, const Callbacks& callbacks, Caller& caller, const std::function<void()>& after_round)
      : site_(site) {
    const auto on_start = [&](TrialRequest& request) {
      std::erase_if(watches_, [&](const auto& watch) { return !is_running(watch.first); });
      request.keep_curve = request.keep_curve || callbacks.wants_margins;
      watches_.try_emplace(request.id, site, callbacks, caller, request);
    };
    site.trainer()->set_hooks({on_start, [this, after_round](const TrialResult& running, auto& scores) {
                                 watches_.at(running.id).after_round(running, scores);
                                 if (after_round) after_round();
                               }});
  }
  Watches(const Watches&) = delete;
  Watches& operator=(const Watches&) = delete;

  ~Watches() {
    site_.trainer()->set_hooks({});
    if (!site_.idle()) site_.drop_plan();
  }

 private:
  [[nodiscard]] bool is_running(std::int64_t id) const {
    return std::ranges::count(site_.trainer()->running(), id, &TrialResult::id) != 0;
  }

  Site& site_;
  std::map<std::int64_t, Watch> watches_;
};

History history_of_first_rank(World& world, const History& history, const Space& space) {
  std::string mine;
  for (const auto& [number, trial] : history.trials()) mine += encode(trial, space) + '\n';
  const std::vector<char> lines = concatenate_over_ranks<char>(world, mine);
  History shared;
  for (const std::string_view line : split({lines.data(), lines.size()}, '\n'))
    shared.add(decode_record(line, space.dimensions().size()).value());
  return shared;
}

std::string text_of(const Strategy& strategy) {
  std::string text = std::to_string(strategy.spec().trials);
  for (const auto& [name, value] : identity_of(strategy)) text.append(name).append(value);
  return text;
}

}  // namespace

History Pool::sweep(const Strategy& strategy, const Callbacks& callbacks,
                    const std::function<bool(const TrialRecord&)>& after_trial, Heartbeat heartbeat) {
  History history;
  std::atomic<bool> has_seen_enough = false;
  const auto search = [&](Site& site, Caller& caller) {
    World& world = site.seat().world;
    check_processes_agree(world, text_of(strategy), "parameters");
    Demand demand = strategy.space().demand();
    demand.trials = divide_up<std::int64_t>(strategy.most_at_once(), world.size() / site.group().size());
    refuse_together(world, [&] { site.plan(demand, caller); });

    const Watches watches(site, callbacks, caller, {});
    Station station{world, site.group(), *site.trainer(), site.seat().backend->name()};
    station.stop_status = [&] { return caller.has_failed() || has_seen_enough ? 1 : 0; };
    SearchObserver observer;
    observer.on_progress = [&](double done, const History&) {
      caller.share_done = done / static_cast<double>(strategy.spec().trials);
    };
    observer.after_trials = [&](std::span<const TrialRecord* const> finished, const History&) {
      for (const TrialRecord* trial : finished) {
        if (after_trial) caller.call([&] { has_seen_enough = after_trial(*trial) || has_seen_enough; });
      }
    };
    const SearchOutcome outcome = run_search(station, strategy, {}, observer);
    if (reduce_over_ranks(world, caller.has_failed() ? 1 : 0, Reduction::max) != 0)
      return caller.fail(
          std::make_exception_ptr(std::runtime_error("another rank failed or was interrupted")));
    History shared = history_of_first_rank(world, outcome.history.prefix(), strategy.space());
    if (site.seat().is_first_here()) history = std::move(shared);
  };
  on_sites(search, std::move(heartbeat));
  return history;
}

Elimination Pool::select(const Params& params, const std::vector<std::size_t>& sizes,
                         const Callbacks& callbacks, Heartbeat heartbeat) {
  Elimination found;
  const auto eliminate = [&](Site& site, Caller& caller) {
    Demand demand;
    demand.include(params);
    demand.trials = kEliminationTrials;
    site.plan(demand, caller);
    const Watches watches(site, callbacks, caller, [&] {
      if (site.any_rank(caller.has_failed())) throw InputError("another rank failed or was interrupted");
    });
    Elimination own =
        eliminate_features(*site.trainer(), params, sizes, [&](double share) { caller.share_done = share; });
    if (site.seat().is_first_here()) found = std::move(own);
  };
  on_sites(eliminate, std::move(heartbeat));
  return found;
}

}  // namespace shardboost::api
