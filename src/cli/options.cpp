#include "cli/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/units.hpp"
#include "core/params/names.hpp"
#include "rig/sizes.hpp"
#include "shardboost/error.hpp"

namespace shardboost {

void Options::add(const OptionSpec& spec, Setting given) {
  if (spec.kind == OptionKind::setting) {
    given.name = spec.flag;
    settings.push_back(std::move(given));
    return;
  }
  const auto [earlier, is_new] = given_.emplace(spec.flag, given);
  if (!is_new && earlier->second.value != given.value) refuse_conflict(earlier->second, given);
}

void Options::override_with(const Options& flags) {
  for (const auto& [flag, given] : flags.given_) given_[flag] = given;
  settings = overridden(settings, flags.settings);
  for (const Setting& setting : flags.settings) {
    std::erase_if(space,
                  [&](const Dimension& searched) { return searched.parameter() == canonical_name(setting); });
  }
}

void Options::refuse_choice(const Setting& given, const std::vector<std::string_view>& names) {
  try {
    refuse_value(given, fmt::format("one of {}", fmt::join(names, ", ")));
  } catch (const InputError& refusal) {
    throw InputError(
        fmt::format(R"({}; did you mean "{}"?)", refusal.what(), nearest(to_text(given.value), names)));
  }
}

const Setting* Options::find(std::string_view flag) const {
  const auto given = given_.find(flag);
  return given == given_.end() ? nullptr : &given->second;
}

void Options::require(std::string_view flag) const {
  if (find(flag) != nullptr) return;
  const OptionSpec& spec = *find_option(flag);
  const std::string place =
      spec.section.empty() ? "at the top of" : fmt::format("under [{}] in", spec.section);
  throw InputError(fmt::format("--{0} is missing; give --{0} {1}, or {2} {3} a config file", flag,
                               spec.placeholder, spec.key, place));
}

std::optional<bool> Options::toggle(std::string_view flag) const {
  const Setting* given = find(flag);
  return given == nullptr ? std::nullopt : as_boolean(given->value);
}

std::string Options::text(std::string_view flag) const {
  const Setting* given = find(flag);
  return given == nullptr ? std::string() : to_text(given->value);
}

std::vector<std::string> Options::list(std::string_view flag) const {
  const Setting* given = find(flag);
  if (given == nullptr) return {};
  const auto* items = std::get_if<std::vector<std::string>>(&given->value);
  return items != nullptr ? *items : std::vector{to_text(given->value)};
}

std::optional<Setting> Options::for_label(std::string_view flag, std::size_t label) const {
  const Setting* given = find(flag);
  if (given == nullptr) return std::nullopt;
  const auto* items = std::get_if<std::vector<std::string>>(&given->value);
  if (items == nullptr) return *given;
  if (const std::size_t labels = std::max<std::size_t>(list("label").size(), 1); items->size() != labels) {
    refuse(*given, fmt::format("{} lists {} for {}; give one value, or one for each label", given->name,
                               count_text(std::ssize(*items), "value"),
                               count_text(static_cast<std::int64_t>(labels), "label")));
  }
  return Setting{given->name, items->at(label), given->origin};
}

std::optional<std::int64_t> Options::integer(std::string_view flag, std::int64_t low,
                                             std::int64_t high) const {
  const Setting* given = find(flag);
  if (given == nullptr) return std::nullopt;
  const auto number = as_integer(given->value);
  if (!number) refuse_value(*given, "an integer");
  if (*number < low) refuse_value(*given, fmt::format("at least {}", low));
  if (*number > high) refuse_value(*given, fmt::format("at most {}", high));
  return number;
}

std::optional<double> Options::seconds(std::string_view flag) const {
  const Setting* given = find(flag);
  if (given == nullptr) return std::nullopt;
  const auto number = as_real(given->value);
  if (!number || !std::isfinite(*number) || *number <= 0) refuse_value(*given, "a number of seconds above 0");
  return number;
}

std::optional<std::size_t> Options::bytes(std::string_view flag) const {
  const Setting* given = find(flag);
  if (given == nullptr) return std::nullopt;
  const auto size = parse_bytes(to_text(given->value));
  if (!size) refuse_value(*given, "a size such as 8GiB or 500MB");
  return size;
}

}  // namespace shardboost
