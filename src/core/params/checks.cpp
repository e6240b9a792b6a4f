#include "core/params/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "core/metric/metric_traits.hpp"
#include "core/params/choices.hpp"

namespace shardboost {
namespace {

const Setting& either(const GivenSettings& given, std::string_view first, std::string_view second) {
  return *given.at(given.contains(first) ? first : second);
}

void check_metrics(const Params& params, const GivenSettings& given) {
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
      strategy != given.end() && parse_row_sampling(*strategy->second) != RowSampling::goss) {
    refuse_conflict(*strategy->second, *given.at("boosting"));
  }
  if (params.subsample < 1 && params.subsample_freq != 0) {
    const Setting& share = *given.at("subsample");
    refuse(share, fmt::format("{} = {} cannot be combined with goss, which draws its own rows; leave it out, "
                              "and set top_rate and other_rate",
                              share.name, params.subsample));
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

bool is_monotone(const Params& params) {
  return std::ranges::any_of(params.monotone_constraints,
                             [](const NamedNumber& direction) { return direction.value != 0; });
}

void check_together(const Params& params, const GivenSettings& given) {
  check_metrics(params, given);
  check_goss(params, given);
  check_class_weights(params, given);
  check_monotone(params, given);
  check_rival_policies(params, given);
}

}  // namespace shardboost
