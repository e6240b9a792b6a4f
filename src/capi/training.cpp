// The C API's training, cross-validation, pools and searches.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "capi/boundary.hpp"
#include "capi/table.hpp"
#include "core/objective/objective.hpp"
#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "run/options.hpp"
#include "run/pool/pool.hpp"

struct shardboost_pool {
  shardboost::capi::ReadRows training;
  shardboost::capi::ReadRows validation;
  std::optional<shardboost::Pool> pool;
};

namespace shardboost::capi {
namespace {

struct Call {
  std::string_view command;
  const shardboost_table* table = nullptr;
  const shardboost_table* valid = nullptr;
  const shardboost_setting* settings = nullptr;
  const shardboost_setting* space = nullptr;
  const shardboost_folds* folds = nullptr;
  bool is_pool = false;
  bool refits = false;
};

void refuse_custom_objective(const Params& params) {
  if (is_custom(params.objective))
    throw InputError("a custom objective needs the Python package", ErrorCode::bad_value, "objective");
}

std::vector<Fold> read_folds(const shardboost_folds& given) {
  const std::span roles(&needed(given.roles, "roles"), given.folds * given.rows);
  if (roles.empty() || std::ranges::max(roles) > SHARDBOOST_UNUSED)
    throw InputError("roles must be SHARDBOOST_TRAIN, SHARDBOOST_HELD_OUT or SHARDBOOST_UNUSED");
  std::vector<Fold> folds(given.folds);
  for (std::size_t i = 0; i < roles.size(); ++i) folds[i / given.rows].push_back(static_cast<Role>(roles[i]));
  return folds;
}

RunSpec spec_of(const Call& call) {
  const shardboost_table& table = needed(call.table, "table");
  Settings settings = read_settings(call.settings);
  // Since version 0.1 one list may serve calls that make folds and calls that do not, if it leaves out their
  // count.
  if (call.command == "train" || call.folds != nullptr)
    std::erase_if(settings, [](const Setting& each) {
      return is_one_of(each.name, "fold_kind shuffle fold_seed gap");
    });
  Options options = table.options();
  options.add_settings(call.command, settings);
  options.space = read_space(read_settings(call.space));
  RunSpec spec = make_library_spec(call.command, std::move(options),
                                   LibraryCall{.is_pool = call.is_pool,
                                               .has_files = table.options().has("data"),
                                               .has_queries = table.has_queries(),
                                               .has_validation = call.valid != nullptr,
                                               .has_folds = call.folds != nullptr});
  refuse_custom_objective(spec.params);
  if (spec.space) check_for_command_line(spec.options.settings);
  spec.leaves_room = call.is_pool;
  spec.refits = call.refits || !spec.out.empty();
  return spec;
}

std::unique_ptr<shardboost_pool> open_pool(const Call& call) {
  RunSpec spec = spec_of(call);
  auto opened = std::make_unique<shardboost_pool>();
  opened->training = call.table->for_training(spec);
  if (call.valid != nullptr) opened->validation = call.valid->for_validation(spec, opened->training.schema);
  for (const ReadRows* read : {&opened->training, &opened->validation})
    std::ranges::for_each(read->warnings, add_warning);
  opened->pool.emplace(std::move(spec),
                       Arrays{.schema = opened->training.schema,
                              .training = opened->training.rows,
                              .validation = opened->validation.rows,
                              .folds = call.folds != nullptr ? read_folds(*call.folds) : std::vector<Fold>(),
                              .fold_keys = opened->training.fold_keys});
  add_warnings(opened->pool->log());
  return opened;
}

std::vector<Outcome> evaluate(Pool& pool, std::span<const PoolTrial> trials) {
  std::vector<Outcome> outcomes = pool.evaluate(trials);
  add_warnings(pool.log());
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (!outcomes[i].has_failed()) continue;
    const InputError error = outcomes[i].error();
    throw InputError(trials.size() > 1 ? fmt::format("trial {}: {}", i, error.what()) : error.what(),
                     error.code(), error.option());
  }
  return outcomes;
}

TrialResult run_alone(const Call& call) {
  const std::unique_ptr<shardboost_pool> opened = open_pool(call);
  Pool& pool = opened->pool.value();
  const RunSpec& spec = pool.spec();
  const PoolTrial trial{{.params = spec.params,
                         .rows = spec.folds.empty() ? TrialRows::all : TrialRows::folds,
                         .keep_models = spec.refits}};
  TrialResult result = std::move(evaluate(pool, {&trial, 1}).front().result);
  if (const auto warning = round_limit_warning(spec.params, result.best_round)) add_warning(*warning);
  if (!spec.out.empty()) pool.conclude_cv(result.models);
  add_warnings(pool.log());
  return result;
}

shardboost_result summary_of(const TrialResult& result) {
  if (result.scores.empty()) return {NAN, NAN, result.best_round, result.rounds_run, {}};
  return {
      result.scores.front().mean, result.scores.front().deviation, result.best_round, result.rounds_run, {}};
}

PoolTrial trial_of(const RunSpec& spec, const shardboost_setting* given, bool keep_models) {
  const Settings settings = overridden(spec.options.settings, read_settings(given));
  const Switches switches = switches_from(settings);
  if (switches.device != spec.devices.choice || switches.threads != spec.devices.threads)
    throw InputError("a trial cannot change the pool's device or threads; open another pool");
  const Params params = normalized(params_from(settings));
  refuse_custom_objective(params);
  return {{.params = params, .keep_models = keep_models}};
}

void hand_over(std::vector<Outcome> outcomes, shardboost_result* results, shardboost_model** models) {
  std::vector<std::unique_ptr<shardboost_model>> kept;
  for (Outcome& outcome : outcomes) {
    for (Model& model : outcome.result.models)
      kept.push_back(std::make_unique<shardboost_model>(shardboost_model{std::move(model)}));
  }
  for (std::size_t i = 0; i < outcomes.size(); ++i) results[i] = summary_of(outcomes[i].result);
  for (std::size_t i = 0; i < kept.size(); ++i) models[i] = kept[i].release();
}

void hand_over(std::optional<Model> own, shardboost_model** model) {
  if (model != nullptr) *model = own ? new shardboost_model{std::move(*own)} : nullptr;
}

}  // namespace

