#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/params/setting.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

template <class Value>
struct Choice {
  Value value;
  std::string_view name;
  std::string_view aliases;  // separated by spaces
  std::string_view help;
};

std::span<const Choice<Objective>> objective_choices();
std::span<const Choice<Metric>> metric_choices();

std::string_view name_of(Objective objective);
std::string_view name_of(Metric metric);

// Each takes any spelling, and throws InputError for an unknown or unsupported one.
Objective parse_objective(const Setting& setting);
std::vector<Metric> parse_metrics(const Setting& setting);

}  // namespace shardboost
