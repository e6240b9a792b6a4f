#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/destinations.hpp"
#include "cli/lone_trial.hpp"
#include "cli/table_flags.hpp"
#include "core/metric/metric_traits.hpp"
#include "io/output_file.hpp"
#include "search/sweep_folder.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

std::string fold_file(std::size_t fold) { return fmt::format("fold-{}.json", fold); }

// Returns the paths written.
std::vector<std::string> write_results(const Invocation& invocation, const Workbench& workbench,
                                       const std::vector<Model>& models) {
  const std::filesystem::path folder = invocation.options.text("out");
  std::vector<std::string> paths;
  for (std::size_t fold = 0; fold < models.size(); ++fold) paths.push_back(folder / fold_file(fold));
  on_first_rank(invocation.world, [&] {
    make_output_folder(folder);
    for (std::size_t fold = 0; fold < models.size(); ++fold) save_model(models[fold], paths[fold]);
    std::error_code unknown;
    if (!std::filesystem::exists(folder / fold_file(models.size()), unknown)) return;
    invocation.console.warn(
        fmt::format("{} and any later ones are of an earlier run with more folds; delete them before using "
                    "the folder's models together",
                    (folder / fold_file(models.size())).string()));
  });
  workbench.write_out_of_fold(models, paths.emplace_back(folder / kOutOfFoldFile));
  return paths;
}

}  // namespace

void run_cv(const Invocation& invocation) {
  const Options& options = invocation.options;
  const Params params = fixed_params(invocation);
  const Workload workload = workload_of(params, {fold_spec(options, is_classification(params.objective))});
  const bool writes = options.find("out") != nullptr && !options.is_on("plan");
  options.require("data");
  if (writes) {
    check_output_folder(invocation, std::vector{std::string(kOutOfFoldFile), fold_file(0)});
    check_holds_no_sweep(invocation, kOutOfFoldFile);
  }

  Workbench workbench(invocation, workload);
  if (options.is_on("plan")) return print_summary(invocation, workbench.summary());

  const TrialResult result =
      train_alone(invocation.console, workbench, {.params = params, .keep_models = writes});
  Summary summary = workbench.summary();
  summary.add_trial(params, result);
  if (writes) summary.files = write_results(invocation, workbench, result.models);
  print_summary(invocation, summary);
}

}  // namespace shardboost
