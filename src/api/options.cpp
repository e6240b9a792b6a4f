#include "api/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "rig/sizes.hpp"

namespace shardboost::api {
namespace {

class OptionReader {
 public:
  explicit OptionReader(Settings settings) : rest(std::move(settings)) {}

  // The last one of that name.
  std::optional<Setting> take(std::string_view name) {
    std::optional<Setting> found;
    std::erase_if(rest, [&](const Setting& setting) {
      if (setting.name == name) found = setting;
      return setting.name == name;
    });
    return found;
  }

  template <class Integer>
  void read_integer(std::string_view name, Integer& value, Integer low) {
    const auto given = take(name);
    if (!given || (name == "shards" && as_word(given->value) == "auto")) return;
    const auto integer = as_integer(given->value);
    if (!integer || *integer < low || !std::in_range<Integer>(*integer))
      refuse_value(*given, low >= 0 ? fmt::format("an integer of {} or more", low) : "an integer");
    value = static_cast<Integer>(*integer);
  }

  template <class Value>
  void read_choice(std::string_view name, Value& value,
                   std::initializer_list<std::pair<std::string_view, Value>> choices) {
    const auto given = take(name);
    if (!given) return;
    std::string names;
    for (const auto& [word, meaning] : choices) {
      value = meaning;
      if (word == as_word(given->value)) return;
      names.append(names.empty() ? "one of " : ", ").append(word);
    }
    refuse_value(*given, names);
  }

  Settings rest;
};

void read_folds(OptionReader& options, PoolSpec& spec) {
  FoldSpec folds{.count = 0};
  if (!spec.schema.classes.empty()) folds.kind = FoldKind::stratified;
  if (spec.training.queries.data != nullptr) folds.kind = FoldKind::group;
  options.read_integer("folds", folds.count, 2);
  options.read_choice(
      "fold_kind", folds.kind,
      {{"kfold", FoldKind::kfold}, {"stratified", FoldKind::stratified}, {"time", FoldKind::time}});
  options.read_choice("shuffle", folds.shuffle, {{"true", true}, {"false", false}});
  options.read_integer<std::int64_t>("fold_seed", folds.seed, INT64_MIN);
  options.read_integer<std::int64_t>("gap", folds.gap, 0);
  if (folds.count != 0) spec.fold_spec = folds;
}

}  // namespace

Settings take_pool_options(PoolSpec& spec, const Settings& settings) {
  OptionReader options(settings);
  if (const auto memory = options.take("memory")) {
    const auto count = as_integer(memory->value);
    const auto bytes = parse_bytes(to_text(count ? *count : memory->value));
    if (!bytes) refuse_value(*memory, "a number of bytes, or a size such as 8GiB");
    spec.budget_bytes = *bytes;
  }
  if (const auto timeout = options.take("timeout")) {
    spec.timeout_seconds = as_real(timeout->value).value_or(0);
    if (!(spec.timeout_seconds > 0)) refuse_value(*timeout, "a positive number of seconds");
  }
  options.read_integer("shards", spec.shards, 1);
  read_folds(options, spec);
  return std::move(options.rest);
}

SearchSpec search_spec_from(const Settings& options, const Space& space) {
  OptionReader reader(options);
  SearchSpec spec;
  std::int64_t trials = 0;
  reader.read_integer<std::int64_t>("trials", trials, 1);
  if (trials == 0 &&
      std::ranges::all_of(space.dimensions(), [](const Dimension& each) { return each.size().has_value(); }))
    spec.sampler = SamplerKind::grid;
  reader.read_choice(
      "sampler", spec.sampler,
      {{"grid", SamplerKind::grid}, {"random", SamplerKind::random}, {"tpe", SamplerKind::tpe}});
  if (spec.sampler == SamplerKind::grid) spec.trials = GridSampler(space).size().value_or(spec.trials);
  if (trials != 0) spec.trials = trials;
  reader.read_choice(
      "pruner", spec.pruner.kind,
      {{"none", PrunerKind::none}, {"median", PrunerKind::median}, {"asha", PrunerKind::asha}});
  reader.read_integer("first_rung", spec.pruner.first_rung, 1);
  reader.read_integer("reduction", spec.pruner.reduction, 2);
  reader.read_integer<std::int64_t>("lookahead", spec.lookahead, 1);
  reader.read_integer<std::int64_t>("search_seed", spec.seed, INT64_MIN);
  spec.curves = false;
  return spec;
}

}  // namespace shardboost::api
