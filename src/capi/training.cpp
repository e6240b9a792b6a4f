// The C API's training, cross-validation and pools.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "api/options.hpp"
#include "api/pool.hpp"
#include "api/process.hpp"
#include "capi/boundary.hpp"
#include "capi/table.hpp"
#include "core/params/convert.hpp"
#include "core/params/names.hpp"

struct shardboost_pool {
  shardboost::Settings settings;
  shardboost::capi::ReadRows training;
  shardboost::capi::ReadRows validation;
  std::optional<shardboost::api::Pool> pool;
};

namespace shardboost::capi {
namespace {

constexpr int kDefaultFolds = 5;

Params params_of(const Settings& settings) {
  Params params = normalized(params_from(settings));
  if (params.objective == Objective::custom) throw InputError("a custom objective needs the Python package");
  return params;
}

std::vector<Fold> read_folds(const shardboost_folds& given) {
  const std::span roles(&needed(given.roles, "roles"), given.folds * given.rows);
  if (roles.empty() || std::ranges::max(roles) > SHARDBOOST_UNUSED)
    throw InputError("roles must be SHARDBOOST_TRAIN, SHARDBOOST_HELD_OUT or SHARDBOOST_UNUSED");
  std::vector<Fold> folds(given.folds);
  for (std::size_t i = 0; i < roles.size(); ++i) folds[i / given.rows].push_back(static_cast<Role>(roles[i]));
  return folds;
}

// `spec` has what the settings do not decide.
std::unique_ptr<shardboost_pool> open_pool(const shardboost_table& table, const shardboost_table* valid,
                                           Settings settings, bool deals_folds, api::PoolSpec spec) {
  if (deals_folds) settings.insert(settings.begin(), {"folds", std::int64_t{kDefaultFolds}});
  auto opened = std::make_unique<shardboost_pool>();
  api::PoolSpec without_rows;
  opened->settings = api::take_pool_options(without_rows, settings);
  if (!deals_folds && without_rows.fold_spec)
    throw InputError("this call does not make folds; leave folds out");
  const Params params = params_of(opened->settings);
  opened->training = table.for_training(params);
  if (valid != nullptr) opened->validation = valid->for_validation(params, opened->training.schema);

  spec.schema = opened->training.schema;
  spec.training = opened->training.rows;
  spec.validation = opened->validation.rows;
  spec.switches = switches_from(opened->settings);
  api::take_pool_options(spec, settings);
  opened->pool.emplace(std::move(spec));
  return opened;
}

std::vector<api::Outcome> run_trials(shardboost_pool& pool, std::span<const api::Trial> trials) {
  std::vector<api::Outcome> outcomes = pool.pool->evaluate(trials);
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const std::string& failure = outcomes[i].result.failure;
    if (!failure.empty())
      throw InputError(trials.size() > 1 ? fmt::format("trial {}: {}", i, failure) : failure);
  }
  return outcomes;
}

TrialResult run_alone(shardboost_pool& pool, TrialRows rows) {
  const api::Trial trial{
      {.params = params_of(pool.settings), .rows = rows, .keep_models = rows == TrialRows::all}};
  return std::move(run_trials(pool, {&trial, 1}).front().result);
}

shardboost_result summary_of(const TrialResult& result) {
  if (result.scores.empty()) return {NAN, NAN, result.best_round, result.rounds_run, {}};
  return {
      result.scores.front().mean, result.scores.front().deviation, result.best_round, result.rounds_run, {}};
}

api::Trial trial_of(const shardboost_pool& pool, const shardboost_setting* given, bool keep_models) {
  const Settings settings = overridden(pool.settings, read_settings(given));
  const Switches switches = switches_from(settings);
  const Switches& own = pool.pool->spec().switches;
  if (switches.device != own.device || switches.threads != own.threads)
    throw InputError("a trial cannot change the pool's device or threads; open another pool");
  return {{.params = params_of(settings), .keep_models = keep_models}};
}

void hand_over(std::vector<api::Outcome> outcomes, shardboost_result* results, shardboost_model** models) {
  std::vector<std::unique_ptr<shardboost_model>> kept;
  for (api::Outcome& outcome : outcomes) {
    for (Model& model : outcome.result.models)
      kept.push_back(std::make_unique<shardboost_model>(shardboost_model{std::move(model)}));
  }
  for (std::size_t i = 0; i < outcomes.size(); ++i) results[i] = summary_of(outcomes[i].result);
  for (std::size_t i = 0; i < kept.size(); ++i) models[i] = kept[i].release();
}

}  // namespace

extern "C" {

shardboost_status shardboost_train(const shardboost_table* table, const shardboost_table* valid,
                                   const shardboost_setting* settings, shardboost_model** model,
                                   shardboost_result* result) {
  return guarded([&] {
    shardboost_model*& made = needed(model, "model");
    TrialResult trained = run_alone(
        *open_pool(needed(table, "table"), valid, read_settings(settings), false, {}), TrialRows::all);
    made = new shardboost_model{std::move(trained.models.front())};
    if (result != nullptr) *result = summary_of(trained);
  });
}

shardboost_status shardboost_cv(const shardboost_table* table, const shardboost_setting* settings,
                                shardboost_result* result) {
  return guarded([&] {
    shardboost_result& found = needed(result, "result");
    found = summary_of(run_alone(
        *open_pool(needed(table, "table"), nullptr, read_settings(settings), true, {}), TrialRows::folds));
  });
}

shardboost_status shardboost_pool_open(const shardboost_table* table, const shardboost_setting* settings,
                                       const shardboost_folds* folds, shardboost_pool** pool) {
  return guarded([&] {
    shardboost_pool*& made = needed(pool, "pool");
    api::PoolSpec spec;
    spec.spreads_trials = api::launched_processes() == nullptr;
    spec.leaves_room = true;
    if (folds != nullptr) spec.folds = read_folds(*folds);
    made =
        open_pool(needed(table, "table"), nullptr, read_settings(settings), folds == nullptr, std::move(spec))
            .release();
  });
}

size_t shardboost_pool_folds(const shardboost_pool* pool) {
  if (pool == nullptr) return 0;
  const api::PoolSpec& spec = pool->pool->spec();
  return spec.fold_spec ? spec.fold_spec->count : spec.folds.size();
}

shardboost_status shardboost_pool_evaluate(shardboost_pool* pool, const shardboost_setting* const* trials,
                                           size_t count, shardboost_callback callback, void* context,
                                           shardboost_result* results, shardboost_model** models) {
  return guarded([&] {
    if (count == 0) return;
    needed(results, "results");
    std::vector<api::Trial> batch;
    for (const shardboost_setting* given : std::span(&needed(trials, "trials"), count)) {
      api::Trial& trial = batch.emplace_back(trial_of(needed(pool, "pool"), given, models != nullptr));
      if (callback == nullptr) continue;
      trial.request.keep_curve = true;
      trial.callbacks.after_round = [=, place = batch.size() - 1](const api::Round& round) {
        const shardboost_round told{place, round.rounds, round.scores.at(0).mean};
        return api::Verdict{callback(context, &told) != 0};
      };
    }
    hand_over(run_trials(*pool, batch), results, models);
  });
}

void shardboost_pool_free(shardboost_pool* pool) { delete pool; }

}  // extern "C"

}  // namespace shardboost::capi
