#include "core/params/convert.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "core/metric/metric_traits.hpp"
#include "core/params/checks.hpp"
#include "core/params/names.hpp"
#include "core/params/rival_table.hpp"
#include "core/params/table.hpp"

namespace shardboost {
namespace {

// What a setting of this parameter gives when nothing else is set.
Params set_alone(const ParamSpec& spec, const Setting& setting) {
  Params params{.objective = Objective::lambdarank};  // under which eval_at shows
  spec.set(params, setting);
  return params;
}

// A flag that says false does not undo class_weight = balanced, and amendments build on the rest.
bool is_set_last(const ParamSpec& spec) { return spec.is_amendment() || spec.name == "class_weight"; }

void reset_unused_loss_shapes(Params& params) {
  const auto reset_unless_used = [&](std::string_view name) {
    const auto reads_it = [&](Metric metric) { return spec_of(metric).parameter == name; };
    if (name.empty() || spec_of(params.objective).parameter == name ||
        std::ranges::any_of(params.metrics, reads_it))
      return;
    find_param(name)->set(params, {std::string(name), real_param(Params(), name)});
  };
  for (const ObjectiveSpec& spec : objectives::List::kSpecs) reset_unless_used(spec.parameter);
  for (const MetricSpec& spec : metrics::List::kSpecs) reset_unless_used(spec.parameter);
}

}  // namespace

Settings settings_of(const Params& params) {
  Settings settings;
  for (const ParamSpec& spec : param_table()) {
    if (auto value = spec.get(params)) settings.push_back({std::string(spec.name), std::move(*value)});
  }
  return settings;
}

Params params_from(std::span<const Setting> settings) {
  GivenSettings given;
  for (const Setting& setting : settings) {
    const auto [first, is_new] = given.emplace(canonical_name(setting), &setting);
    const ParamSpec* spec = is_new ? nullptr : find_param(setting.name);
    if (spec != nullptr && set_alone(*spec, *first->second) != set_alone(*spec, setting)) {
      refuse_conflict(*first->second, setting);
    }
  }
  Params params;
  for (const bool last : {false, true}) {
    for (const ParamSpec& spec : param_table()) {
      if (is_set_last(spec) == last && given.contains(spec.name)) spec.set(params, *given.at(spec.name));
    }
  }
  if (params.max_depth != 0 && !given.contains("max_leaves")) params.max_leaves = 0;
  for (const Setting& setting : settings) {
    const RivalParam* rival = find_rival_param(setting.name);
    if (rival != nullptr && (rival->matters == nullptr || rival->matters(params))) rival->check(setting);
  }
  check_together(params, given);
  return params;
}

Params normalized(Params params) {
  Params without_metrics = params;
  without_metrics.metrics.clear();
  if (params.metrics == metrics_of(without_metrics)) params.metrics.clear();
  params.min_child_samples = std::max(params.min_child_samples, 1);
  if (params.subsample == 1 || params.subsample_freq == 0) {
    params.subsample = 1;
    params.subsample_freq = 1;
  }
  if (params.data_sample_strategy != RowSampling::goss) {
    params.top_rate = Params().top_rate;
    params.other_rate = Params().other_rate;
  }
  reset_unused_loss_shapes(params);
  if (!is_monotone(params)) params.monotone_constraints.clear();
  for (auto* list : {&params.monotone_constraints, &params.class_weight}) {
    std::ranges::stable_sort(*list, {}, &NamedNumber::name);
  }
  return params;
}

void check_setting(const Setting& setting) {
  const std::string_view name = canonical_name(setting);
  if (const ParamSpec* spec = find_param(name)) {
    set_alone(*spec, setting);
  } else if (const RivalParam* rival = find_rival_param(name); rival->matters == nullptr) {
    rival->check(setting);
  }
}

void check_for_command_line(std::span<const Setting> settings) {
  for (const Setting& setting : settings) {
    if (canonical_name(setting) != "objective" || !is_custom(parse_objective(setting))) continue;
    refuse(setting, "objective custom needs a function, which only Python can give; here use one of " +
                        names_of(objective_choices()));
  }
}

}  // namespace shardboost
