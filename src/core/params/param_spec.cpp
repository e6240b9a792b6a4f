#include <fmt/format.h>
#include <fmt/ranges.h>

#include <type_traits>

#include "core/params/choices.hpp"
#include "core/params/table.hpp"

namespace shardboost {
namespace {

template <class Value>
std::string list_names(std::span<const Choice<Value>> choices) {
  std::vector<std::string_view> names;
  for (const Choice<Value>& choice : choices) names.push_back(choice.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

std::optional<ParamValue> to_value(Objective objective) { return std::string(name_of(objective)); }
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
  for (const Metric metric : metrics) names.emplace_back(name_of(metric));
  return names;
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

}  // namespace

bool ParamSpec::is_integer() const {
  return std::holds_alternative<int Params::*>(field) ||
         std::holds_alternative<std::int64_t Params::*>(field) ||
         std::holds_alternative<std::optional<std::int64_t> Params::*>(field);
}

std::string ParamSpec::allowed_values() const {
  if (std::holds_alternative<Objective Params::*>(field)) return "one of " + list_names(objective_choices());
  if (!is_real() && !is_integer()) return "a list of " + list_names(metric_choices());

  std::string text = is_real() ? "a number" : "an integer";
  if (range.excludes_low) {
    text += fmt::format(" above {} and at most {}", range.low, range.high);
  } else if (range.high != ValueRange().high) {
    text += fmt::format(" from {} to {}", range.low, range.high);
  } else if (range.low != ValueRange().low) {
    text += fmt::format(" from {} up", range.low);
  }
  return zero_is_no_limit ? text + ", or 0 or -1 for none" : text;
}

std::optional<ParamValue> ParamSpec::get(const Params& params) const {
  return std::visit([&](auto member) { return to_value(params.*member); }, field);
}

void ParamSpec::set(Params& params, const Setting& setting) const {
  std::visit(
      [&]<class T>(T Params::*member) {
        if constexpr (std::is_same_v<T, Objective>) {
          params.*member = parse_objective(setting);
        } else if constexpr (std::is_same_v<T, std::vector<Metric>>) {
          params.*member = parse_metrics(setting);
        } else if constexpr (std::is_same_v<T, double>) {
          params.*member = parse_real(*this, setting);
        } else if constexpr (std::is_same_v<T, int>) {
          params.*member = parse_int(*this, setting);
        } else {
          params.*member = parse_integer(*this, setting);
        }
      },
      field);
}

}  // namespace shardboost
