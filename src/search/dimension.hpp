#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/params/setting.hpp"

namespace shardboost {

// Both ends are included.
struct Interval {
  double low = 0;
  double high = 0;
  std::optional<double> step{};
  bool log = false;
};

// The values that one parameter may take in a search.
class Dimension {
 public:
  // Each throws InputError, starting with `origin`, unless the parameter allows all the values.
  Dimension(std::string name, std::vector<ParamValue> listed, std::string origin = {});
  Dimension(std::string name, const Interval& interval, std::string origin = {});

  [[nodiscard]] const std::string& name() const { return name_; }  // as the user spelled it
  [[nodiscard]] std::string_view parameter() const { return parameter_; }
  [[nodiscard]] Setting setting(ParamValue value = {}) const { return {name_, std::move(value), origin_}; }

  // Null if the values are listed.
  [[nodiscard]] const Interval* interval() const { return listed_.empty() ? &interval_ : nullptr; }
  // How many values there are; empty for real numbers without a step.
  [[nodiscard]] std::optional<std::int64_t> size() const { return size_; }
  [[nodiscard]] ParamValue nth(std::int64_t index) const;
  // Maps [0, 1) onto the values: evenly, or evenly in their logarithm.
  [[nodiscard]] ParamValue at(double position) const;
  // Of numbers: the smallest, the smallest positive one (below which lies "no limit") and the largest.
  // Of anything else: all.
  [[nodiscard]] std::vector<ParamValue> extremes() const;

 private:
  void check_interval() const;

  std::string name_;
  std::string origin_;
  std::string_view parameter_;
  std::vector<ParamValue> listed_;  // empty for an interval
  Interval interval_;
  bool integer_ = false;
  std::optional<std::int64_t> size_;
};

}  // namespace shardboost
