#include "cli/sweep_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "search/outputs.hpp"
#include "search/winner.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

std::int64_t search_seed(const Options& options) {
  if (const auto seed = options.integer("search-seed")) return *seed;
  for (const Setting& setting : options.settings) {
    if (canonical_name(setting) == "seed") return as_integer(setting.value).value();
  }
  return 0;
}

Pruner pruner_of(const Options& options) {
  using enum PrunerKind;
  Pruner pruner;
  pruner.kind = options.choice<PrunerKind>("pruner", {{"none", none}, {"median", median}, {"asha", asha}})
                    .value_or(none);
  pruner.first_rung = static_cast<int>(options.integer("first-rung", 1, INT_MAX).value_or(pruner.first_rung));
  pruner.reduction = static_cast<int>(options.integer("reduction", 2, INT_MAX).value_or(pruner.reduction));
  return pruner;
}

// Escapes what would lead out of the folder, hide it, or drive a terminal.
std::string folder_name(std::string_view label) {
  std::string name;
  for (const char letter : label) {
    const auto code = static_cast<unsigned char>(letter);
    const bool escaped = code < 0x20 || letter == '/' || letter == '%' || (letter == '.' && name.empty());
    name += escaped ? fmt::format("%{:02X}", code) : std::string(1, letter);
  }
  return name;
}

std::string full_path(const std::filesystem::path& path) {
  if (path == "-") return path;
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::canonical(path, error);
  return error ? std::filesystem::absolute(path) : resolved;  // a pipe has no canonical path
}

// An option's value as it applies to one label. Paths are absolute, so that the file can be moved.
std::optional<ParamValue> value_for_label(const Options& options, const OptionSpec& spec, std::size_t label) {
  std::vector<std::string> items = options.list(spec.flag);
  if (spec.flag == "ignore") {
    const std::vector<std::string> labels = options.list("label");
    std::ranges::copy_if(labels, std::back_inserter(items),
                         [&](const std::string& other) { return other != labels[label]; });
  }
  if (items.empty()) return std::nullopt;
  if (spec.kind == OptionKind::columns) return items;
  if (spec.kind == OptionKind::paths || spec.kind == OptionKind::path) {
    for (std::string& path : items) path = full_path(path);
    return items.size() == 1 ? ParamValue(items.front()) : ParamValue(items);
  }
  const ParamValue value = options.for_label(spec.flag, label).value().value;
  const auto number = as_integer(value);
  return number && spec.placeholder != "COLUMN" && spec.kind != OptionKind::toggle ? *number : value;
}

std::string config_section(const Options& options, std::string_view section, std::size_t label) {
  Settings settings;
  for (const OptionSpec& spec : option_table()) {
    if (spec.section != section) continue;
    if (auto value = value_for_label(options, spec, label))
      settings.push_back({std::string(spec.key), std::move(*value)});
  }
  return toml_table(section, settings);
}

}  // namespace

Space space_of(const Options& options) {
  if (options.space.empty()) {
    throw InputError(
        "there is nothing to search; give --config FILE with a [space] such as max_leaves = [15, 63], and do "
        "not fix all its parameters by flags");
  }
  return {options.settings, options.space};
}

SearchSpec search_spec(const Options& options, const Space& space) {
  const auto trials = options.integer("trials", 1);
  const bool has_grid =
      std::ranges::all_of(space.dimensions(), [](const Dimension& each) { return each.size().has_value(); });
  SearchSpec spec;
  spec.sampler = options
                     .choice<SamplerKind>("sampler", {{"grid", SamplerKind::grid},
                                                      {"random", SamplerKind::random},
                                                      {"tpe", SamplerKind::tpe}})
                     .value_or(has_grid && !trials ? SamplerKind::grid : SamplerKind::random);
  spec.trials = trials.value_or(
      spec.sampler == SamplerKind::grid ? GridSampler(space).size().value_or(spec.trials) : spec.trials);
  spec.seed = search_seed(options);
  spec.pruner = pruner_of(options);
  spec.lookahead = options.integer("lookahead", 1).value_or(spec.lookahead);
  spec.curves = options.toggle("curves").value_or(spec.curves);
  return spec;
}

std::vector<std::filesystem::path> label_folders(const Options& options) {
  const std::filesystem::path out = options.text("out");
  const Setting* given = options.find("label");
  if (given == nullptr || !std::holds_alternative<std::vector<std::string>>(given->value)) return {out};
  std::vector<std::filesystem::path> folders;
  for (const std::string& label : options.list("label")) {
    if (label.empty()) refuse(*given, "a label's name is empty; give its position");
    if (std::ranges::count(folders, out / folder_name(label)) != 0) {
      refuse(*given, fmt::format("the label \"{}\" is listed twice", label));
    }
    folders.push_back(out / folder_name(label));
  }
  return folders;
}

std::string best_config(const Options& options, std::size_t label, const Space& space,
                        const TrialRecord& best) {
  Settings settings = settings_of(final_params(space, best));
  std::erase_if(settings, [](const Setting& setting) { return setting.name == "early_stopping"; });
  const MetricScore& score = best.scores.front();
  return fmt::format("# Trial {}, with a cross-validated {} of {}.\n{}{}{}", best.number,
                     name_of(score.metric), score.mean, config_section(options, "data", label),
                     toml_table("params", settings), config_section(options, "cv", label));
}

}  // namespace shardboost
