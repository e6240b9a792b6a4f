#include "cli/flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <map>
#include <sstream>

#include "cli/flag_advice.hpp"
#include "cli/flag_forms.hpp"
#include "core/params/names.hpp"
#include "core/params/reference.hpp"
#include "core/params/rival_table.hpp"
#include "core/params/table.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 100;

std::string as_flag(std::string_view name) { return replaced(name, '_', '-'); }

void declare(po::options_description& flags, std::string_view name, std::string_view placeholder = "VALUE",
             std::string_view help = {}) {
  const std::string flag = as_flag(name);
  const std::string description(help);
  if (placeholder.empty()) {
    flags.add_options()(flag.c_str(), description.c_str());
  } else {
    flags.add_options()(flag.c_str(), po::value<std::string>()->value_name(std::string(placeholder)),
                        description.c_str());
  }
}

std::string_view placeholder_of(const ParamSpec& spec) {
  if (is_truth_parameter(spec.name)) return "";
  if (spec.takes_list()) return "LIST";
  return spec.is_integer() ? "N" : spec.is_real() ? "X" : "NAME";
}

po::options_description own_flags(std::string_view command) {
  po::options_description flags("Options", kHelpWidth);
  for (const OptionSpec& spec : option_table()) {
    if (spec.is_for(command)) declare(flags, spec.flag, spec.placeholder, spec.help);
  }
  if (command == "predict") declare(flags, "rounds", "N", "Use only the trees of the first N rounds.");
  return flags;
}

bool chooses_devices(std::string_view name) {
  const RivalParam* rival = find_rival_param(name);
  return rival != nullptr && is_one_of(rival->name(), "device gpu_id n_gpus threads");
}

po::options_description accepted_flags(std::string_view command) {
  po::options_description flags = own_flags(command);
  for (const OptionSpec& spec : option_table()) {
    if (spec.is_for(command) && spec.kind == OptionKind::toggle) {
      declare(flags, fmt::format("{}{}", kNegatedFlag, spec.flag), "");
    }
  }
  for (const std::string_view name : setting_names()) {
    if (!trains(command) && !(find_option("device")->is_for(command) && chooses_devices(name))) continue;
    const OptionSpec* spec = find_option(name);
    if (spec == nullptr || (spec->flag != as_flag(name) && spec->is_for(command))) declare(flags, name);
  }
  return flags;
}

std::vector<std::string_view> names_in(const po::options_description& flags) {
  std::vector<std::string_view> names;
  for (const auto& option : flags.options()) names.emplace_back(option->long_name());
  return names;
}

// In order, with empty keys for arguments that follow no flag.
std::vector<po::option> tokenize(std::string_view command, std::span<const std::string> arguments) {
  // Without short options, -1 is a value; without guessing, a new flag never changes what an old one means.
  namespace style = po::command_line_style;
  const po::options_description accepted = accepted_flags(command);
  try {
    std::vector<po::option> tokens =
        po::command_line_parser(in_standard_form(arguments))
            .options(accepted)
            .style(style::allow_long | style::long_allow_adjacent | style::long_allow_next)
            .allow_unregistered()
            .run()
            .options;
    for (const po::option& token : tokens) {
      if (token.unregistered) refuse_flag(command, token.string_key, names_in(accepted));
    }
    return tokens;
  } catch (const po::error& error) {
    throw InputError(fmt::format("{}; see shardboost {} --help", error.what(), command));
  }
}

std::string value_of(const po::option& token) {
  const std::string& value = token.value.front();
  const bool took_next_flag = token.original_tokens.size() > 1 && value.starts_with("--");
  if (value.empty() || took_next_flag) throw InputError(fmt::format("--{} needs a value", token.string_key));
  return value;
}

// XGBoost's users repeat eval_metric for each metric.
void add_parameter(Setting given, Settings& settings) {
  const auto earlier = std::ranges::find(settings, given.name, &Setting::name);
  if (earlier == settings.end() || canonical_name(given) != "metric")
    return settings.push_back(std::move(given));
  earlier->value = to_text(earlier->value) + ',' + to_text(given.value);
}

}  // namespace

Options parse_flags(std::string_view command, std::span<const std::string> arguments) {
  Options options;
  std::map<const OptionSpec*, std::vector<std::string>> lists;  // a repeated flag adds to its list
  std::string last_flag;
  const OptionSpec* spec = nullptr;
  for (const po::option& token : tokenize(command, arguments)) {
    const std::string& flag = token.string_key;
    if (flag.empty() && command == "report") {
      options.add(*find_option("out"), {"DIR", token.value.front()});
      continue;
    }
    if (flag.empty()) {
      if (spec == nullptr || spec->kind != OptionKind::paths)
        refuse_stray(command, token.value.front(), last_flag);
      lists[spec].push_back(token.value.front());
      continue;
    }
    last_flag = flag;
    const bool negated = flag.starts_with(kNegatedFlag);
    spec = find_option(negated ? flag.substr(kNegatedFlag.size()) : flag);
    if (spec == nullptr) {
      add_parameter({replaced(flag, '-', '_'), value_of(token)}, options.settings);
    } else if (spec->kind == OptionKind::toggle) {
      options.add(*spec, {fmt::format("--{}", spec->flag), !negated});
    } else if (spec->kind == OptionKind::paths || spec->kind == OptionKind::values) {
      lists[spec].push_back(value_of(token));
    } else if (spec->kind == OptionKind::columns) {
      const std::string columns = value_of(token);
      for (const std::string_view column : split(columns, ',')) lists[spec].emplace_back(column);
    } else {
      options.add(*spec, {"--" + flag, value_of(token)});
    }
  }
  for (const auto& [listed, items] : lists) {
    const bool is_single = listed->kind == OptionKind::values && items.size() == 1;
    options.add(*listed, {fmt::format("--{}", listed->flag),
                          is_single ? ParamValue(items.front()) : ParamValue(items)});
  }
  return options;
}

std::string describe_flags(std::string_view command) {
  po::options_description flags(kHelpWidth);
  flags.add(own_flags(command));
  if (trains(command)) {
    po::options_description params("Parameters (`shardboost parameters` lists their other names)",
                                   kHelpWidth);
    for (const ParamSpec& spec : param_table()) {
      declare(params, spec.name, placeholder_of(spec),
              fmt::format("{} Takes {}. Default: {}.", spec.help, spec.allowed_values(), default_text(spec)));
    }
    flags.add(params);
  }
  std::ostringstream text;
  text << flags;
  return text.str();
}

}  // namespace shardboost
