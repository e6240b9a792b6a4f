#include "cli/flag_forms.hpp"

#include <fmt/core.h>

#include <optional>
#include <variant>

#include "cli/option_table.hpp"
#include "core/params/rival_table.hpp"
#include "core/params/table.hpp"

namespace shardboost {
namespace {

struct Flag {
  std::string name;
  std::optional<std::string> value{};

  [[nodiscard]] bool is_negated() const { return name.starts_with(kNegatedFlag); }
  [[nodiscard]] std::string stem() const { return name.substr(is_negated() ? kNegatedFlag.size() : 0); }
  [[nodiscard]] std::string text() const { return "--" + name + (value ? '=' + *value : ""); }
};

Flag flag_from(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  Flag flag{replaced(argument.substr(0, equals).substr(2), '_', '-')};
  if (equals != std::string::npos) flag.value = argument.substr(equals + 1);
  return flag;
}

Flag as_toggle(const Flag& flag) {
  const Setting given{"--" + flag.name, flag.value.value_or("true")};
  const std::optional<bool> truth = as_boolean(given.value);
  if (!truth) refuse_value(given, "true or false");
  return {fmt::format("{}{}", *truth == flag.is_negated() ? kNegatedFlag : "", flag.stem())};
}

}  // namespace

bool is_truth_parameter(std::string_view name) {
  if (const ParamSpec* spec = find_param(name)) return std::holds_alternative<bool Params::*>(spec->field);
  const RivalParam* rival = find_rival_param(name);
  return rival != nullptr &&
         (rival->treatment == Treatment::harmless || is_one_of("true", rival->accepted) ||
          is_one_of("false", rival->accepted) || is_one_of(rival->name(), "verbose silent"));
}

std::vector<std::string> in_standard_form(std::span<const std::string> arguments) {
  std::vector<std::string> standard;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (!arguments[at].starts_with("--")) {
      standard.push_back(arguments[at]);
      continue;
    }
    Flag flag = flag_from(arguments[at]);
    const bool word_follows =
        !flag.value && at + 1 < arguments.size() && !arguments[at + 1].starts_with("--");
    if (const OptionSpec* option = find_option(flag.stem());
        option != nullptr && option->kind == OptionKind::toggle) {
      if (word_follows && is_one_of(as_word(arguments[at + 1]), "true false")) flag.value = arguments[++at];
      flag = as_toggle(flag);
    } else if (!flag.value && !word_follows && is_truth_parameter(flag.stem())) {
      flag = {flag.stem(), flag.is_negated() ? "false" : "true"};
    }
    standard.push_back(flag.text());
  }
  return standard;
}

}  // namespace shardboost
