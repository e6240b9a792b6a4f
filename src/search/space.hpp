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
  [[nodiscard]] bool contains(const Point& point) const { return texts_.contains(texts_of(point)); }

 private:
  static std::vector<std::string> texts_of(const Point& point);

  std::set<std::vector<std::string>> texts_;
};

// The parameter sets that a search chooses among: fixed settings, and a dimension for each other parameter.
class Space {
 public:
  // Throws InputError if a parameter is given twice, or if trials would differ in what their scores mean.
  Space(Settings fixed, std::vector<Dimension> dimensions);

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
