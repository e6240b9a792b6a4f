#include "core/params/reference.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/metric/metric_traits.hpp"
#include "core/params/choices.hpp"
#include "core/params/rival_table.hpp"
#include "core/params/words.hpp"

namespace shardboost {
namespace {

std::string as_code(const std::vector<std::string_view>& words) {
  return words.empty() ? "" : fmt::format("`{}`", fmt::join(words, "`, `"));
}

std::string parameters_section() {
  std::string text =
      "| Name | Default | Values | Meaning | Also accepted |\n| --- | --- | --- | --- | --- |\n";
  for (const ParamSpec& spec : param_table()) {
    text += fmt::format("| `{}` | {} | {} | {} | {} |\n", spec.name, default_text(spec),
                        spec.allowed_values(), spec.help, as_code(split(spec.aliases)));
  }
  return text;
}

std::string objectives_section() {
  std::string text =
      "| Name | Meaning | Default metric | Metrics | Also accepted |\n| --- | --- | --- | --- | --- |\n";
  for (const Choice<Objective>& objective : objective_choices()) {
    std::vector<std::string_view> metrics;
    for (const Choice<Metric>& metric : metric_choices()) {
      if (applies_to(metric.value, objective.value)) metrics.push_back(metric.name);
    }
    text += fmt::format("| `{}` | {} | `{}` | {} | {} |\n", objective.name, objective.help,
                        name_of(metrics_of({.objective = objective.value}).front()), as_code(metrics),
                        as_code(split(objective.aliases)));
  }
  return text;
}

std::string metrics_section() {
  std::string text = "| Name | Meaning | Also accepted |\n| --- | --- | --- |\n";
  for (const Choice<Metric>& metric : metric_choices()) {
    text += fmt::format("| `{}` | {} | {} |\n", metric.name, metric.help, as_code(split(metric.aliases)));
  }
  return text;
}

std::string rivals_section() {
  std::string mapped = "| Names | Effect |\n| --- | --- |\n";
  std::string restricted = "| Name | Accepted values |\n| --- | --- |\n";
  std::vector<std::string_view> harmless;
  for (const RivalParam& rival : rival_table()) {
    if (rival.treatment == Treatment::mapped) {
      mapped += fmt::format("| {} | {} |\n", as_code(split(rival.names)), rival.note.text());
    } else if (rival.treatment == Treatment::harmless) {
      harmless.push_back(rival.name());
    } else if (!rival.accepted.empty()) {
      restricted += fmt::format("| `{}` | {} |\n", rival.name(), as_code(split(rival.accepted)));
    }
  }
  return fmt::format(
      "These map to ours:\n\n{}\n"
      "Where these would change the model, they are refused with any value but those shown:\n\n{}\n"
      "These cannot change a model here, and are accepted with any value: {}.\n",
      mapped, restricted, as_code(harmless));
}

}  // namespace

std::string default_text(const ParamSpec& spec) {
  const auto value = spec.get(Params());
  return value && spec.default_note.empty() ? to_text(*value) : std::string(spec.default_note);
}

std::string parameter_reference() {
  return fmt::format(
      R"(# Parameters

`shardboost parameters` prints this page.

Each parameter is a flag (`--max-depth 8` or `--max_depth=8`) and a key under `[params]` or `[space]` in a
config file. An unknown name is an error, and so are two spellings with different values. A bare `alpha` is
refused, since it is the L1 penalty to XGBoost and the quantile to LightGBM: write `reg_alpha`, `quantile`
or `huber_delta`.

A list may be text, JSON, or in a config file an array or an inline table. In text, a name that holds commas, brackets
or quotes goes in quotes: `"width, cm":1`. [Modelling](modelling.md) shows the parameters in use.

{}
## Objectives

{}
## Metrics

Metrics are weighted by the rows' weights. The rivals' names for a negative log-likelihood give the deviance, which
is another number with the same best round.

{}
## Other parameters of XGBoost and LightGBM

{})",
      parameters_section(), objectives_section(), metrics_section(), rivals_section());
}

}  // namespace shardboost
