#include "core/params/choices.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>

#include "core/metric/metric_traits.hpp"
#include "core/params/lists.hpp"
#include "core/params/words.hpp"

namespace shardboost {
namespace {

// The rivals' names for what is not done here, and our nearest choice if there is one.
struct Lacking {
  std::string_view names;
  std::string_view nearest{};
};

constexpr auto kLackingObjectives = std::to_array<Lacking>({
    {"fair", "pseudo_huber"},
    {"cross_entropy_lambda xentlambda", "cross_entropy"},
    {"binary:logitraw binary:hinge", "binary"},
    {"multiclassova multiclass_ova ova ovr", "multiclass"},
    {"rank:map rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart", "lambdarank"},
});

constexpr auto kLackingMetrics = std::to_array<Lacking>({
    {"fair", "pseudo_huber"},
    {"cross_entropy_lambda xentlambda kullback_leibler kldiv", "logloss"},
    {"auc_mu", "auc"},
    {"ndcg-", "ndcg"},
    {"map- pre", "map"},
    {"interval-regression-accuracy", "concordance"},
    {"ams"},
});

// LightGBM's ways to ask for no metric. One is needed to score with, so these leave the objective's own.
constexpr std::string_view kNoMetric = "none na null custom";
constexpr std::string_view kTweedieAt = "tweedie-nloglik@";

template <class Value>
const Choice<Value>* find_choice(std::string_view word, std::span<const Choice<Value>> choices) {
  const auto found = std::ranges::find_if(choices, [&](const Choice<Value>& choice) {
    return word == choice.name || is_one_of(word, choice.aliases);
  });
  return found == choices.end() ? nullptr : &*found;
}

template <class Value>
Value choose(const Setting& setting, std::string_view kind, std::string_view word,
             std::span<const Choice<Value>> choices, std::span<const Lacking> lacking) {
  if (const auto* choice = find_choice(word, choices)) return choice->value;
  for (const Lacking& other : lacking) {
    if (!is_one_of(word.substr(0, word.find('@')), other.names)) continue;
    refuse(setting, fmt::format("{} \"{}\" is not supported; {}", kind, word,
                                other.nearest.empty() ? "use one of " + names_of(choices)
                                                      : fmt::format("the nearest is {}", other.nearest)));
  }
  std::vector<std::string_view> spellings;
  for (const Choice<Value>& choice : choices) {
    spellings.push_back(choice.name);
    std::ranges::copy(split(choice.aliases), std::back_inserter(spellings));
  }
  refuse(setting, fmt::format(R"(unknown {} "{}"; did you mean "{}"? The choices are {})", kind, word,
                              nearest(word, spellings), names_of(choices)));
}

std::optional<std::uint32_t> as_top_rows(const ParamValue& value) {
  const auto rows = as_integer(value);
  if (!rows || *rows < 1 || *rows > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<std::uint32_t>(*rows);
}

Metric parse_metric(const Setting& setting, std::string_view word) {
  if (const auto* choice = find_choice(word, metric_choices())) return choice->value;
  if (word.starts_with(kTweedieAt)) return Metric::tweedie;  // check_tweedie_power() reads the rest
  const std::size_t at = word.find('@');
  const Metric metric = choose(setting, "metric", word.substr(0, at), metric_choices(), kLackingMetrics);
  const auto rows = as_top_rows(std::string(word.substr(at + 1)));
  if (needs_queries(metric) && rows) return {metric.kind, *rows};
  refuse(setting, fmt::format("metric \"{}\" is not supported; use {}{}", word, name_of(metric),
                              needs_queries(metric) ? "@k, where k is an integer from 1 up" : ""));
}

void add_once(std::vector<Metric>& metrics, Metric metric) {
  if (std::ranges::find(metrics, metric) == metrics.end()) metrics.push_back(metric);
}

}  // namespace

std::span<const Choice<Objective>> objective_choices() {
  static const auto choices = [] {
    std::vector<Choice<Objective>> all(objectives::List::kChoices.begin(), objectives::List::kChoices.end());
    std::erase_if(all, [](const auto& choice) { return is_custom(choice.value); });
    return all;
  }();
  return choices;
}

std::span<const Choice<Metric>> metric_choices() { return metrics::List::kChoices; }

std::string_view name_of(Objective objective) { return spec_of(objective).choice.name; }

std::string name_of(Metric metric) {
  const std::string_view name = spec_of(metric).choice.name;
  return metric.at == 0 ? std::string(name) : fmt::format("{}@{}", name, metric.at);
}

Objective parse_objective(const Setting& setting) {
  const std::string word = as_word(setting.value);
  if (word == name_of(Objective::custom)) return Objective::custom;
  return choose(setting, "objective", word, objective_choices(), kLackingObjectives);
}

std::size_t parse_word(const Setting& setting, std::string_view words) {
  std::vector<Choice<std::size_t>> choices;
  for (const std::string_view word : split(words)) choices.push_back({choices.size(), word, "", ""});
  return choose<std::size_t>(setting, setting.name, as_word(setting.value), choices, {});
}

std::vector<Metric> parse_metrics(const Setting& setting) {
  const std::string list = as_word(setting.value);
  std::vector<Metric> metrics;
  for (const std::string_view word : split(list, ',')) {
    if (!is_one_of(word, kNoMetric)) add_once(metrics, parse_metric(setting, word));
  }
  return metrics;
}

void check_tweedie_power(const Setting& metrics, double power) {
  const std::string list = as_word(metrics.value);
  for (const std::string_view word : split(list, ',')) {
    if (!word.starts_with(kTweedieAt) || as_real(std::string(word.substr(kTweedieAt.size()))) == power)
      continue;
    refuse(metrics,
           fmt::format("metric \"{}\" is not supported beside tweedie_variance_power = {}, which the "
                       "metric uses too; give both the same power",
                       word, power));
  }
}

void apply_boosting(Params& params, const Setting& setting) {
  const std::string word = as_word(setting.value);
  if (word == "goss") {
    params.data_sample_strategy = RowSampling::goss;
  } else if (is_one_of(word, "dart rf random_forest")) {
    params.boosting = word == "dart" ? Boosting::dart : Boosting::rf;
  } else if (!is_one_of(word, "gbdt gbrt gbtree")) {
    refuse(setting, fmt::format("{} = {} is not supported; leave it out, or give gbdt, dart, rf or goss",
                                setting.name, to_text(setting.value)));
  }
}

void apply_sample_type(Params& params, const Setting& setting) {
  if (!is_one_of(as_word(setting.value), "uniform weighted")) refuse_value(setting, "uniform or weighted");
  params.uniform_drop = as_word(setting.value) == "uniform";
}

void apply_xgboost_dart_mode(Params& params, const Setting& setting) {
  const std::optional<bool> is_on = as_boolean(setting.value);
  if (!is_on) refuse_value(setting, "true or false");
  if (*is_on) params.normalize_type = DropNormalization::tree;
}

void apply_eval_at(Params& params, const Setting& setting) {
  constexpr std::string_view kExpected = "a list of integers from 1 up";
  std::vector<std::uint32_t> depths;
  for (const auto& [name, value] : parse_named_numbers(setting, kExpected)) {
    const auto rows = as_top_rows(value);
    if (!name.empty() || !rows) refuse_value(setting, kExpected);
    depths.push_back(*rows);
  }
  const std::vector<Metric> asked = metrics_of(params);
  if (depths.empty() || std::ranges::none_of(asked, needs_queries)) return;

  std::vector<Metric> metrics;
  for (const Metric metric : asked) {
    const bool is_open = needs_queries(metric) && (metric.at == 0 || params.metrics.empty());
    for (const std::uint32_t rows : depths) add_once(metrics, is_open ? Metric(metric.kind, rows) : metric);
  }
  params.metrics = std::move(metrics);
}

}  // namespace shardboost
