#include "run/pool/pool.hpp"

#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "bindings.hpp"
#include "run/spec.hpp"

namespace shardboost::python {
namespace {

using Doubles = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
using Roles = nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

class HeldPool {
 public:
  HeldPool(RunSpec spec, Arrays views, std::vector<Array> arrays) : arrays_(std::move(arrays)) {
    const Unlocked unlocked;
    pool_ = std::make_unique<Pool>(std::move(spec), std::move(views));
  }
  HeldPool(const HeldPool&) = delete;
  HeldPool& operator=(const HeldPool&) = delete;

  ~HeldPool() {
    const Unlocked unlocked;
    pool_.reset();
  }

  StoredLog& log() { return pool_->log(); }
  [[nodiscard]] const RunSpec& spec() const { return pool_->spec(); }

  template <class Call>
  auto without_gil(Call call) {
    const Unlocked unlocked;
    return call(*pool_);
  }

 private:
  std::vector<Array> arrays_;
  std::unique_ptr<Pool> pool_;
};

template <class T>
T read(nb::handle object, const char* name) {
  return nb::cast<T>(object.attr(name));
}

// `given` is a _opening.PoolSpec.
RunSpec spec_from(nb::handle given, const Arrays& arrays, bool has_validation) {
  const auto command = nb::cast<std::string>(given.attr("command"));
  Options options;
  options.add_settings(command, settings_from(read<NamedValues>(given, "settings")));
  if (const auto space = read<std::optional<Space>>(given, "space")) options.space = space->dimensions();
  std::optional<TableFacts> table;
  if (const auto rows = read<std::optional<std::int64_t>>(given, "built_in_rows"))
    table = TableFacts::of(arrays.schema, *rows);
  RunSpec spec = make_library_spec(command, std::move(options),
                                   LibraryCall{.is_pool = read<bool>(given, "is_pool"),
                                               .classes = !arrays.schema.classes.empty(),
                                               .has_queries = arrays.training.queries.data != nullptr,
                                               .has_validation = has_validation,
                                               .has_folds = read<bool>(given, "has_own_folds"),
                                               .table = table});
  spec.declared_classes = 0;  // Python has checked them, as it numbers the classes itself
  spec.leaves_room = read<bool>(given, "leaves_room");
  spec.refits = read<bool>(given, "refits");
  std::tie(spec.metric.custom_name, spec.metric.is_negated) =
      read<std::pair<std::string, bool>>(given, "custom_metric");
  for (const Config& config : read<std::vector<Config>>(given, "expected"))
    spec.demand.include(config.params);
  return spec;
}

void open_pool(HeldPool* self, nb::handle given) {
  auto training = read<HeldRows>(given, "training");
  const auto validation = read<std::optional<HeldRows>>(given, "validation");
  Arrays arrays{.schema = read<Schema>(given, "schema"),
                .training = training.views,
                .local_rows = read<bool>(given, "local_rows")};
  if (validation) {
    arrays.validation = validation->views;
    training.arrays.insert(training.arrays.end(), validation->arrays.begin(), validation->arrays.end());
  }
  if (const auto roles = read<std::optional<Roles>>(given, "roles")) {
    for (std::size_t fold = 0; fold < roles->shape(0); ++fold) {
      const auto* first = reinterpret_cast<const Role*>(roles->data()) + fold * roles->shape(1);
      arrays.folds.emplace_back(first, first + roles->shape(1));
    }
  }
  RunSpec spec = spec_from(given, arrays, validation.has_value());
  new (self) HeldPool(std::move(spec), std::move(arrays), std::move(training.arrays));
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

Poll poll_for(nb::handle progress) {
  return [progress](double share_done, const std::string& status) {
    const Locked locked;
    locked.handle_signals();
    if (!progress.is_none()) locked.call(progress, share_done, text_of(status));
  };
}

// `watcher` is a _watcher.Watcher, which outlives the call.
Callbacks callbacks_for(nb::handle watcher) {
  Callbacks callbacks;
  if (read<bool>(watcher, "has_objective")) {
    callbacks.objective = [watcher](int fold, std::span<const double> margins, std::span<double> gradients,
                                    std::span<double> hessians) {
      const Locked locked;
      const auto derivatives = nb::cast<Doubles>(
          locked.call(watcher.attr("differentiate"), fold, flat({margins.begin(), margins.end()})));
      if (derivatives.size() != 2 * margins.size())
        throw nb::value_error("the derivatives have another shape");
      std::copy_n(derivatives.data(), margins.size(), gradients.begin());
      std::copy_n(derivatives.data() + margins.size(), margins.size(), hessians.begin());
    };
  }
  if (!read<bool>(watcher, "wants_rounds")) return callbacks;
  callbacks.wants_margins = read<bool>(watcher, "wants_margins");
  callbacks.after_round = [watcher](Round round) {
    const Locked locked;
    nb::list margins;
    for (std::vector<double>& of_job : round.margins) margins.append(flat(std::move(of_job)));
    auto [stop, deciding] = nb::cast<std::pair<bool, std::vector<double>>>(
        locked.call(watcher.attr("after_round"), round.rounds, round.folds, table_of(round.scores), margins));
    return RoundReply{stop, std::move(deciding)};
  };
  return callbacks;
}

// `order` is a _session.Order.
PoolTrial trial_for(nb::handle order) {
  PoolTrial trial{.callbacks = callbacks_for(order.attr("watcher"))};
  TrialRequest& request = trial.request;
  request.params = read<Config>(order, "config").params;
  request.rows = read<bool>(order, "on_folds") ? TrialRows::folds : TrialRows::all;
  request.keep_models = read<bool>(order, "keep_models");
  request.score = read<bool>(order, "score");
  request.keep_curve = read<bool>(order, "keep_curve");

  // A copy, since a worker may be the last to hold it, and must not need the GIL for that.
  if (auto initial = read<std::optional<Model>>(order, "initial_model"))
    request.initial_model = std::make_shared<const Model>(std::move(*initial));
  return trial;
}

nb::list evaluate(HeldPool& self, const nb::list& orders, nb::handle progress) {
  std::vector<PoolTrial> trials;
  for (const nb::handle order : orders) trials.push_back(trial_for(order));
  nb::list outcomes;
  for (Outcome& outcome :
       self.without_gil([&](Pool& pool) { return pool.evaluate(trials, poll_for(progress)); })) {
    TrialResult& result = outcome.result;
    const InputError error = outcome.error();
    outcomes.append(
        nb::make_tuple(nb::make_tuple(text_of(result.failure), name_of(error.code()).data(), error.option()),
                       outcome.end == TrialEnd::stopped, result.rounds_run, result.best_round,
                       table_of(result.scores), table_of(outcome.history), std::move(result.models)));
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
  return nb::make_tuple(trial.number, std::string(name_of(trial.state)), trial.point, text_of(trial.failure),
                        trial.rounds_run, trial.best_round, table_of(trial.scores));
}

nb::object sweep(HeldPool& self, nb::handle watcher, nb::handle after_trial, nb::handle progress) {
  const Callbacks callbacks = callbacks_for(watcher);
  const auto has_seen_enough = [&](const TrialRecord& trial) {
    const Locked locked;
    return nb::cast<bool>(locked.call(after_trial, tuple_of(trial)));
  };
  SweepResult result = self.without_gil(
      [&](Pool& pool) { return pool.sweep(callbacks, has_seen_enough, poll_for(progress)); });
  nb::list trials;
  for (const auto& [number, trial] : result.history.trials()) trials.append(tuple_of(trial));
  const Findings& found = result.findings;
  return nb::make_tuple(trials, result.history.best() != nullptr ? result.history.best()->number : -1,
                        result.stop_status == 0, std::move(result.model), flat(std::move(result.held_out)),
                        std::move(result.ensemble),
                        nb::make_tuple(found.default_score, found.corrected_score, found.ensemble_score,
                                       found.ensemble, found.cautions));
}

std::vector<std::string> searched_names(const HeldPool& self) {
  std::vector<std::string> names;
  for (const Dimension& dimension : self.spec().space->dimensions()) names.push_back(dimension.name());
  return names;
}

nb::object select(HeldPool& self, nb::handle watcher, nb::handle progress) {
  const Callbacks callbacks = callbacks_for(watcher);
  SelectResult result =
      self.without_gil([&](Pool& pool) { return pool.select(callbacks, poll_for(progress)); });
  const Elimination& found = result.found;
  nb::list sizes;
  for (const Elimination::Size& size : found.sizes)
    sizes.append(nb::make_tuple(size.features, size.rounds, table_of(size.scores)));
  std::vector<std::size_t> ranks(found.last_size.size());
  for (std::size_t feature = 0; feature < ranks.size(); ++feature) ranks[feature] = found.rank(feature);
  return nb::make_tuple(sizes, found.best, ranks, std::move(result.model));
}

NumPyArray conclude_cv(HeldPool& self, const std::vector<Model>& models) {
  return flat(self.without_gil([&](Pool& pool) { return pool.conclude_cv(models); }));
}

nb::list take_messages(HeldPool& self) {
  nb::list lines;
  for (const StoredLog::Line& line : self.log().take())
    lines.append(nb::make_tuple(line.is_warning, text_of(line.text)));
  return lines;
}

nb::object status_of(HeldPool& self) {
  const PoolStatus status = self.without_gil([](Pool& pool) { return pool.status(); });
  return nb::make_tuple(status.device, status.ranks, status.shards, status.plans_made,
                        status.memory.planned_bytes, status.memory.peak_bytes,
                        status.memory.allocations_after_start);
}

NumPyArray roles_of(HeldPool& self) {
  const std::vector<Fold> folds = self.without_gil([](Pool& pool) { return pool.folds(); });
  std::vector<std::uint8_t> roles;
  for (const Fold& fold : folds) {
    for (const Role role : fold) roles.push_back(static_cast<std::uint8_t>(role));
  }
  return to_numpy(std::move(roles), {folds.size(), folds.empty() ? 0 : folds.front().size()});
}

}  // namespace

void bind_pool(nb::module_& module) {
  module.attr("MANY_LABEL_VALUES") = LabelFacts::kManyValues;
  module.def("infer_objective", [](bool are_numbers, bool are_whole, std::size_t distinct) {
    const auto [name, note] = infer_objective({are_numbers, are_whole, distinct});
    return std::pair(name, note);
  });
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
      .def("sweep", &sweep, nb::arg(), nb::arg(), nb::arg().none())
      .def("searched", &searched_names)
      .def("select", &select, nb::arg(), nb::arg().none())
      .def("conclude_cv", &conclude_cv)
      .def("take_messages", &take_messages)
      .def("status", &status_of)
      .def("roles", &roles_of);
}

}  // namespace shardboost::python
