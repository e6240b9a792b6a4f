#include "io/table/class_map.hpp"

#include <algorithm>
#include <cmath>

#include "io/text/numbers.hpp"

namespace shardboost {

ClassMap::Key ClassMap::key_of(std::string_view spelling) {
  const std::optional<double> value = parse_number(spelling, {});
  if (!value || std::isnan(*value)) return {std::nullopt, std::string(spelling)};
  // From here on a double stands for several integers, which may be distinct identifiers.
  constexpr double kFirstInexact = 0x1p53;
  return {value, std::abs(*value) < kFirstInexact ? "" : std::string(spelling)};
}

ClassMap::ClassMap(const std::vector<std::string>& spellings) {
  std::map<Key, std::string_view> shortest;
  for (const std::string_view spelling : spellings) {
    std::string_view& name = shortest.try_emplace(key_of(spelling), spelling).first->second;
    if (std::pair(spelling.size(), spelling) < std::pair(name.size(), name)) name = spelling;
  }
  for (const auto& [key, name] : shortest) names_.emplace_back(name);

  const bool all_numbers =
      std::ranges::all_of(shortest, [](const auto& entry) { return entry.first.first.has_value(); });
  if (!all_numbers) std::ranges::sort(names_);
  for (std::size_t i = 0; i < names_.size(); ++i) indexes_.emplace(key_of(names_[i]), i);
}

std::optional<std::size_t> ClassMap::find(std::string_view spelling) const {
  const auto found = indexes_.find(key_of(spelling));
  if (found == indexes_.end()) return std::nullopt;
  return found->second;
}

}  // namespace shardboost
