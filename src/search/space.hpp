#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/memory/demand.hpp"
#include "core/params/setting.hpp"
#include "search/dimension.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

// One value for each dimension of a space, in their order.
using Point = std::vector<ParamValue>;

// Points that count as equal if their values are spelled alike, as 1 and 1.0 are.
class PointSet {
 public:
  // False if it was there already.
  bool insert(const Point& point) { return texts_.insert(texts_of(point)).second; }
  void insert(const Point& point, std::int64_t trial) { insert(by_trial_[trial] = point); }
  [[nodiscard]] bool contains(const Point& point) const { return texts_.contains(texts_of(point)); }
  // Null unless it was inserted with this number.
  [[nodiscard]] const Point* of_trial(std::int64_t trial) const {
    return by_trial_.contains(trial) ? &by_trial_.at(trial) : nullptr;
  }

 private:
  static std::vector<std::string> texts_of(const Point& point);

  std::set<std::vector<std::string>> texts_;
  std::map<std::int64_t, Point> by_trial_;
};

// The parameter sets that a search chooses among: fixed settings, and a dimension for each other parameter.
class Space {
 public:
  // Throws InputError if a parameter is given twice, or if trials would differ in what their scores mean.
  Space(Settings fixed, std::vector<Dimension> dimensions);

  [[nodiscard]] const Settings& fixed() const { return fixed_; }
  [[nodiscard]] const std::vector<Dimension>& dimensions() const { return dimensions_; }
  // How many different points it has; empty if they are too many to count.
  [[nodiscard]] std::optional<std::int64_t> size() const;
  // The searched ones alone, as the user spelled them.
  [[nodiscard]] Settings settings_at(const Point& point) const;
  // Throws InputError if the values do not go together.
  [[nodiscard]] Params params_at(const Point& point) const;

  [[nodiscard]] Metric deciding_metric() const { return deciding_metric_; }
  [[nodiscard]] bool has_classes() const { return has_classes_; }
  // By name, the parameters that differ from their defaults at some corner, with their values at the corners.
  [[nodiscard]] std::map<std::string, std::string> corner_values() const;
  // Covers every point.
  [[nodiscard]] const Demand& demand() const { return demand_; }

 private:
  void check_each_is_given_once() const;
  void survey_corners();
  void survey_default_reals(const Point& corner);
  void check_metric_is_fixed() const;

  Settings fixed_;
  std::vector<Dimension> dimensions_;
  Metric deciding_metric_ = Metric::rmse;
  bool has_classes_ = false;
  Demand demand_;
};

}  // namespace shardboost
