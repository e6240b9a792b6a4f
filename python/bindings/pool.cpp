#include "api/pool.hpp"

#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "api/options.hpp"
#include "bindings.hpp"
#include "search/winner.hpp"

namespace shardboost::python {
namespace {

using Doubles = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
using Roles = nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

class HeldPool {
 public:
  HeldPool(api::PoolSpec spec, std::vector<Array> arrays) : arrays_(std::move(arrays)) {
    const nb::gil_scoped_release unlocked;
    pool_ = std::make_unique<api::Pool>(std::move(spec));
  }
  HeldPool(const HeldPool&) = delete;
  HeldPool& operator=(const HeldPool&) = delete;

  ~HeldPool() {
    const nb::gil_scoped_release unlocked;
    pool_.reset();
  }

  template <class Call>
  auto without_gil(Call call) {
    const nb::gil_scoped_release unlocked;
    return call(*pool_);
  }

 private:
  std::vector<Array> arrays_;
  std::unique_ptr<api::Pool> pool_;
};

template <class T>
T read(nb::handle object, const char* name) {
  return nb::cast<T>(object.attr(name));
}

// `spec` is a _opening.PoolSpec.
void open_pool(HeldPool* self, nb::handle spec) {
  auto training = read<HeldRows>(spec, "training");
  const HeldRows validation = read<std::optional<HeldRows>>(spec, "validation").value_or(HeldRows());
  api::PoolSpec own{.schema = read<Schema>(spec, "schema"),
                    .training = training.views,
                    .validation = validation.views,
                    .local_rows = read<bool>(spec, "local_rows"),
                    .switches = read<Config>(spec, "config").switches,
                    .spreads_trials = read<bool>(spec, "spreads_trials"),
                    .leaves_room = read<bool>(spec, "leaves_room")};
  api::take_pool_options(own, settings_from(read<NamedValues>(spec, "options")));
  for (const Config& config : read<std::vector<Config>>(spec, "expected"))
    own.expected.include(config.params);
  if (const auto roles = read<std::optional<Roles>>(spec, "roles")) {
    for (std::size_t fold = 0; fold < roles->shape(0); ++fold) {
      const auto* first = reinterpret_cast<const Role*>(roles->data()) + fold * roles->shape(1);
      own.folds.emplace_back(first, first + roles->shape(1));
    }
  }
  training.arrays.insert(training.arrays.end(), validation.arrays.begin(), validation.arrays.end());
  new (self) HeldPool(std::move(own), std::move(training.arrays));
}

// [metric][job]
NumPyArray table_of(const std::vector<MetricScore>& scores) {
  std::vector<double> values;
  for (const MetricScore& score : scores) values.insert(values.end(), score.folds.begin(), score.folds.end());
  return to_numpy(std::move(values), {scores.size(), scores.empty() ? 0 : scores.front().folds.size()});
}

// [round][metric][job]
NumPyArray table_of(const std::vector<std::vector<MetricScore>>& history) {
  if (history.empty()) return to_numpy<double>({}, {0, 0, 0});
  std::vector<double> values;
  for (const std::vector<MetricScore>& scores : history) {
    for (const MetricScore& score : scores)
      values.insert(values.end(), score.folds.begin(), score.folds.end());
  }
  return to_numpy(std::move(values), {history.size(), history[0].size(), history[0][0].folds.size()});
}

NumPyArray flat(std::vector<double> values) {
  const std::size_t size = values.size();
  return to_numpy(std::move(values), {size});
}

// Signals are handled on the main thread, and only when it runs Python.
api::Heartbeat heartbeat_for(nb::handle progress) {
  return [progress](double share_done) {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(share_done);
  };
}

// `watcher` is a _watcher.Watcher, which outlives the call.
api::Callbacks callbacks_for(nb::handle watcher) {
  api::Callbacks callbacks;
  if (read<bool>(watcher, "has_objective")) {
    callbacks.objective = [watcher](int fold, std::span<const double> margins, std::span<double> gradients,
                                    std::span<double> hessians) {
      const nb::gil_scoped_acquire locked;
      const auto derivatives =
          nb::cast<Doubles>(watcher.attr("differentiate")(fold, flat({margins.begin(), margins.end()})));
      if (derivatives.size() != 2 * margins.size())
        throw nb::value_error("the derivatives have another shape");
      std::copy_n(derivatives.data(), margins.size(), gradients.begin());
      std::copy_n(derivatives.data() + margins.size(), margins.size(), hessians.begin());
    };
  }
  if (!read<bool>(watcher, "wants_rounds")) return callbacks;
  callbacks.wants_margins = read<bool>(watcher, "wants_margins");
  callbacks.after_round = [watcher](api::Round round) {
    const nb::gil_scoped_acquire locked;
    nb::list margins;
    for (std::vector<double>& of_job : round.margins) margins.append(flat(std::move(of_job)));
    auto [stop, deciding] = nb::cast<std::pair<bool, std::vector<double>>>(
        watcher.attr("after_round")(round.rounds, round.folds, table_of(round.scores), margins));
    return api::Verdict{stop, std::move(deciding)};
  };
  return callbacks;
}

// `order` is a _session.Order.
api::Trial trial_for(nb::handle order) {
  api::Trial trial{.callbacks = callbacks_for(order.attr("watcher"))};
  TrialRequest& request = trial.request;
  request.params = read<Config>(order, "config").params;
  request.rows = read<bool>(order, "on_folds") ? TrialRows::folds : TrialRows::all;
  request.keep_models = read<bool>(order, "keep_models");
  request.score = read<bool>(order, "score");
  request.keep_curve = read<bool>(order, "keep_curve");
  request.features = read<std::vector<std::uint32_t>>(order, "features");
  // A copy, since a worker may be the last to hold it, and must not need the GIL for that.
  if (auto initial = read<std::optional<Model>>(order, "initial_model"))
    request.initial_model = std::make_shared<const Model>(std::move(*initial));
  return trial;
}

nb::list evaluate(HeldPool& self, const nb::list& orders, nb::handle progress) {
  std::vector<api::Trial> trials;
  for (const nb::handle order : orders) trials.push_back(trial_for(order));
  nb::list outcomes;
  for (api::Outcome& outcome :
       self.without_gil([&](api::Pool& pool) { return pool.evaluate(trials, heartbeat_for(progress)); })) {
    TrialResult& result = outcome.result;
    outcomes.append(nb::make_tuple(result.failure, outcome.stopped, result.rounds_run, result.best_round,
                                   table_of(result.scores), table_of(outcome.history),
                                   std::move(result.models)));
  }
  return outcomes;
}

using Range = std::tuple<double, double, std::optional<double>, bool>;  // low, high, step, log
using Axis = std::tuple<std::string, std::vector<ParamValue>, std::optional<Range>>;

Space space_from(const NamedValues& fixed, const std::vector<Axis>& axes) {
  std::vector<Dimension> dimensions;
  for (const auto& [name, listed, range] : axes) {
    if (range) {
      const auto& [low, high, step, log] = *range;
      dimensions.emplace_back(name, Interval{low, high, step, log});
    } else {
      dimensions.emplace_back(name, listed);
    }
  }
  return {settings_from(fixed), std::move(dimensions)};
}

nb::object tuple_of(const TrialRecord& trial) {
  return nb::make_tuple(trial.number, std::string(name_of(trial.state)), trial.point, trial.failure,
                        trial.rounds_run, trial.best_round, table_of(trial.scores));
}

nb::object sweep(HeldPool& self, const Space& space, const NamedValues& options, nb::handle watcher,
                 nb::handle after_trial, nb::handle progress) {
  const Strategy strategy(space, api::search_spec_from(settings_from(options), space));
  const api::Callbacks callbacks = callbacks_for(watcher);
  const auto has_seen_enough = [&](const TrialRecord& trial) {
    const nb::gil_scoped_acquire locked;
    return nb::cast<bool>(after_trial(tuple_of(trial)));
  };
  const History history = self.without_gil([&](api::Pool& pool) {
    return pool.sweep(strategy, callbacks, has_seen_enough, heartbeat_for(progress));
  });
  nb::list trials;
  for (const auto& [number, trial] : history.trials()) trials.append(tuple_of(trial));
  return nb::make_tuple(trials, history.best() != nullptr ? history.best()->number : -1);
}

nb::object select(HeldPool& self, const Config& config, std::size_t features, std::size_t step,
                  std::size_t fewest, nb::handle watcher, nb::handle progress) {
  const api::Callbacks callbacks = callbacks_for(watcher);
  const Elimination found = self.without_gil([&](api::Pool& pool) {
    return pool.select(config.params, elimination_sizes(features, step, fewest), callbacks,
                       heartbeat_for(progress));
  });
  nb::list sizes;
  for (const Elimination::Size& size : found.sizes)
    sizes.append(nb::make_tuple(size.features, size.rounds, table_of(size.scores)));
  std::vector<std::size_t> ranks(features);
  for (std::size_t feature = 0; feature < features; ++feature) ranks[feature] = found.rank(feature);
  return nb::make_tuple(sizes, found.best, ranks);
}

nb::object status_of(HeldPool& self) {
  const api::PoolStatus status = self.without_gil([](api::Pool& pool) { return pool.status(); });
  return nb::make_tuple(status.device, status.ranks, status.shards, status.plans_made,
                        status.memory.planned_bytes, status.memory.peak_bytes,
                        status.memory.allocations_after_start, status.notes);
}

NumPyArray roles_of(HeldPool& self) {
  const std::vector<Fold> folds = self.without_gil([](api::Pool& pool) { return pool.folds(); });
  std::vector<std::uint8_t> roles;
  for (const Fold& fold : folds) {
    for (const Role role : fold) roles.push_back(static_cast<std::uint8_t>(role));
  }
  return to_numpy(std::move(roles), {folds.size(), folds.empty() ? 0 : folds.front().size()});
}

}  // namespace

void bind_pool(nb::module_& module) {
  nb::class_<Space>(module, "Space")
      .def("__init__", [](Space* self, const NamedValues& fixed,
                          const std::vector<Axis>& axes) { new (self) Space(space_from(fixed, axes)); })
      .def_prop_ro("first_point", [](const Space& self) {
        Point point;
        for (const Dimension& dimension : self.dimensions()) point.push_back(dimension.at(0));
        return point;
      });
  nb::class_<HeldPool>(module, "Pool")
      .def("__init__", &open_pool)
      .def("evaluate", &evaluate, nb::arg(), nb::arg().none())
      .def("sweep", &sweep, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("select", &select, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("status", &status_of)
      .def("roles", &roles_of);
}

}  // namespace shardboost::python
