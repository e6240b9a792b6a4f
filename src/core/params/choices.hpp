#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/params/descriptor.hpp"
#include "core/params/setting.hpp"
#include "core/params/words.hpp"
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

// The words for each other enumeration among the parameters, in its order.
constexpr std::string_view words_of(RowSampling /*any*/) { return "bagging goss"; }
constexpr std::string_view words_of(CategoryEncoding /*any*/) { return "sets means both"; }
constexpr std::string_view words_of(Boosting /*any*/) { return "gbdt dart rf"; }
constexpr std::string_view words_of(GrowPolicy /*any*/) { return "lossguide depthwise"; }
constexpr std::string_view words_of(MultiStrategy /*any*/) { return "one_output_per_tree multi_output_tree"; }
constexpr std::string_view words_of(DropNormalization /*any*/) { return "average tree forest"; }
constexpr std::string_view words_of(AftDistribution /*any*/) { return "normal logistic extreme"; }

template <class Value>
concept Worded = requires(Value value) {
  words_of(value);
};

std::string_view name_of(Objective objective);
std::string name_of(Metric metric);  // such as "ndcg@5"
template <Worded Value>
std::string_view name_of(Value value) {
  return split(words_of(value))[static_cast<std::size_t>(value)];
}

// Each takes any spelling, and throws InputError for an unknown or unsupported one.
Objective parse_objective(const Setting& setting);
std::vector<Metric> parse_metrics(const Setting& setting);
std::size_t parse_word(const Setting& setting, std::string_view words);
template <Worded Value>
Value parse_choice(const Setting& setting) {
  return static_cast<Value>(parse_word(setting, words_of(Value{})));
}

// XGBoost's tweedie-nloglik@P has a power of its own. Throws InputError unless that is `power`.
void check_tweedie_power(const Setting& metrics, double power);

// The rivals' second ways to choose row sampling, DART's rules and metrics.
void apply_boosting(Params& params, const Setting& setting);
void apply_sample_type(Params& params, const Setting& setting);
void apply_xgboost_dart_mode(Params& params, const Setting& setting);
void apply_eval_at(Params& params, const Setting& setting);

}  // namespace shardboost
