#include "run/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/params/names.hpp"
#include "core/params/rival_table.hpp"
#include "core/params/table.hpp"
#include "core/params/wording.hpp"
#include "run/units.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

std::vector<std::string> names_where(bool (OptionSpec::*holds)() const) {
  std::vector<std::string> names;
  for (const OptionSpec& spec : option_table()) {
    if ((spec.*holds)()) names.push_back(replaced(spec.flag, '-', '_'));
  }
  return names;
}

}  // namespace

std::string canonical_library_name(const Setting& setting) {
  std::string name = replaced(setting.name, '-', '_');
  if (const OptionSpec* spec = find_option(name); spec != nullptr && spec->is_for_libraries()) return name;
  if (find_param(name) != nullptr || find_rival_param(name) != nullptr)
    return std::string(canonical_name(setting));
  const std::vector<std::string> options = names_where(&OptionSpec::is_for_libraries);
  std::vector<std::string_view> names = setting_names();
  names.insert(names.end(), options.begin(), options.end());
  refuse(setting,
         fmt::format(R"(unknown parameter "{}"; did you mean "{}"?)", setting.name, nearest(name, names)),
         ErrorCode::unknown_option);
}

bool truth_of(const Setting& given) {
  const std::optional<bool> truth = as_boolean(given.value);
  if (!truth) refuse_value(given, "true or false");
  return *truth;
}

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
  had_space = !space.empty();
  for (const Setting& setting : flags.settings) {
    std::erase_if(space,
                  [&](const Dimension& searched) { return searched.parameter() == canonical_name(setting); });
  }
}

void Options::set(const OptionSpec& spec, Setting given) {
  if (spec.kind == OptionKind::columns) {
    const std::string text = to_text(given.value);
    const std::vector<std::string_view> columns = split(text, ',');
    given.value = std::vector<std::string>(columns.begin(), columns.end());
  }
  given_[spec.flag] = std::move(given);
}

void Options::add_settings(std::string_view command, const Settings& given) {
  for (const Setting& setting : given) {
    const OptionSpec* spec = find_option(canonical_library_name(setting));
    if (spec == nullptr || !spec->is_for_libraries()) {
      settings.push_back(setting);
    } else if (spec->is_for(command)) {
      set(*spec, setting);
    } else {
      refuse(setting, fmt::format("{} does not take {}", command, setting.name), ErrorCode::unknown_option);
    }
  }
}

void Options::add_table_settings(const Settings& given) {
  for (const Setting& setting : given) {
    const bool adds_label = setting.name == "add_label";  // a second `label` replaces the first
    const OptionSpec* spec = find_option(adds_label ? "label" : setting.name);
    if (spec != nullptr && spec->is_for_tables()) {
      Setting whole = setting;
      if (adds_label || spec->flag == "missing") {  // each adds one, which may hold a comma
        std::vector<std::string> all = list(spec->flag);
        all.push_back(to_text(setting.value));
        whole.value = std::move(all);
      }
      set(*spec, std::move(whole));
      continue;
    }
    refuse(setting,
           fmt::format(R"(a file has no setting "{}"; there are {}, add_label)", setting.name,
                       fmt::join(names_where(&OptionSpec::is_for_tables), ", ")),
           ErrorCode::unknown_option);
  }
}

void Options::refuse_choice(const Setting& given, const std::vector<std::string_view>& names) {
  const std::string text = to_text(given.value);
  refuse(given, fmt::format(R"({} must be one of {}, not "{}"; did you mean "{}"?)", given.name,
                            fmt::join(names, ", "), text, nearest(text, names)));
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
  const std::string advice =
      front_end() == FrontEnd::command
          ? fmt::format("give --{} {}, or {} {} a config file", flag, spec.placeholder, spec.key, place)
          : Advice("", "give it with the table", "give it to the Dataset, or give the folds themselves")
                .text();
  throw InputError(fmt::format("{} is missing; {}", option_name(flag), advice), ErrorCode::missing_option,
                   replaced(flag, '-', '_'));
}

std::optional<bool> Options::toggle(std::string_view flag) const {
  const Setting* given = find(flag);
  return given == nullptr ? std::nullopt : std::optional(truth_of(*given));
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
  if (!(number > 0)) refuse_value(*given, "a number of seconds above 0");
  constexpr double kNever = 1e9;  // which still fits a clock
  return std::min(number.value_or(0), kNever);
}

std::optional<std::size_t> Options::bytes(std::string_view flag) const {
  const Setting* given = find(flag);
  if (given == nullptr) return std::nullopt;
  const auto size = parse_bytes(to_text(given->value));
  if (!size) refuse_value(*given, "a size such as 8GiB or 500MB");
  return size;
}

}  // namespace shardboost
