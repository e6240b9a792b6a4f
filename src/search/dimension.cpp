#include "search/dimension.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "core/params/table.hpp"
#include "core/util/math.hpp"

namespace shardboost {
namespace {

constexpr double kMostSteps = 1e15;

const ParamSpec& searchable_param(const Setting& setting) {
  const ParamSpec* spec = find_param(canonical_name(setting));
  if (spec == nullptr) {
    refuse(setting, fmt::format("{} cannot be searched, since it cannot change a model here; take it out of "
                                "the space",
                                setting.name));
  }
  return *spec;
}

// Makes 0.1 + 2 * 0.1 the 0.3 that the user meant.
double without_rounding_noise(double value) { return as_real(fmt::format("{:.15g}", value)).value_or(value); }

double log_between(double low, double high, double position) {
  const double start = portable_log(low);
  return portable_exp(start + position * (portable_log(high) - start));
}

}  // namespace

Dimension::Dimension(std::string name, std::vector<ParamValue> listed, std::string origin)
    : name_(std::move(name)),
      origin_(std::move(origin)),
      parameter_(searchable_param(setting()).name),
      listed_(std::move(listed)),
      size_(std::ssize(listed_)) {
  if (listed_.empty()) refuse(setting(), fmt::format("{} lists no values; give at least one", name_));
  for (const ParamValue& value : listed_) check_setting(setting(value));
}

Dimension::Dimension(std::string name, const Interval& interval, std::string origin)
    : name_(std::move(name)),
      origin_(std::move(origin)),
      parameter_(searchable_param(setting()).name),
      interval_(interval),
      integer_(find_param(parameter_)->is_integer()) {
  check_interval();
  if (integer_ && !interval_.step) interval_.step = 1;
  if (interval_.step) {
    const double steps = (interval_.high - interval_.low) / *interval_.step;
    if (steps > kMostSteps)
      refuse(setting(), fmt::format("{} has too many values; give a larger step", name_));
    const double slack = integer_ ? 0 : 1e-9;  // (0.3 - 0.1) / 0.1 falls just short of 2
    size_ = static_cast<std::int64_t>(steps + slack) + 1;
  }
  for (const ParamValue& value : extremes()) check_setting(setting(value));
}

void Dimension::check_interval() const {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) refuse(setting(), fmt::format("{}: {}", name_, problem));
  };
  require(integer_ || find_param(parameter_)->is_real(), "it is not a number, so list its values");
  check_setting(setting(interval_.low));
  check_setting(setting(interval_.high));
  require(interval_.low <= interval_.high, "low is above high; swap them");
  require(!interval_.log || interval_.low > 0, "a log scale needs a low above 0");
  if (!interval_.step) return;
  require(!interval_.log, "give a step or a log scale, not both");
  require(std::isfinite(*interval_.step) && *interval_.step > 0, "step must be a number above 0");
  require(!integer_ || as_integer(*interval_.step).has_value(), "step must be an integer");
}

ParamValue Dimension::nth(std::int64_t index) const {
  if (!listed_.empty()) return listed_.at(static_cast<std::size_t>(index));
  const double value = interval_.low + static_cast<double>(index) * interval_.step.value();
  if (integer_) return static_cast<std::int64_t>(value);
  return std::clamp(without_rounding_noise(value), interval_.low, interval_.high);
}

ParamValue Dimension::at(double position) const {
  const auto [low, high, step, log] = interval_;
  if (log && integer_) {
    return static_cast<std::int64_t>(
        std::clamp(std::round(log_between(low - 0.5, high + 0.5, position)), low, high));
  }
  if (size_)
    return nth(std::min(static_cast<std::int64_t>(position * static_cast<double>(*size_)), *size_ - 1));
  return std::clamp(log ? log_between(low, high, position) : low + position * (high - low), low, high);
}

std::vector<ParamValue> Dimension::extremes() const {
  if (!size_) return {interval_.low, interval_.high};
  std::vector<ParamValue> values = listed_;
  if (values.empty()) {
    // Only -1 and 0 can come before the smallest positive value of a limit.
    for (const std::int64_t index : std::initializer_list<std::int64_t>{0, 1, 2, *size_ - 1}) {
      values.push_back(nth(std::min(index, *size_ - 1)));
    }
  }
  if (const ParamSpec& spec = *find_param(parameter_); !spec.is_real() && !spec.is_integer()) return values;
  if (!std::ranges::all_of(values, [](const ParamValue& value) { return as_real(value).has_value(); }))
    return values;  // lists of quantiles

  const auto number = [](const ParamValue& value) { return as_real(value).value(); };
  std::ranges::stable_sort(values, {}, number);
  const auto positive = std::ranges::upper_bound(values, 0.0, {}, number);
  std::vector<ParamValue> ends = {values.front(), positive == values.end() ? values.back() : *positive,
                                  values.back()};
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  return ends;
}

}  // namespace shardboost
