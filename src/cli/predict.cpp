#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/summary.hpp"
#include "core/model/forest.hpp"
#include "io/table/prediction_writer.hpp"
#include "io/table/table_reader.hpp"
#include "run/data_source.hpp"
#include "run/destinations.hpp"
#include "run/devices.hpp"
#include "run/spec.hpp"
#include "shardboost/error.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

// Only the flag counts: a config file's rounds are those to train.
std::size_t rounds_to_use(const Options& options, const Model& model) {
  std::size_t rounds = kAllRounds;
  for (const Setting& setting : options.settings) {
    if (setting.name != "rounds" || !setting.origin.empty()) continue;
    const std::int64_t given = as_integer(setting.value).value_or(0);
    if (given < 1 || given > static_cast<std::int64_t>(model.rounds()))
      refuse_value(setting, fmt::format("a whole number from 1 to {}, the model's rounds", model.rounds()));
    rounds = given;
  }
  return rounds;
}

// With little work, the CPU is done before a GPU has started.
bool is_worth_a_gpu(const Model& model, const PredictionRequest& request, std::int64_t rows) {
  constexpr double kWalksWorthAGpu = 5e8;
  if (request.kind == PredictionKind::leaf) return false;
  double walks = 0;  // down a tree, for one row; SHAP takes about as long for each node
  for (const Tree& tree : trees_of(model, request.rounds))
    walks += request.kind >= PredictionKind::shap ? static_cast<double>(tree.size()) : 1;
  return walks * static_cast<double>(rows) > kWalksWorthAGpu;
}

}  // namespace

void run_predict(const Invocation& invocation) {
  const Options& options = invocation.options;
  TableSource source = table_source(options, "data");
  source.threads = invocation.threads;
  source.may_stream = true;
  options.require("model");
  const PredictionKind kind =
      options
          .choice<PredictionKind>("output", {{"value", PredictionKind::value},
                                             {"margin", PredictionKind::margin},
                                             {"class", PredictionKind::class_label},
                                             {"leaf", PredictionKind::leaf},
                                             {"shap", PredictionKind::shap},
                                             {"shap_interactions", PredictionKind::shap_interactions}})
          .value_or(PredictionKind::value);
  const std::string out = options.text("out");
  if (!out.empty()) check_output_file(invocation.world, invocation.command, options, "out");
  // Only rank 0 writes, so only its standard output matters.
  const bool prints =
      reduce_over_ranks(invocation.world, invocation.world.rank() == 0 && is_standard_output(out) ? 1 : 0,
                        Reduction::max) != 0;
  if (prints && options.is_on("json")) {
    throw InputError("--json and the predictions would share standard output; give --out FILE");
  }
  std::optional<Gpu> gpu;
  if (invocation.devices.choice.kind == DeviceKind::cuda)
    gpu = choose_gpu(invocation.world, invocation.devices.choice, invocation.console);

  Model model;
  fail_together(invocation.world, [&] { model = load_model(options.text("model")); });
  PredictionRequest request{kind, rounds_to_use(options, model)};
  const Table table = read_prediction_table(invocation.world, source, model.schema);
  announce(invocation.console, table);
  if (!gpu && is_worth_a_gpu(model, request, table.total_rows))
    gpu = choose_gpu(invocation.world, invocation.devices.choice, invocation.console);
  LoneCommunicator lone;
  const std::unique_ptr<Backend> backend = gpu ? make_cuda_backend(lone, gpu->ordinal, nullptr) : nullptr;
  request.backend = backend.get();
  for (const std::string& warning :
       write_predictions(invocation.world, model, table.unlabeled_rows(), request, prints ? "" : out))
    invocation.console.warn(warning);
  if (prints) return;

  Summary summary;
  summary.rows = table.total_rows;
  summary.features = model.schema.features.size();
  summary.files = {out};
  if (backend) summary.device = backend->name();
  print_summary(invocation, summary);
}

}  // namespace shardboost
