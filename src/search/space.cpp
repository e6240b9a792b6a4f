#include "search/space.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <iterator>
#include <map>
#include <set>

#include "core/metric/metric_traits.hpp"
#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "core/params/table.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Every combination of extremes, except that the real parameters are all low or all high together. Limits
// interact (a depth caps the leaves) and rates and penalties do not, and this keeps the corners few.
std::vector<Point> corners_of(const std::vector<Dimension>& dimensions) {
  std::vector<Point> all;
  for (const bool high : {false, true}) {
    std::vector<Point> corners(1);
    for (const Dimension& dimension : dimensions) {
      std::vector<ParamValue> values = dimension.extremes();
      if (find_param(dimension.parameter())->is_real()) values = {high ? values.back() : values.front()};
      std::vector<Point> extended;
      for (const Point& corner : corners) {
        for (const ParamValue& value : values) extended.emplace_back(corner).push_back(value);
      }
      corners = std::move(extended);
    }
    all.insert(all.end(), corners.begin(), corners.end());
  }
  return all;
}

}  // namespace

std::vector<std::string> PointSet::texts_of(const Point& point) {
  std::vector<std::string> texts;
  std::ranges::transform(point, std::back_inserter(texts), to_text);
  return texts;
}

Space::Space(Settings fixed, std::vector<Dimension> dimensions)
    : fixed_(std::move(fixed)), dimensions_(std::move(dimensions)) {
  check_each_is_given_once();
  survey_corners();
}

std::optional<std::int64_t> Space::size() const {
  std::int64_t points = 1;
  for (const Dimension& dimension : dimensions_) {
    std::int64_t values = dimension.size().value_or(0);
    PointSet listed;
    for (std::int64_t i = 0; dimension.interval() == nullptr && i < dimension.size(); ++i)
      values -= listed.insert({dimension.nth(i)}) ? 0 : 1;
    if (values == 0 || points > INT64_MAX / values) return std::nullopt;
    points *= values;
  }
  return points;
}

Settings Space::settings_at(const Point& point) const {
  Settings settings;
  for (std::size_t i = 0; i < dimensions_.size(); ++i)
    settings.push_back(dimensions_[i].setting(point.at(i)));
  return settings;
}

Params Space::params_at(const Point& point) const {
  Settings settings = fixed_;
  std::ranges::move(settings_at(point), std::back_inserter(settings));
  return normalized(params_from(settings));
}

std::map<std::string, std::string> Space::corner_values() const {
  std::map<std::string, std::set<std::string>> values;
  for (const Point& corner : corners_of(dimensions_)) {
    try {
      for (const Setting& setting : settings_of(params_at(corner)))
        values[setting.name].insert(to_text(setting.value));
    } catch (const InputError&) {
      continue;  // its trials fail, whatever the other values are
    }
  }
  for (const Setting& usual : settings_of(default_params(demand_.rules_version))) {
    if (usual.name != "rules_version" && values[usual.name] == std::set{to_text(usual.value)})
      values.erase(usual.name);
  }
  std::map<std::string, std::string> texts;
  for (const auto& [name, each] : values) texts[name] = fmt::to_string(fmt::join(each, " or "));
  return texts;
}

void Space::check_each_is_given_once() const {
  std::map<std::string_view, std::string> given;
  for (const Setting& setting : fixed_) given[canonical_name(setting)] = "fixed as " + setting.name;
  for (const Dimension& dimension : dimensions_) {
    const auto [earlier, is_new] = given.emplace(dimension.parameter(), "searched as " + dimension.name());
    if (!is_new) {
      refuse(dimension.setting(),
             fmt::format("{} is searched here and also {}; give it once", dimension.name(), earlier->second));
    }
  }
}

void Space::survey_corners() {
  std::set<Metric> metrics;
  std::set<bool> classes;
  std::exception_ptr refusal;
  for (const Point& corner : corners_of(dimensions_)) {
    try {
      const Params params = params_at(corner);
      demand_.include(params);
      metrics.insert(metrics_of(params).front());
      classes.insert(is_classification(params.objective));
    } catch (const InputError&) {
      refusal = std::current_exception();  // trials here will fail, and the others may still run
      survey_default_reals(corner);
    }
  }
  if (metrics.empty()) std::rethrow_exception(refusal);
  if (classes.size() > 1) {
    throw InputError("the space mixes objectives for classes with objectives for amounts; search them apart");
  }
  if (metrics.size() > 1) {
    throw InputError(fmt::format(
        "trials would be scored by {} and by {}, which do not compare; fix one metric under [params]",
        name_of(*metrics.begin()), name_of(*metrics.rbegin())));
  }
  deciding_metric_ = *metrics.begin();
  has_classes_ = *classes.begin();
  check_metric_is_fixed();
}

// A choice may go only with a real parameter's default, which can lie inside its range.
void Space::survey_default_reals(const Point& corner) {
  Settings settings = fixed_;
  for (std::size_t i = 0; i < dimensions_.size(); ++i) {
    if (!find_param(dimensions_[i].parameter())->is_real())
      settings.push_back(dimensions_[i].setting(corner[i]));
  }
  try {
    demand_.include(normalized(params_from(settings)));
  } catch (const InputError&) {
    return;
  }
}

void Space::check_metric_is_fixed() const {
  const std::string_view shaper = spec_of(deciding_metric_).parameter;
  for (const Dimension& dimension : dimensions_) {
    if (dimension.parameter() != shaper || dimension.size() == 1) continue;
    refuse(dimension.setting(),
           fmt::format(
               "{} changes what the metric {} means, so trials would not compare; fix another metric, such "
               "as mae, under [params]",
               dimension.name(), name_of(deciding_metric_)));
  }
}

}  // namespace shardboost
