#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "cli/command.hpp"
#include "cli/destinations.hpp"
#include "cli/progress.hpp"
#include "cli/table_flags.hpp"
#include "cli/units.hpp"
#include "cli/workbench.hpp"
#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "io/model_file.hpp"
#include "io/output_file.hpp"
#include "search/outputs.hpp"
#include "search/search.hpp"
#include "search/winner.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::int64_t kDefaultRandomTrials = 50;
constexpr const char* kTrialsFile = "trials.csv";
constexpr const char* kBestFile = "best.toml";
constexpr const char* kModelFile = "model.json";
constexpr const char* kOutOfFoldFile = "oof.csv";

enum class SamplerKind : std::uint8_t { grid, random };

Space space_of(const Options& options) {
  if (options.space.empty()) {
    throw InputError(
        "there is nothing to search; give --config FILE with a [space] such as max_leaves = [15, 63], and do "
        "not fix all its parameters by flags");
  }
  return {options.settings, options.space};
}

std::int64_t search_seed(const Options& options) {
  if (const auto seed = options.integer("search-seed")) return *seed;
  for (const Setting& setting : options.settings) {
    if (canonical_name(setting) == "seed") return as_integer(setting.value).value();
  }
  return 0;
}

std::unique_ptr<Sampler> make_sampler(const Options& options, const Space& space) {
  // Neither changes a grid or random search, but a value that asks for more must not pass in silence.
  static_cast<void>(options.choice<bool>("pruner", {{"none", false}}));
  static_cast<void>(options.integer("lookahead", 1));

  const bool has_grid =
      std::ranges::all_of(space.dimensions(), [](const Dimension& each) { return each.size().has_value(); });
  const SamplerKind kind =
      options.choice<SamplerKind>("sampler", {{"grid", SamplerKind::grid}, {"random", SamplerKind::random}})
          .value_or(has_grid && options.find("trials") == nullptr ? SamplerKind::grid : SamplerKind::random);
  if (kind == SamplerKind::grid) return std::make_unique<GridSampler>(space);
  return std::make_unique<RandomSampler>(space, search_seed(options));
}

std::int64_t count_trials(const Invocation& invocation, const Sampler& sampler) {
  const auto asked = invocation.options.integer("trials", 1);
  const auto offered = sampler.size();
  if (!offered) return asked.value_or(kDefaultRandomTrials);
  if (asked && *asked < *offered) {
    invocation.console.note(fmt::format("trying the first {} of the grid's {} points", *asked, *offered));
  }
  return std::min(asked.value_or(*offered), *offered);
}

Settings searched_settings(const Space& space, const TrialRecord& trial) {
  Settings settings;
  for (std::size_t i = 0; i < trial.point.size(); ++i)
    settings.push_back(space.dimensions()[i].setting(trial.point[i]));
  return settings;
}

std::string describe(const Space& space, const TrialRecord& trial) {
  std::string values;
  for (const Setting& setting : searched_settings(space, trial)) {
    values += fmt::format("{}{}={}", values.empty() ? "" : " ", setting.name, to_text(setting.value));
  }
  if (trial.state == TrialState::failed)
    return fmt::format("trial {} ({}) failed: {}", trial.number, values, trial.failure);
  return fmt::format("trial {}: {} {} at round {} ({})", trial.number, name_of(space.deciding_metric()),
                     score_text(trial.scores.front().mean), trial.best_round, values);
}

History search_with_progress(const Console& console, Trainer& trainer, const Space& space,
                             const Sampler& sampler, std::int64_t trials) {
  Progress progress(console);
  std::string status = fmt::format("0 of {} trials", trials);
  const auto after_round = [&](double share_done) { progress.update(share_done, [&] { return status; }); };
  const auto after_trial = [&](const TrialRecord& trial, const History& history) {
    status = fmt::format("{} of {} trials", history.trials().size(), trials);
    if (const TrialRecord* best = history.best()) {
      status += fmt::format(", best {} {}", name_of(space.deciding_metric()),
                            score_text(best->scores.front().mean));
    }
    if (trial.state == TrialState::failed) return progress.warn(describe(space, trial));
    progress.log(fmt::format("{}; {}", describe(space, trial), status));
  };
  return run_search(trainer, space, sampler, trials, {after_round, after_trial});
}

