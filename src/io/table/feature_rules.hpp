#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "core/data/levels.hpp"
#include "io/table/row_cursor.hpp"
#include "io/text/cells.hpp"
#include "io/text/times.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

using FeatureKind = FeatureType::Kind;

// How cells become the values of features, as far as it is settled.
struct FeatureRules {
  std::vector<std::optional<FeatureKind>> kinds;
  std::vector<LevelCodes> codes;  // by feature; empty while levels are being collected
  DateOrders date_orders = kAnyDateOrder;
  bool dates_settled = false;  // if so, a date that still has two meanings is an error
  bool from_training = false;  // the kinds are another table's, so no flag changes them

  // Whether the feature is read from Row::numbers.
  [[nodiscard]] bool takes_number(std::size_t feature, Stored stored) const {
    return is_binary(stored) && kinds[feature] != FeatureKind::category;
  }

  // Empty if the level is missing or unseen.
  [[nodiscard]] std::optional<std::uint16_t> code_of(std::size_t feature, std::string_view cell,
                                                     NumberStyle style) const {
    if (const auto code = codes[feature].find(cell)) return code;
    const std::optional<std::string> level = parse_level(cell, style);
    return level ? codes[feature].find(*level) : std::nullopt;
  }
};

}  // namespace shardboost
