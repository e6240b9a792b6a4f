#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "cli/command.hpp"
#include "cli/destinations.hpp"
#include "cli/lone_trial.hpp"
#include "cli/progress.hpp"
#include "cli/table_flags.hpp"
#include "cli/units.hpp"
#include "core/metric/metric_traits.hpp"
#include "core/params/convert.hpp"
#include "core/params/lists.hpp"
#include "core/tree/constraints.hpp"
#include "io/output_file.hpp"
#include "io/text/csv_writer.hpp"
#include "search/elimination.hpp"
#include "search/outputs.hpp"
#include "search/sweep_folder.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

constexpr const char* kRankingFile = "ranking.csv";
constexpr const char* kScoresFile = "scores.csv";
constexpr const char* kSelectedFile = "selected.toml";

// The feature that lasted longest comes first.
std::string ranking_csv(const Elimination& found, const Schema& schema) {
  std::vector<std::size_t> order(schema.features.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return found.last_size[i]; });
  CsvWriter csv;
  csv.text("feature").text("rank").text("kept_down_to").end_row();
  for (const std::size_t feature : order) {
    csv.text(schema.features[feature]).integer(static_cast<std::int64_t>(found.rank(feature)));
    csv.integer(static_cast<std::int64_t>(found.sizes[found.last_size[feature]].features)).end_row();
  }
  return csv.str();
}

std::string scores_csv(const Elimination& found) {
  CsvWriter csv;
  csv.text("features").text("score").text("score_std").text("best_round");
  for (std::size_t fold = 0; fold < found.sizes.front().scores.front().folds.size(); ++fold)
    csv.text(fmt::format("fold_{}", fold));
  csv.end_row();
  for (const Elimination::Size& size : found.sizes) {
    const MetricScore& score = size.scores.front();
    csv.integer(static_cast<std::int64_t>(size.features)).number(score.mean).number(score.deviation);
    csv.integer(size.rounds);
    for (const double value : score.folds) csv.number(value);
    csv.end_row();
  }
  return csv.str();
}

// By name and for the chosen features alone, since dropping the others moves every position.
Settings chosen_constraints(const Elimination& found, const Params& params, const Schema& schema) {
  constexpr std::size_t kSetsPerMask = 64;
  const std::vector<std::int8_t> directions = monotone_directions(params, schema);
  const std::vector<std::uint64_t> masks = interaction_masks(params, schema);
  std::vector<NamedNumber> monotone;
  std::vector<FeatureSet> sets(params.interaction_constraints.size());
  for (const std::uint32_t feature : found.chosen()) {
    const std::string& name = schema.features[feature];
    if (!directions.empty() && directions[feature] != 0)
      monotone.push_back({name, static_cast<double>(directions[feature])});
    bool is_alone = !params.interaction_constraints.empty();
    for (std::size_t set = 0; set < params.interaction_constraints.size(); ++set) {
      const std::uint64_t mask = masks[feature * interaction_words(params) + set / kSetsPerMask];
      if ((mask >> set % kSetsPerMask & 1) == 0) continue;
      sets[set].push_back(name);
      is_alone = false;
    }
    if (is_alone) sets.push_back({name});
  }
  std::erase(sets, FeatureSet());
  Settings settings;
  if (!monotone.empty()) settings.push_back({"monotone_constraints", list_text(monotone)});
  if (!sets.empty()) settings.push_back({"interaction_constraints", list_text(sets)});
  return settings;
}

std::string selected_toml(const Elimination& found, const std::vector<std::string>& names,
                          const Settings& constraints) {
  const MetricScore& score = found.sizes[found.best].scores.front();
  return fmt::format("# {} of {} features, with a cross-validated {} of {}.\n{}{}", names.size(),
                     found.last_size.size(), name_of(score.metric), score_text(score.mean),
                     toml_table("data", Settings{{"features", names}}), toml_table("params", constraints));
}

Elimination eliminate_with_progress(const Console& console, Trainer& trainer, const Params& params,
                                    const std::vector<std::size_t>& sizes) {
  Progress progress(console);
  return eliminate_features(trainer, params, sizes, [&](double share_done) {
    progress.update(share_done, [&] {
      const auto index = static_cast<std::size_t>(share_done * static_cast<double>(sizes.size()));
      return fmt::format("{} of {} features left", sizes[std::min(index, sizes.size() - 1)], sizes.front());
    });
  });
}

}  // namespace

void run_select(const Invocation& invocation) {
  const Options& options = invocation.options;
  const Params params = fixed_params(invocation);
  Workload workload = workload_of(params, {fold_spec(options, is_classification(params.objective))});
  const auto step = static_cast<std::size_t>(options.integer("step", 1).value_or(1));
  const auto fewest = static_cast<std::size_t>(options.integer("min-features", 1).value_or(1));
  options.require("data");
  const std::vector<std::string> files = {kRankingFile, kScoresFile, kSelectedFile, kModelFile};
  if (!options.is_on("plan")) {
    check_output_folder(invocation, files);
    check_holds_no_sweep(invocation, kModelFile);
  }

  workload.demand.trials = kEliminationTrials;
  Workbench workbench(invocation, workload);
  const std::size_t features = workbench.summary().features;
  if (fewest > features) {
    refuse_value(*options.find("min-features"), fmt::format("at most the number of features, {}", features));
  }
  if (options.is_on("plan")) return print_summary(invocation, workbench.summary());

  const Elimination found = eliminate_with_progress(invocation.console, workbench.trainer(), params,
                                                    elimination_sizes(features, step, fewest));
  const Elimination::Size& best = found.sizes[found.best];
  const Model model = std::move(
      train_alone(invocation.console, workbench, refit_request(params, best, found.chosen())).models.front());
  std::vector<std::string> names;
  for (const std::uint32_t feature : found.chosen()) names.push_back(model.schema.features[feature]);

  const std::filesystem::path folder = options.text("out");
  on_first_rank(invocation.world, [&] {
    make_output_folder(folder);
    write_file(folder / kRankingFile, ranking_csv(found, model.schema));
    write_file(folder / kScoresFile, scores_csv(found));
    write_file(folder / kSelectedFile,
               selected_toml(found, names, chosen_constraints(found, params, model.schema)));
    save_model(model, folder / kModelFile);
  });

  Summary summary = workbench.summary();
  summary.facts.push_back({"best_round", std::int64_t{best.rounds}});
  summary.facts.push_back({"selected_features", std::ssize(names)});
  summary.facts.push_back({"selected", names});
  summary.params = settings_of(params);
  summary.scores = best.scores;
  for (const std::string& file : files) summary.files.push_back(folder / file);
  print_summary(invocation, summary);
}

}  // namespace shardboost
