#include "cli/flag_advice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <system_error>

#include "cli/option_table.hpp"
#include "core/params/table.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// Flags that people bring from other tools and commands, and that no misspelling explains.
struct Habit {
  std::string_view flags;
  std::string_view commands;
  std::string_view advice;
};

constexpr auto kHabits = std::to_array<Habit>({
    {"target y", "train cv sweep select", "give --label"},
    {"train input", "train predict cv sweep select", "give --data"},
    {"test eval eval-set validation", "train", "give --valid"},
    {"out output", "train", "the model goes to --model"},
    {"model output", "cv sweep select", "the models go to the folder --out"},
    {"valid test eval eval-set validation", "cv sweep select", "it scores on folds of --data"},
    {"cv k kfold nfold n-splits", "cv sweep select", "give --folds"},
    {"stratified", "cv sweep select", "give --fold-kind stratified"},
    {"gpu gpus cuda cpu", "train predict cv sweep select doctor", "give --device cuda or --device cpu"},
    {"resume continue checkpoint", "sweep", "the same command again resumes"},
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

}  // namespace

void refuse_flag(std::string_view command, const std::string& flag,
                 std::span<const std::string_view> accepted) {
  const auto* habit = std::ranges::find_if(kHabits, [&](const Habit& each) {
    return is_one_of(flag, each.flags) && is_one_of(command, each.commands);
  });
  if (habit == kHabits.end() && !is_flag_of_any_command(flag))
    throw InputError(fmt::format("unknown option --{}; did you mean --{}?", flag, nearest(flag, accepted)));
  throw InputError(fmt::format("{} does not take --{}; {}", command, flag,
                               habit == kHabits.end() ? see_help(command) : std::string(habit->advice)));
}

void refuse_stray(std::string_view command, const std::string& word, std::string_view last_flag) {
  throw InputError(fmt::format(R"("{}" is not an option, nor the value of one; {})", word,
                               advice_for_stray(command, word, last_flag)));
}

}  // namespace shardboost
