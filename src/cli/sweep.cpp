#include <fmt/core.h>

#include <algorithm>

#include "cli/command.hpp"
#include "cli/destinations.hpp"
#include "cli/label_search.hpp"
#include "cli/signals.hpp"
#include "cli/sweep_options.hpp"
#include "cli/table_flags.hpp"
#include "search/data_identity.hpp"
#include "search/stored_rules.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

using Folders = std::vector<std::filesystem::path>;

void check_folders(const Invocation& invocation, const Folders& folders) {
  invocation.options.require("out");
  const std::vector<std::string> files = {kManifestFile, kJournalFile,   kTrialsFile, kBestFile,
                                          kModelFile,    kOutOfFoldFile, kReportFile};
  for (const std::filesystem::path& folder : folders) {
    on_first_rank(invocation.world, [&] { check_no_sweep_runs_in(folder); });
    check_output_folder(invocation, files, folder);
  }
}

void advise(const Invocation& invocation, const Strategy& strategy, int groups) {
  const SearchSpec& spec = strategy.spec();
  if (spec.adapts() && spec.lookahead < std::min<std::int64_t>(groups, spec.trials)) {
    invocation.console.warn(
        fmt::format("lookahead {0} leaves {1} of the {2} groups of devices idle; --lookahead {2} fills "
                    "them, and more keeps them full when trials are unequal",
                    spec.lookahead, groups - spec.lookahead, groups));
  }
  if (spec.sampler != SamplerKind::grid) return;
  if (const auto points = GridSampler(strategy.space()).size(); spec.trials < points) {
    invocation.console.note(fmt::format("trying the first {} of the grid's {} points", spec.trials, *points));
  }
}

// By label.
std::vector<Identity> identities_of(const Workbench& workbench, const Strategy& strategy,
                                    std::size_t labels) {
  Identity common = identity_of(strategy);
  common.merge(workbench.identity());
  std::vector<Identity> identities(labels, common);
  for (std::size_t label = 0; label < labels; ++label)
    identities[label].merge(identity_of_labels(workbench.data(label), workbench.folds(label)));
  return identities;
}

// All are opened before any search, so that a change to the last label is refused at once. Only rank 0 has
// any.
std::vector<SweepFolder> open_folders(const Invocation& invocation, Workbench& workbench,
                                      const Strategy& strategy, const Folders& paths,
                                      const std::vector<Identity>& identities) {
  Manifest common{.metric = strategy.space().deciding_metric(),
                  .trials = strategy.spec().trials,
                  .planned_bytes = workbench.summary().memory.planned_bytes};
  for (const Dimension& dimension : strategy.space().dimensions()) {
    common.parameters.emplace_back(dimension.name(),
                                   dimension.interval() != nullptr && dimension.interval()->log);
  }
  std::vector<SweepFolder> folders;
  for (std::size_t label = 0; label < paths.size(); ++label) {
    Manifest manifest = common;
    manifest.identity = identities[label];
    manifest.label = workbench.data(label).schema().label;
    check_ranks_agree(invocation.world, manifest.identity);
    on_first_rank(invocation.world, [&] {
      if (folders.emplace_back(paths[label], std::move(manifest)).is_locked()) return;
      invocation.console.warn(paths[label].string() +
                              " is on a file system without locks; start no second sweep in it");
    });
  }
  return folders;
}

}  // namespace

void run_sweep(const Invocation& invocation) {
  Options options = invocation.options;
  const Folders paths = label_folders(options);
  options.settings = with_stored_rules(invocation.world, options.settings, paths.front());
  const Space space = space_of(options);
  const Strategy strategy(space, search_spec(options, space));
  Workload workload{.classes = space.has_classes(), .demand = space.demand(), .has_separate_trials = true};
  workload.demand.trials = strategy.most_at_once();
  for (std::size_t label = 0; label < paths.size(); ++label)
    workload.folds.push_back(fold_spec(options, workload.classes, label));
  options.require("data");
  if (!options.is_on("plan")) {
    stop_gently(invocation.seconds_left());
    check_folders(invocation, paths);
  }

  Workbench workbench(invocation, workload);
  advise(invocation, strategy, invocation.world.size() / workbench.group().size());
  if (options.is_on("plan")) {
    Summary summary = workbench.summary();
    summary.facts.push_back({"trials", strategy.spec().trials});
    return print_summary(invocation, summary);
  }

  std::vector<Identity> identities;
  refuse_together(invocation.world, [&] { identities = identities_of(workbench, strategy, paths.size()); });
  std::vector<SweepFolder> folders = open_folders(invocation, workbench, strategy, paths, identities);
  const bool lists_labels = paths.front() != options.text("out");
  std::vector<Summary> results;
  int stop = 0;
  for (std::size_t label = 0; label < paths.size() && stop == 0; ++label) {
    Summary& result = results.emplace_back();
    if (lists_labels)
      invocation.console.note("searching for the label " + (result.label = options.list("label")[label]));
    stop = search_label(invocation, workbench, strategy, label, identities[label],
                        folders.empty() ? nullptr : &folders[label], result);
  }

  Summary summary = workbench.summary();
  summary.add_results(results.front());
  if (lists_labels) summary.labels = std::move(results);
  print_summary(invocation, summary);
  if (stop == 0) return;
  invocation.console.warn("stopped with work left; the same command resumes");
  throw Stopped{stop};
}

}  // namespace shardboost
