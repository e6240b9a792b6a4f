#include "api/options.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <utility>

#include "api/option_reader.hpp"
#include "rig/sizes.hpp"

namespace shardboost::api {
namespace {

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
  options.read_integer("shards", spec.shards, 1, "auto");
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
