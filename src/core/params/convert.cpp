#include "core/params/convert.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "core/metric/metric_traits.hpp"
#include "core/objective/base_margins.hpp"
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

void reset_unused_rules(Params& params) {
  const Params usual;
  const auto reset_if = [&](bool is_unused, auto... members) {
    if (is_unused) ((params.*members = usual.*members), ...);
  };
  reset_if(params.boosting != Boosting::dart, &Params::drop_rate, &Params::max_drop, &Params::skip_drop,
           &Params::one_drop, &Params::uniform_drop, &Params::normalize_type, &Params::drop_seed);
  reset_if(params.boosting == Boosting::rf, &Params::learning_rate_schedule);
  if (params.boosting == Boosting::rf) params.learning_rate = 1;
  reset_if(params.max_leaves == 0, &Params::grow_policy);
  reset_if(params.early_stopping == 0, &Params::early_stopping_min_delta);
  reset_if(params.objective != Objective::aft, &Params::aft_distribution);
  reset_if(!has_output_per_quantile(params), &Params::sort_quantiles);
  reset_if(!params.use_missing, &Params::zero_as_missing);
}

using GivenSettings = std::map<std::string_view, const Setting*>;  // by canonical name

const Setting& either(const GivenSettings& given, std::string_view first, std::string_view second) {
  return *given.at(given.contains(first) ? first : second);
}

void check_metrics_apply(const Params& params, const GivenSettings& given) {
  if (!given.contains("metric")) return;
  const Setting& asked = *given.at("metric");
  check_tweedie_power(asked, params.tweedie_variance_power);
  for (const Metric metric : params.metrics) {
    if (applies_to(metric, params.objective)) continue;
    std::string fitting;
    for (const Choice<Metric>& choice : metric_choices()) {
      if (applies_to(choice.value, params.objective)) fitting += fmt::format("{}, ", choice.name);
    }
    refuse(asked, fmt::format("metric {} does not apply to objective {}; use {}or another objective",
                              name_of(metric), name_of(params.objective), fitting));
  }
}

void check_goss(const Params& params, const GivenSettings& given) {
  if (params.data_sample_strategy != RowSampling::goss) return;
  if (const auto strategy = given.find("data_sample_strategy");
      strategy != given.end() && parse_choice<RowSampling>(*strategy->second) != RowSampling::goss) {
    refuse_conflict(*strategy->second, *given.at("boosting"));
  }
  for (const std::string_view name : {"subsample", "pos_bagging_fraction", "neg_bagging_fraction"}) {
    if (real_param(params, name) == 1 || params.subsample_freq == 0) continue;
    const Setting& share = *given.at(name);
    refuse(share, fmt::format("{} = {} cannot be combined with goss, which draws its own rows; leave it out, "
                              "and set top_rate and other_rate",
                              share.name, real_param(params, name)));
  }
  if (params.top_rate + params.other_rate > 1) {
    refuse(either(given, "other_rate", "top_rate"),
           fmt::format("top_rate = {} and other_rate = {} are shares of all rows, and sum to more than 1; "
                       "lower one",
                       params.top_rate, params.other_rate));
  }
}

void check_class_weights(const Params& params, const GivenSettings& given) {
  const auto refuse_for_objective = [&](const Setting& setting, std::string_view needed) {
    refuse(setting, fmt::format("{} needs objective {}, not {}; give each row a weight instead", setting.name,
                                needed, name_of(params.objective)));
  };
  if (params.scale_pos_weight != 1 && !is_binary(params.objective)) {
    refuse_for_objective(*given.at("scale_pos_weight"), "binary");
  }
  for (const std::string_view name : {"pos_bagging_fraction", "neg_bagging_fraction"}) {
    if (real_param(params, name) != 1 && !is_binary(params.objective))
      refuse_for_objective(*given.at(name), "binary");
  }
  if (is_classification(params.objective)) return;
  if (!params.class_weight.empty()) refuse_for_objective(*given.at("class_weight"), "binary or multiclass");
  if (params.balance_classes) {
    refuse_for_objective(either(given, "balance_classes", "class_weight"), "binary or multiclass");
  }
}

void check_monotone(const Params& params, const GivenSettings& given) {
  if (!is_monotone(params) || !has_median_leaves(params.objective)) return;
  const Setting& constraints = *given.at("monotone_constraints");
  refuse(constraints, fmt::format("{} cannot hold under objective {}, whose leaves are quantiles of their "
                                  "rows; use huber or l2, or leave the constraints out",
                                  constraints.name, name_of(params.objective)));
}

