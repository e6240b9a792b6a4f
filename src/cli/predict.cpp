#include "cli/command.hpp"
#include "cli/destinations.hpp"
#include "cli/devices.hpp"
#include "cli/summary.hpp"
#include "cli/table_flags.hpp"
#include "io/model_file.hpp"
#include "io/prediction_writer.hpp"
#include "io/table_reader.hpp"
#include "shardboost/error.hpp"

namespace shardboost {

void run_predict(const Invocation& invocation) {
  const Options& options = invocation.options;
  const TableSource source = table_source(invocation, "data");
  options.require("model");
  const PredictionKind kind = options
                                  .choice<PredictionKind>("output", {{"value", PredictionKind::value},
                                                                     {"margin", PredictionKind::margin},
                                                                     {"class", PredictionKind::class_label},
                                                                     {"leaf", PredictionKind::leaf},
                                                                     {"shap", PredictionKind::shap}})
                                  .value_or(PredictionKind::value);
  const std::string out = options.text("out");
  if (!out.empty()) check_output_file(invocation, "out");
  // Only rank 0 writes, so only its standard output matters.
  const bool prints =
      reduce_over_ranks(invocation.world, invocation.world.rank() == 0 && is_standard_output(out) ? 1 : 0,
                        Reduction::max) != 0;
  if (prints && options.is_on("json")) {
    throw InputError("--json and the predictions would share standard output; give --out FILE");
  }
  std::optional<Gpu> gpu;
  if (invocation.switches.device.kind == DeviceKind::cuda) gpu = choose_gpu(invocation);

  Model model;
  fail_together(invocation.world, [&] { model = load_model(options.text("model")); });
  const Table table = read_prediction_table(invocation.world, source, model.schema);
  announce(invocation.console, table);
  // Under this many walks down a tree, the CPU is done before a GPU has started.
  constexpr double kWalksWorthAGpu = 5e8;
  const double walks = static_cast<double>(table.total_rows) * static_cast<double>(model.trees.size());
  if (!gpu && walks > kWalksWorthAGpu) gpu = choose_gpu(invocation);
  LoneCommunicator lone;
  const std::unique_ptr<Backend> backend = gpu ? make_cuda_backend(lone, gpu->ordinal, nullptr) : nullptr;
  write_predictions(invocation.world, model, {table.features, {}, {}}, {kind, kAllRounds, backend.get()},
                    prints ? "" : out);
  if (prints) return;

  Summary summary;
  summary.rows = table.total_rows;
  summary.features = model.schema.features.size();
  summary.files = {out};
  if (backend) summary.device = backend->name();
  print_summary(invocation, summary);
}

}  // namespace shardboost
