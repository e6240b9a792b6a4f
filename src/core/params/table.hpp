#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/params/setting.hpp"
#include "shardboost/params.hpp"

namespace shardboost {

struct ValueRange {
  double low = -std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::max();
  bool excludes_low = false;
  bool excludes_high = false;

  [[nodiscard]] bool holds(double value) const {
    return (excludes_low ? value > low : value >= low) && (excludes_high ? value < high : value <= high);
  }
};

// One parameter. Flags, config keys, checks, --help and the reference page all come from these.
struct ParamSpec {
  // A parameter with no member of its own, which changes others once they are set.
  using Amendment = void (*)(Params&, const Setting&);
  // Its type is the member's, and so is its default.
  using Field =
      std::variant<Objective Params::*, std::vector<Metric> Params::*, RowSampling Params::*,
                   CategoryEncoding Params::*, bool Params::*, int Params::*, double Params::*,
                   std::int64_t Params::*, std::optional<std::int64_t> Params::*,
                   std::vector<NamedNumber> Params::*, std::vector<FeatureSet> Params::*, Boosting Params::*,
                   GrowPolicy Params::*, DropNormalization Params::*, AftDistribution Params::*,
                   MultiStrategy Params::*, std::optional<double> Params::*, Amendment>;

  std::string_view name;
  std::string_view aliases{};  // separated by spaces
  Field field;
  ValueRange range{};
  bool zero_is_no_limit = false;    // and -1 means 0
  std::string_view values_note{};   // what it takes, where the type does not say
  std::string_view default_note{};  // shown in place of the default value
  std::string_view help;
  bool saved_if_changed =
      false;  // a model file leaves it out at its default, so others' bytes stay as they were

  [[nodiscard]] bool is_real() const {
    return std::holds_alternative<double Params::*>(field) ||
           std::holds_alternative<std::optional<double> Params::*>(field);
  }
  [[nodiscard]] bool is_integer() const;
  [[nodiscard]] bool is_amendment() const { return std::holds_alternative<Amendment>(field); }
  [[nodiscard]] bool takes_list() const;
  // Such as "an integer from 2 to 65535".
  [[nodiscard]] std::string allowed_values() const;

  // Empty if it has no value.
  [[nodiscard]] std::optional<ParamValue> get(const Params& params) const;
  // Throws InputError for a value of the wrong type or out of range.
  void set(Params& params, const Setting& setting) const;
};

std::span<const ParamSpec> param_table();

// By name or alias, in which a dash may stand for an underscore. Null if there is none.
const ParamSpec* find_param(std::string_view name);

// The value of the numeric parameter of this name, or 0 for no name.
double real_param(const Params& params, std::string_view name);

}  // namespace shardboost
