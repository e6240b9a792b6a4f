#include "core/params/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/params/rival_table.hpp"
#include "core/params/table.hpp"
#include "core/params/words.hpp"

namespace shardboost {

std::vector<std::string_view> setting_names() {
  std::vector<std::string_view> names;
  const auto add = [&](std::string_view words) {
    std::ranges::copy(split(words), std::back_inserter(names));
  };
  for (const ParamSpec& spec : param_table()) add(spec.name);
  for (const ParamSpec& spec : param_table()) add(spec.aliases);
  for (const RivalParam& rival : rival_table()) add(rival.names);
  return names;
}

std::string_view canonical_name(const Setting& setting) {
  if (const ParamSpec* spec = find_param(setting.name)) return spec->name;
  if (const RivalParam* rival = find_rival_param(setting.name)) return rival->name();
  refuse(setting,
         fmt::format(R"(unknown parameter "{}"; did you mean "{}"?)", setting.name,
                     nearest(replaced(setting.name, '-', '_'), setting_names())),
         ErrorCode::unknown_option);
}

Settings overridden(std::span<const Setting> base, std::span<const Setting> overrides) {
  std::set<std::string_view> taken;
  for (const Setting& setting : overrides) taken.insert(canonical_name(setting));
  Settings merged;
  for (const Setting& setting : base) {
    if (!taken.contains(canonical_name(setting))) merged.push_back(setting);
  }
  merged.insert(merged.end(), overrides.begin(), overrides.end());
  return merged;
}

}  // namespace shardboost