void check_path_smooth(const Params& params, const GivenSettings& given) {
  if (params.path_smooth == 0 || !has_median_leaves(params.objective)) return;
  refuse(*given.at("path_smooth"),
         fmt::format("path_smooth cannot apply under objective {}, whose leaves are quantiles of their rows; "
                     "use huber or l2, or leave it out",
                     name_of(params.objective)));
}

void check_quantiles(const Params& params, const GivenSettings& given) {
  if (params.quantiles.empty()) return;
  const Setting& list = *given.at("quantile");
  if (params.objective != Objective::quantile)
    refuse(list, fmt::format("a list for {} needs objective quantile, not {}", list.name,
                             name_of(params.objective)));
  if (params.sort_quantiles &&
      std::ranges::adjacent_find(params.quantiles, std::greater_equal()) != params.quantiles.end())
    refuse_value(list, "in ascending order, with none twice");
  if (std::ranges::any_of(params.metrics, [](Metric metric) { return metric != Metric::quantile; }))
    refuse(*given.at("metric"),
           "several quantiles are scored by the metric quantile alone; leave the others out");
}

void check_vector_leaves(const Params& params, const GivenSettings& given) {
  if (params.multi_strategy != MultiStrategy::multi_output_tree) return;
  if (params.data_sample_strategy == RowSampling::goss ||
      std::min(params.pos_bagging_fraction, params.neg_bagging_fraction) < 1) {
    refuse(*given.at("multi_strategy"),
           "multi_output_tree needs the same rows for every output, which goss and bagging by class do not "
           "draw; use subsample, or one_output_per_tree");
  }
}

void check_base_score(const Params& params, const GivenSettings& given) {
  if (!params.base_score || !std::isnan(margin_for(params.objective, *params.base_score))) return;
  refuse_value(*given.at("base_score"),
               fmt::format("{} under objective {}",
                           spec_of(params.objective).link == Link::log ? "above 0" : "between 0 and 1",
                           name_of(params.objective)));
}

void check_first_metric_only(const Params& params, const GivenSettings& given) {
  if (const auto first_only = given.find("first_metric_only");
      first_only != given.end() && as_boolean(first_only->second->value) == false &&
      params.early_stopping != 0 && params.metrics.size() > 1) {
    refuse(
        *first_only->second,
        "first_metric_only = false is not supported: the first metric decides early stopping; leave it out");
  }
}

// For values that are each allowed, but not together.
void check_together(const Params& params, const GivenSettings& given) {
  check_metrics_apply(params, given);
  check_goss(params, given);
  check_class_weights(params, given);
  check_monotone(params, given);
  check_path_smooth(params, given);
  check_quantiles(params, given);
  check_vector_leaves(params, given);
  check_base_score(params, given);
  check_first_metric_only(params, given);
}

}  // namespace

bool is_monotone(const Params& params) {
  return std::ranges::any_of(params.monotone_constraints,
                             [](const NamedNumber& direction) { return direction.value != 0; });
}

Settings settings_of(const Params& params) {
  Settings settings;
  for (const ParamSpec& spec : param_table()) {
    if (auto value = spec.get(params)) settings.push_back({std::string(spec.name), std::move(*value)});
  }
  return settings;
}

Params default_params(int rules_version) {
  Params params{.rules_version = rules_version};
  if (rules_version < 2) {
    params.min_data_per_level = 5;
    params.cat_l2_levels = 0;
  }
  return params;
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
  Params params =
      default_params(given.contains("rules_version")
                         ? set_alone(*find_param("rules_version"), *given.at("rules_version")).rules_version
                         : kNewestRules);
  if (given.contains("cat_l2")) params.cat_l2_levels = 0;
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
  if (params.subsample_freq == 0)
    params.subsample = params.pos_bagging_fraction = params.neg_bagging_fraction = 1;
  if (params.pos_bagging_fraction < 1 || params.neg_bagging_fraction < 1) {
    params.subsample = 1;
  } else if (params.subsample == 1) {
    params.subsample_freq = 1;
  }
  reset_unused_rules(params);
  if (params.data_sample_strategy != RowSampling::goss) {
    params.top_rate = Params().top_rate;
    params.other_rate = Params().other_rate;
  }
  if (!params.extra_trees) params.extra_seed.reset();
  reset_unused_loss_shapes(params);
  if (!is_monotone(params)) params.monotone_constraints.clear();
  for (auto* list : {&params.monotone_constraints, &params.class_weight, &params.feature_weights}) {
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
