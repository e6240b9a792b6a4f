#include "api/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/params/words.hpp"

namespace shardboost::api {
namespace {

// The ends of messages that need more than another name.
struct Advice {
  std::string_view command, c, python;
};

constexpr auto kAdvice = std::to_array<Advice>({
    {"use --categorical, or categorical under [data]", "mark the table's columns as categorical",
     "give categorical to the Dataset, or categorical_features to the estimator"},
    {"use --group, or group under [data]", "give the table its queries",
     "give group to the Dataset or to fit"},
    {"--group COLUMN, or query sizes in FILE.query", "each table its queries", "group to each Dataset"},
    {"use --init-model, or init_model under [data]", "leave it out", "give init_model to train or fit"},
    {"use --label, or label under [data]", "give the table its labels", "give the labels to the Dataset"},
    {"use --weight, or weight under [data]", "give the table its weights", "give weight to the Dataset"},
    {"use --ignore, or ignore under [data]", "leave those columns out of the table",
     "drop those columns from the table"},
    {"use --checkpoint", "leave it out", "leave it out"},
    {"use --model", "use shardboost_model_save", "save the model after training"},
    {"use --out", "shardboost_predict gives the values", "predict returns the values"},
    {"--header or --no-header", "header, true or false", "header, true or false"},
    {"leave missing cells empty", "leave missing cells empty, or put NaN in their place",
     "give missing to the Dataset, or put NaN in its place"},
});

// Listed, so that mpirun's flags and a user's own text stay as they are.
constexpr std::string_view kFlagsWithAChoice = "device fold-kind format objective output";
constexpr std::string_view kOtherFlags =
    "categorical date-order decimal features folds gap group ignore label max-bin max-depth max-leaves "
    "memory "
    "offset shards skip-lines timeout valid weight";

std::string_view word_at(std::string_view text, std::size_t start) {
  text.remove_prefix(std::min(start, text.size()));
  return text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-"));
}

}  // namespace

std::string without_flags(std::string_view message, Language language) {
  std::string text(message);
  for (const auto& [command, c, python] : kAdvice) {
    if (message.ends_with(command))
      text.replace(message.size() - command.size(), command.size(), language == Language::c ? c : python);
  }
  for (std::size_t at = text.find("--", 1); at != std::string::npos; at = text.find("--", at + 2)) {
    std::string name(word_at(text, at + 2));
    const bool has_choice = is_one_of(name, kFlagsWithAChoice);
    if ((text[at - 1] != ' ' && text[at - 1] != '(') || (!has_choice && !is_one_of(name, kOtherFlags)))
      continue;
    std::size_t length = 2 + name.size();
    std::ranges::replace(name, '-', '_');
    if (const std::string_view choice = word_at(text, at + length + 1); has_choice && !choice.empty()) {
      length += 1 + choice.size();
      name += fmt::format("=\"{}\"", choice);
    }
    text.replace(at, length, name);
  }
  return text;
}

}  // namespace shardboost::api
