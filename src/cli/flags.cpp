#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <cctype>
#include <filesystem>
#include <map>
#include <optional>
#include <sstream>
#include <system_error>
#include <variant>

#include "cli/command.hpp"
#include "core/params/names.hpp"
#include "core/params/reference.hpp"
#include "core/params/rival_table.hpp"
#include "core/params/table.hpp"
#include "run/options.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::string_view kNegatedFlag = "no-";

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
  return {fmt::format("{}{}", truth_of(given) == flag.is_negated() ? kNegatedFlag : "", flag.stem())};
}

// Flags that people bring from other tools and commands, and that no misspelling explains.
struct Habit {
  std::string_view flags;
  std::string_view commands;
  std::string_view advice;
};

constexpr auto kHabits = std::to_array<Habit>({
    {"target y", "train cv sweep select", "give --label"},
    {"train input", "train predict cv sweep select", "give --data"},
    {"test eval eval-set validation", "train cv sweep", "give --valid"},
    {"out output", "train", "the model goes to --model"},
    {"model output", "cv sweep select", "the models go to the folder --out"},
    {"valid test eval eval-set validation", "select", "it scores on folds of --data"},
    {"cv k kfold nfold n-splits", "cv sweep select", "give --folds"},
    {"stratified", "cv sweep select", "give --fold-kind stratified"},
    {"gpu gpus cuda cpu", "train predict cv sweep select doctor", "give --device cuda or --device cpu"},
    {"resume continue checkpoint", "sweep select", "the same command again resumes"},
    {"resume continue", "train", "give --checkpoint DIR to resume, or --init-model FILE to add rounds"},
    {"label", "predict", "leave it out, since extra columns are ignored"},
});

std::string see_help(std::string_view command) { return fmt::format("see shardboost {} --help", command); }

bool is_flag_of_any_command(std::string_view name) {
  return find_option(name) != nullptr || find_param(name) != nullptr;
}

bool takes_commas(std::string_view flag) {
  if (const OptionSpec* option = find_option(flag)) return option->kind == OptionKind::columns;
  const ParamSpec* parameter = find_param(flag);
  return parameter != nullptr && parameter->takes_list();
}

std::string advice_for_stray(std::string_view command, const std::string& word, std::string_view last_flag) {
  if (takes_commas(last_flag) && !word.starts_with('-'))
    return fmt::format("join the items of --{} by commas", last_flag);

  // It has no hyphen, one, or the dash that a word processor makes of two.
  const auto start =
      std::ranges::find_if(word, [](unsigned char letter) { return std::isalnum(letter) != 0; });
  const std::string bare(start, word.end());
  if (is_flag_of_any_command(bare.substr(0, bare.find('=')))) return "write --" + bare;

  const std::string_view flag = word.ends_with(".toml")   ? "config"
                                : word.ends_with(".json") ? "model"
                                                          : "data";
  std::error_code unknown;
  if (std::filesystem::exists(word, unknown) && find_option(flag)->is_for(command))
    return fmt::format("did you mean --{} {}?", flag, word);
  return see_help(command);
}

// Whether it is a parameter, of ours or a rival's, that a flag without a value can turn on.
bool is_truth_parameter(std::string_view name) {
  if (const ParamSpec* spec = find_param(name)) return std::holds_alternative<bool Params::*>(spec->field);
  const RivalParam* rival = find_rival_param(name);
  return rival != nullptr &&
         (rival->treatment == Treatment::harmless || is_one_of("true", rival->accepted) ||
          is_one_of("false", rival->accepted) || is_one_of(rival->name(), "verbose silent"));
}

// Spells each flag with dashes, a toggle as --NAME or --no-NAME, and a parameter that is true or false as
// --NAME=VALUE. Users may write either of those two in any of these ways.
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

[[noreturn]] void refuse_flag(std::string_view command, const std::string& flag,
                              std::span<const std::string_view> accepted) {
  const auto* habit = std::ranges::find_if(kHabits, [&](const Habit& each) {
    return is_one_of(flag, each.flags) && is_one_of(command, each.commands);
  });
  if (habit == kHabits.end() && !is_flag_of_any_command(flag))
    throw InputError(fmt::format("unknown option --{}; did you mean --{}?", flag, nearest(flag, accepted)));
  throw InputError(fmt::format("{} does not take --{}; {}", command, flag,
                               habit == kHabits.end() ? see_help(command) : std::string(habit->advice)));
}

// For a word that is no flag's value. `last_flag` came before it, and may be empty.
[[noreturn]] void refuse_stray(std::string_view command, const std::string& word,
                               std::string_view last_flag) {
  throw InputError(fmt::format(R"("{}" is not an option, nor the value of one; {})", word,
                               advice_for_stray(command, word, last_flag)));
}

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
    throw InputError(fmt::format("{}; {}", error.what(), see_help(command)));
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