extern "C" {

shardboost_status shardboost_train(const shardboost_table* table, const shardboost_table* valid,
                                   const shardboost_setting* settings, shardboost_model** model,
                                   shardboost_result* result) {
  return guarded([&] {
    shardboost_model*& made = needed(model, "model");
    TrialResult trained =
        run_alone({.command = "train", .table = table, .valid = valid, .settings = settings, .refits = true});
    made = new shardboost_model{std::move(trained.models.front())};
    if (result != nullptr) *result = summary_of(trained);
  });
}

shardboost_status shardboost_cv(const shardboost_table* table, const shardboost_setting* settings,
                                shardboost_result* result) {
  return guarded([&] {
    shardboost_result& found = needed(result, "result");
    found = summary_of(run_alone({.command = "cv", .table = table, .settings = settings}));
  });
}

shardboost_status shardboost_sweep(const shardboost_table* table, const shardboost_table* valid,
                                   const shardboost_setting* space, const shardboost_setting* settings,
                                   shardboost_model** model, shardboost_search_result* result) {
  return guarded([&] {
    const std::unique_ptr<shardboost_pool> opened = open_pool({.command = "sweep",
                                                               .table = table,
                                                               .valid = valid,
                                                               .settings = settings,
                                                               .space = space,
                                                               .refits = model != nullptr});
    SweepResult found = opened->pool->sweep({}, {});
    add_warnings(opened->pool->log());
    hand_over(std::move(found.model), model);
    if (result == nullptr) return;
    *result = {NAN, NAN, 0, found.stop_status == 0 ? 1 : 0, found.history.trials().size(), 0, {}};
    if (const TrialRecord* best = found.history.best()) {
      result->score = best->scores.front().mean;
      result->deviation = best->scores.front().deviation;
      result->best_round = best->best_round;
      result->best = best->number;
    }
  });
}

shardboost_status shardboost_select(const shardboost_table* table, const shardboost_setting* settings,
                                    shardboost_predictions* ranking, shardboost_model** model,
                                    shardboost_search_result* result) {
  return guarded([&] {
    const std::unique_ptr<shardboost_pool> opened =
        open_pool({.command = "select", .table = table, .settings = settings});
    SelectResult selected = opened->pool->select({});
    add_warnings(opened->pool->log());
    const Elimination& found = selected.found;
    const bool is_finished = selected.stop_status == 0;
    const std::size_t features = is_finished ? found.last_size.size() : 0;
    auto ranks = std::make_unique<double[]>(features);
    for (std::size_t feature = 0; feature < features; ++feature)
      ranks[feature] = static_cast<double>(found.rank(feature));
    hand_over(std::move(selected.model), model);
    if (ranking != nullptr) *ranking = {ranks.release(), features, 1};
    if (result == nullptr) return;
    *result = {NAN, NAN, 0, 0, found.sizes.size(), 0, {}};
    if (!is_finished) return;
    const Elimination::Size& best = found.sizes[found.best];
    *result = {best.scores.front().mean,
               best.scores.front().deviation,
               best.rounds,
               1,
               found.sizes.size(),
               best.features,
               {}};
  });
}

shardboost_status shardboost_pool_open(const shardboost_table* table, const shardboost_setting* settings,
                                       const shardboost_folds* folds, shardboost_pool** pool) {
  return guarded([&] {
    shardboost_pool*& made = needed(pool, "pool");
    made = open_pool({.command = "cv", .table = table, .settings = settings, .folds = folds, .is_pool = true})
               .release();
  });
}

size_t shardboost_pool_folds(const shardboost_pool* pool) {
  return pool != nullptr ? pool->pool->fold_count() : 0;
}

shardboost_status shardboost_pool_evaluate(shardboost_pool* pool, const shardboost_setting* const* trials,
                                           size_t count, shardboost_callback callback, void* context,
                                           shardboost_result* results, shardboost_model** models) {
  return guarded([&] {
    if (count == 0) return;
    needed(results, "results");
    Pool& own = needed(pool, "pool").pool.value();
    std::vector<PoolTrial> batch;
    for (const shardboost_setting* given : std::span(&needed(trials, "trials"), count)) {
      PoolTrial& trial = batch.emplace_back(trial_of(own.spec(), given, models != nullptr));
      if (callback == nullptr) continue;
      trial.request.keep_curve = true;
      trial.callbacks.after_round = [=, place = batch.size() - 1](const Round& round) {
        const shardboost_round told{place, round.rounds, round.scores.at(0).mean};
        return RoundReply{callback(context, &told) != 0};
      };
    }
    hand_over(evaluate(own, batch), results, models);
  });
}

void shardboost_pool_free(shardboost_pool* pool) { delete pool; }

}  // extern "C"

}  // namespace shardboost::capi
