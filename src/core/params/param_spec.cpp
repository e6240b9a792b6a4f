#include <fmt/format.h>

#include <cmath>
#include <type_traits>

#include "core/params/choices.hpp"
#include "core/params/lists.hpp"
#include "core/params/table.hpp"

namespace shardboost {
namespace {

std::optional<ParamValue> to_value(Objective objective) { return std::string(name_of(objective)); }
std::optional<ParamValue> to_value(RowSampling sampling) { return std::string(name_of(sampling)); }
std::optional<ParamValue> to_value(CategoryEncoding encoding) { return std::string(name_of(encoding)); }
std::optional<ParamValue> to_value(bool truth) { return truth; }
std::optional<ParamValue> to_value(double real) { return real; }
std::optional<ParamValue> to_value(std::int64_t integer) { return integer; }
std::optional<ParamValue> to_value(int integer) { return std::int64_t{integer}; }

std::optional<ParamValue> to_value(std::optional<std::int64_t> integer) {
  return integer ? to_value(*integer) : std::nullopt;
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

std::vector<NamedNumber> parse_directions(const ParamSpec& spec, const Setting& setting) {
  std::vector<NamedNumber> directions = parse_named_numbers(setting, spec.values_note);
  for (const auto& [name, value] : directions) {
    if (value != 0 && std::abs(value) != 1) refuse_value(setting, spec.values_note);
  }
  return directions;
}

void set_class_weights(Params& params, const ParamSpec& spec, const Setting& setting) {
  if (as_word(setting.value) == "balanced") {
    params.balance_classes = true;
    return;
  }
  params.class_weight = parse_named_numbers(setting, spec.values_note);
  for (const auto& [name, value] : params.class_weight) {
    if (!spec.range.holds(value)) refuse_value(setting, spec.values_note);
  }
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
  } else if constexpr (std::is_same_v<T, RowSampling>) {
    return parse_row_sampling(setting);
  } else if constexpr (std::is_same_v<T, CategoryEncoding>) {
    return parse_category_encoding(setting);
  } else if constexpr (std::is_same_v<T, std::vector<NamedNumber>>) {
    return parse_directions(spec, setting);
  } else if constexpr (std::is_same_v<T, std::vector<FeatureSet>>) {
    return parse_feature_sets(setting, spec.values_note);
  } else if constexpr (std::is_same_v<T, bool>) {
    return parse_truth(spec, setting);
  } else if constexpr (std::is_same_v<T, double>) {
    return parse_real(spec, setting);
  } else if constexpr (std::is_same_v<T, int>) {
    return parse_int(spec, setting);
  } else {
    return parse_integer(spec, setting);
  }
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
         std::holds_alternative<std::vector<FeatureSet> Params::*>(field) || field == Field(apply_eval_at);
}

std::string ParamSpec::allowed_values() const {
  if (!values_note.empty()) return std::string(values_note);
  if (std::holds_alternative<bool Params::*>(field)) return "true or false";
  if (std::holds_alternative<RowSampling Params::*>(field))
    return "one of " + names_of(row_sampling_choices());
  if (std::holds_alternative<CategoryEncoding Params::*>(field))
    return "one of " + names_of(category_encoding_choices());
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