std::string full_path(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::canonical(path, error);
  return error ? std::filesystem::absolute(path) : resolved;  // a pipe has no canonical path
}

// The options given for one section of a config file. Paths are absolute, so that the file can be moved.
std::string config_section(const Options& options, std::string_view section) {
  Settings settings;
  for (const OptionSpec& spec : option_table()) {
    const Setting* given = options.find(spec.flag);
    if (spec.section != section || given == nullptr) continue;
    ParamValue value = given->value;
    if (spec.kind == OptionKind::paths) {
      std::vector<std::string> paths = options.list(spec.flag);
      for (std::string& path : paths) path = full_path(path);
      value = paths.size() == 1 ? ParamValue(paths.front()) : ParamValue(paths);
    } else if (const auto number = as_integer(value); number && spec.placeholder == "N") {
      value = *number;
    }
    settings.push_back({std::string(spec.key), std::move(value)});
  }
  return toml_table(section, settings);
}

std::string best_config(const Options& options, const TrialRecord& best, const Params& params) {
  Settings settings = settings_of(params);
  std::erase_if(settings, [](const Setting& setting) { return setting.name == "early_stopping"; });
  const MetricScore& score = best.scores.front();
  return fmt::format("# Trial {}, with a cross-validated {} of {}.\n{}{}{}", best.number,
                     name_of(score.metric), score.mean, config_section(options, "data"),
                     toml_table("params", settings), config_section(options, "cv"));
}

}  // namespace

void run_sweep(const Invocation& invocation) {
  const Options& options = invocation.options;
  const Space space = space_of(options);
  const std::unique_ptr<Sampler> sampler = make_sampler(options, space);
  const FoldSpec folds = fold_spec(options, space.has_classes());
  Demand demand = space.demand();
  demand.trials = count_trials(invocation, *sampler);
  options.require("data");
  const std::vector<std::string> files = {kTrialsFile, kBestFile, kModelFile, kOutOfFoldFile};
  if (!options.is_on("plan")) check_output_folder(invocation, files);

  Workbench workbench(invocation, space.has_classes(), folds, demand);
  if (options.is_on("plan")) {
    Summary summary = workbench.summary();
    summary.facts.push_back({"trials", demand.trials});
    return print_summary(invocation, summary);
  }

  const History history =
      search_with_progress(invocation.console, workbench.trainer(), space, *sampler, demand.trials);
  if (history.best() == nullptr)
    throw InputError("every trial failed; the first: " + history.trials().at(0).failure);
  const TrialRecord& best = *history.best();
  const Params params = final_params(space, best);

  // The search is saved before the refit, which takes time and may fail.
  const std::filesystem::path folder = options.text("out");
  on_first_rank(invocation.world, [&] {
    make_output_folder(folder);
    write_file(folder / kTrialsFile, trials_csv(space, history));
    write_file(folder / kBestFile, best_config(options, best, params));
  });
  invocation.console.note(fmt::format("refitting trial {}", best.number));
  const WinnerModels models = train_winner(workbench.trainer(), params);
  on_first_rank(invocation.world, [&] { save_model(models.all_rows, folder / kModelFile); });
  workbench.write_out_of_fold(models.folds, folder / kOutOfFoldFile);

  Summary summary = workbench.summary();
  summary.facts.push_back({"trials", demand.trials});
  summary.facts.push_back({"failed_trials", history.count(TrialState::failed)});
  summary.facts.push_back({"best_round", std::int64_t{best.best_round}});
  summary.facts.push_back({"best_trial", best.number});
  summary.searched = searched_settings(space, best);
  summary.params = settings_of(params);
  summary.scores = best.scores;
  for (const std::string& file : files) summary.files.push_back(folder / file);
  print_summary(invocation, summary);
}

}  // namespace shardboost
