#include "cli/command.hpp"
#include "cli/destinations.hpp"
#include "cli/workbench.hpp"
#include "core/metric_traits.hpp"
#include "io/model_file.hpp"
#include "shardboost/error.hpp"

namespace shardboost {

void run_train(const Invocation& invocation) {
  const Options& options = invocation.options;
  const Params params = fixed_params(invocation);
  options.require("data");
  if (params.early_stopping != 0 && options.find("valid") == nullptr) {
    throw InputError("early_stopping needs rows to score; give --valid FILE, or --early-stopping 0");
  }
  if (!options.is_on("plan")) check_output_file(invocation, "model");

  Demand demand;
  demand.include(params);
  Workbench workbench(invocation, is_classification(params.objective), std::nullopt, demand);
  if (options.is_on("plan")) return print_summary(invocation, workbench.summary());

  const TrialResult result = workbench.train({.params = params, .rows = TrialRows::all, .keep_models = true});
  const std::string path = options.text("model");
  on_first_rank(invocation.world, [&] { save_model(result.models.front(), path); });

  Summary summary = workbench.summary();
  summary.add_trial(params, result);
  summary.files = {path};
  print_summary(invocation, summary);
}

}  // namespace shardboost
