#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "core/params/choices.hpp"
#include "core/params/lists.hpp"
#include "core/params/table.hpp"

namespace shardboost {
namespace {

std::optional<ParamValue> to_value(Objective objective) { return std::string(name_of(objective)); }
std::optional<ParamValue> to_value(Worded auto value) { return std::string(name_of(value)); }
std::optional<ParamValue> to_value(bool truth) { return truth; }
std::optional<ParamValue> to_value(double real) { return real; }
std::optional<ParamValue> to_value(std::int64_t integer) { return integer; }
std::optional<ParamValue> to_value(int integer) { return std::int64_t{integer}; }

template <class Number>
std::optional<ParamValue> to_value(std::optional<Number> number) {
  return number ? to_value(*number) : std::nullopt;
}

std::optional<ParamValue> to_value(const std::vector<Metric>& metrics) {
  if (metrics.empty()) return std::nullopt;
  std::vector<std::string> names;
  names.reserve(metrics.size());
  for (const Metric metric : metrics) names.push_back(name_of(metric));
  return names;
}

template <class Item>
std::optional<ParamValue> to_value(const std::vector<Item>& list) {
  if (list.empty()) return std::nullopt;
  return list_text(list);
}

bool parse_truth(const ParamSpec& spec, const Setting& setting) {
  const auto truth = as_boolean(setting.value);
  if (!truth) refuse_value(setting, spec.allowed_values());
  return *truth;
}

std::vector<NamedNumber> parse_numbers(const ParamSpec& spec, const Setting& setting) {
  using Field = ParamSpec::Field;
  std::vector<NamedNumber> numbers = parse_named_numbers(setting, spec.values_note);
  const bool names_rounds = spec.field == Field(&Params::learning_rate_schedule);
  for (const auto& [name, value] : numbers) {
    const bool is_direction = value == 0 || std::abs(value) == 1;
    if (!spec.range.holds(value) || (spec.field == Field(&Params::monotone_constraints) && !is_direction) ||
        (names_rounds && !name.empty() && as_integer(name).value_or(-1) < 0))
      refuse_value(setting, spec.values_note);
  }
  if (names_rounds)
    std::ranges::stable_sort(numbers, {}, [](const NamedNumber& change) { return as_integer(change.name); });
  return numbers;
}

void set_quantiles(Params& params, const ParamSpec& spec, const Setting& setting) {
  params.quantiles.clear();
  for (const auto& [name, value] : parse_numbers(spec, setting)) {
    if (!name.empty()) refuse_value(setting, spec.values_note);
    params.quantiles.push_back(value);
  }
  if (params.quantiles.empty()) refuse_value(setting, spec.values_note);
  if (params.quantiles.size() == 1) params.quantile = std::exchange(params.quantiles, {}).front();
}

void set_class_weights(Params& params, const ParamSpec& spec, const Setting& setting) {
  if (as_word(setting.value) == "balanced") {
    params.balance_classes = true;
    return;
  }
  params.class_weight = parse_numbers(spec, setting);
}

double parse_real(const ParamSpec& spec, const Setting& setting) {
  const auto real = as_real(setting.value);
  if (!real || !spec.range.holds(*real)) refuse_value(setting, spec.allowed_values());
  return *real == 0 ? 0 : *real;  // -0.0 would be written differently
}

std::int64_t parse_integer(const ParamSpec& spec, const Setting& setting) {
  const auto integer = as_integer(setting.value);
  if (!integer) refuse_value(setting, spec.allowed_values());
  if (spec.zero_is_no_limit && (*integer == 0 || *integer == -1)) return 0;
  if (!spec.range.holds(static_cast<double>(*integer))) refuse_value(setting, spec.allowed_values());
  return *integer;
}

int parse_int(const ParamSpec& spec, const Setting& setting) {
  constexpr int kLargest = std::numeric_limits<int>::max();
  const std::int64_t integer = parse_integer(spec, setting);
  if (integer > kLargest) refuse_value(setting, fmt::format("at most {}", kLargest));
  return static_cast<int>(integer);
}

template <class T>
T parse_as([[maybe_unused]] const ParamSpec& spec, const Setting& setting) {
  if constexpr (std::is_same_v<T, Objective>) {
    return parse_objective(setting);
  } else if constexpr (std::is_same_v<T, std::vector<Metric>>) {
    return parse_metrics(setting);
  } else if constexpr (Worded<T>) {
    return parse_choice<T>(setting);
  } else if constexpr (std::is_same_v<T, std::vector<NamedNumber>>) {
    return parse_numbers(spec, setting);
  } else if constexpr (std::is_same_v<T, std::vector<FeatureSet>>) {
    return parse_feature_sets(setting, spec.values_note);
  } else if constexpr (std::is_same_v<T, bool>) {
    return parse_truth(spec, setting);
  } else if constexpr (std::is_same_v<T, std::optional<double>>) {
    return is_nothing(setting.value) ? std::nullopt : T(parse_real(spec, setting));
  } else if constexpr (std::is_same_v<T, double>) {
    return parse_real(spec, setting);
  } else if constexpr (std::is_same_v<T, int>) {
    return parse_int(spec, setting);
  } else {
    return parse_integer(spec, setting);
  }
}

std::string_view words_for(auto /*member*/) { return {}; }
template <Worded Value>
std::string_view words_for(Value Params::* /*member*/) {
  return words_of(Value{});
}

}  // namespace

bool ParamSpec::is_integer() const {
  return std::holds_alternative<int Params::*>(field) ||
         std::holds_alternative<std::int64_t Params::*>(field) ||
         std::holds_alternative<std::optional<std::int64_t> Params::*>(field);
}

bool ParamSpec::takes_list() const {
  return std::holds_alternative<std::vector<Metric> Params::*>(field) ||
         std::holds_alternative<std::vector<NamedNumber> Params::*>(field) ||
         std::holds_alternative<std::vector<FeatureSet> Params::*>(field) || field == Field(apply_eval_at) ||
         field == Field(&Params::quantile);
}

std::string ParamSpec::allowed_values() const {
  if (!values_note.empty()) return std::string(values_note);
  if (std::holds_alternative<bool Params::*>(field)) return "true or false";
  const std::string_view words = std::visit([](auto member) { return words_for(member); }, field);
  if (!words.empty()) return fmt::format("one of {}", fmt::join(split(words), ", "));
  if (std::holds_alternative<Objective Params::*>(field)) return "one of " + names_of(objective_choices());
  if (!is_real() && !is_integer()) return "a list of " + names_of(metric_choices());

  std::string text = is_real() ? "a number" : "an integer";
  if (range.excludes_low) {
    text += fmt::format(" above {}", range.low);
    if (range.high != ValueRange().high) {
      text += fmt::format(" and {} {}", range.excludes_high ? "below" : "at most", range.high);
    }
  } else if (range.high != ValueRange().high) {
    text += fmt::format(" from {} to {}", range.low, range.high);
  } else if (range.low != ValueRange().low) {
    text += fmt::format(" from {} up", range.low);
  }
  return zero_is_no_limit ? text + ", or 0 or -1 for none" : text;
}

std::optional<ParamValue> ParamSpec::get(const Params& params) const {
  if (field == Field(&Params::quantile) && !params.quantiles.empty())
    return fmt::to_string(fmt::join(params.quantiles, ","));
  return std::visit(
      [&]<class Member>([[maybe_unused]] Member member) -> std::optional<ParamValue> {
        if constexpr (std::is_same_v<Member, Amendment>) {
          return std::nullopt;
        } else {
          return to_value(params.*member);
        }
      },
      field);
}

void ParamSpec::set(Params& params, const Setting& setting) const {
  if (field == Field(&Params::class_weight)) return set_class_weights(params, *this, setting);
  if (field == Field(&Params::quantile)) return set_quantiles(params, *this, setting);
  if (field == Field(&Params::boosting)) return apply_boosting(params, setting);
  std::visit(
      [&]<class Member>(Member member) {
        if constexpr (std::is_same_v<Member, Amendment>) {
          member(params, setting);
        } else {
          params.*member = parse_as<std::remove_cvref_t<decltype(params.*member)>>(*this, setting);
        }
      },
      field);
}

}  // namespace shardboost
