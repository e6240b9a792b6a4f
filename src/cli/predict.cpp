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
                                                                     {"leaf", PredictionKind::leaf}})
                                  .value_or(PredictionKind::value);
  const std::string out = options.text("out");
  if (!out.empty()) {
    check_output_file(invocation, "out");
  } else if (options.is_on("json")) {
    throw InputError("--json and the predictions would share standard output; give --out FILE");
  }
  if (invocation.switches.device.kind == DeviceKind::cuda && choose_gpu(invocation)) {
    invocation.console.note("predict runs on the CPU, whatever the device");
  }

  Model model;
  fail_together(invocation.world, [&] { model = load_model(options.text("model")); });
  const Table table = read_prediction_table(invocation.world, source, model.schema);
  announce(invocation.console, table);
  write_predictions(invocation.world, model, table.features, kind, out);
  if (out.empty()) return;

  Summary summary;
  summary.rows = table.total_rows;
  summary.features = model.schema.features.size();
  summary.files = {out};
  print_summary(invocation, summary);
}

}  // namespace shardboost
