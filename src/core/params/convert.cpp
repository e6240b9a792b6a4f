#include "core/params/convert.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/metric_traits.hpp"
#include "core/params/names.hpp"
#include "core/params/rival_table.hpp"
#include "core/params/table.hpp"

namespace shardboost {
namespace {

using GivenSettings = std::map<std::string_view, const Setting*>;  // by canonical name

void check_metrics(const Params& params, const GivenSettings& given) {
  for (const Metric metric : params.metrics) {
    if (applies_to(metric, params.objective)) continue;
    std::string fitting;
    for (const Choice<Metric>& choice : metric_choices()) {
      if (applies_to(choice.value, params.objective)) fitting += fmt::format("{}, ", choice.name);
    }
    refuse(*given.at("metric"),
           fmt::format("metric {} does not apply to objective {}; use {}or another objective",
                       name_of(metric), name_of(params.objective), fitting));
  }
}

// These two change a model only beside certain values of other parameters.
void check_rival_policies(const Params& params, const GivenSettings& given) {
  if (const auto policy = given.find("grow_policy");
      policy != given.end() && as_word(policy->second->value) == "depthwise" && params.max_leaves != 0) {
    refuse(*policy->second,
           "grow_policy = depthwise is not supported under a limit on leaves, where the best leaf splits "
           "first; limit max_depth alone, or give lossguide");
  }
  if (const auto first_only = given.find("first_metric_only");
      first_only != given.end() && as_boolean(first_only->second->value) == false &&
      params.early_stopping != 0 && params.metrics.size() > 1) {
    refuse(
        *first_only->second,
        "first_metric_only = false is not supported: the first metric decides early stopping; leave it out");
  }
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
  Params params;
  GivenSettings given;
  for (const Setting& setting : settings) {
    const auto [first, is_new] = given.emplace(canonical_name(setting), &setting);
    if (const ParamSpec* spec = find_param(setting.name)) {
      const auto earlier = spec->get(params);
      spec->set(params, setting);
      if (!is_new && spec->get(params) != earlier) refuse_conflict(*first->second, setting);
    } else {
      find_rival_param(setting.name)->check(setting);
    }
  }
  if (params.max_depth != 0 && !given.contains("max_leaves")) params.max_leaves = 0;
  check_metrics(params, given);
  check_rival_policies(params, given);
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
  return params;
}

void check_setting(const Setting& setting) {
  const std::string_view name = canonical_name(setting);
  if (const ParamSpec* spec = find_param(name)) {
    Params scratch;
    spec->set(scratch, setting);
  } else {
    find_rival_param(name)->check(setting);
  }
}

}  // namespace shardboost
