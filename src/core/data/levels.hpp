#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/communicator.hpp"

// How the values of a categorical column become codes, whether they come from a file or from memory.

namespace shardboost {

// The one spelling of a level. Numbers go by value, so 3, 03, +3 and 3.0 are "3", and integers of any length
// stay exact. True and false are in lower case. Other text is left as it is, even 3e5, which is more often a
// code than a number: programs write 3e+05.
std::string canonical_level(std::string_view text);
// `value` must not be NaN.
std::string canonical_level(double value);

// Stands for a group's canonical level, as the key of group folds. A double holds it exactly.
std::int64_t group_key(std::string_view level);

struct LevelHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view level) const { return std::hash<std::string_view>()(level); }
};

// How many rows of positive weight have each canonical level. A count of 0 makes no level.
using LevelCounts = std::unordered_map<std::string, std::int64_t, LevelHash, std::equal_to<>>;

// Collective.
LevelCounts sum_over_ranks(Communicator& ranks, LevelCounts mine);

// FeatureType::levels: the `known` ones, as a saved model has them, and then the others by value, numbers
// before text. If there are too few codes, the rarest of the others come last and so share a code.
std::vector<std::string> order_levels(const LevelCounts& counts, std::span<const std::string> known = {});

// Whether a column has so many levels for its rows that they more likely name the rows than describe them.
bool looks_like_identifier(const LevelCounts& counts);

// The code of each of a feature's levels.
class LevelCodes {
 public:
  LevelCodes() = default;
  explicit LevelCodes(std::span<const std::string> levels);

  [[nodiscard]] std::optional<std::uint16_t> find(std::string_view level) const {
    const auto found = codes_.find(level);
    if (found == codes_.end()) return std::nullopt;
    return found->second;
  }

 private:
  std::unordered_map<std::string, std::uint16_t, LevelHash, std::equal_to<>> codes_;
};

}  // namespace shardboost
