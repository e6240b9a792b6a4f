#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/params/descriptor.hpp"
#include "core/params/setting.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

template <class Value>
std::string names_of(std::span<const Choice<Value>> choices) {
  std::string names;
  for (const Choice<Value>& choice : choices) names.append(names.empty() ? "" : ", ").append(choice.name);
  return names;
}

std::span<const Choice<Objective>> objective_choices();  // all but custom
std::span<const Choice<Metric>> metric_choices();
std::span<const Choice<RowSampling>> row_sampling_choices();
std::span<const Choice<CategoryEncoding>> category_encoding_choices();

std::string_view name_of(Objective objective);
std::string name_of(Metric metric);  // such as "ndcg@5"
std::string_view name_of(RowSampling sampling);
std::string_view name_of(CategoryEncoding encoding);

// Each takes any spelling, and throws InputError for an unknown or unsupported one.
Objective parse_objective(const Setting& setting);
std::vector<Metric> parse_metrics(const Setting& setting);
RowSampling parse_row_sampling(const Setting& setting);
CategoryEncoding parse_category_encoding(const Setting& setting);

// XGBoost's tweedie-nloglik@P has a power of its own. Throws InputError unless that is `power`.
void check_tweedie_power(const Setting& metrics, double power);

// The rivals' second ways to choose row sampling and metrics.
void apply_boosting(Params& params, const Setting& setting);
void apply_eval_at(Params& params, const Setting& setting);

}  // namespace shardboost
