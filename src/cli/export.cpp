#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/json.hpp"
#include "io/model/export.hpp"
#include "run/destinations.hpp"
#include "shardboost/error.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {

void run_export(const Invocation& invocation) {
  const Options& options = invocation.options;
  Console& console = invocation.console;
  options.require("model");
  options.require("format");
  const ExportFormat format = *options.choice<ExportFormat>(
      "format", {{"xgboost", ExportFormat::xgboost}, {"lightgbm", ExportFormat::lightgbm}});
  check_output_file(invocation.world, invocation.command, options, "out");

  on_first_rank(invocation.world, [&] {
    const std::string out = options.text("out");
    const Export exported = export_model(load_model(options.text("model")), format);
    for (const std::string& warning : exported.warnings) console.warn(warning);
    if (is_standard_output(out)) {
      if (exported.categories.empty() && !options.is_on("json")) return console.print(exported.model);
      throw InputError("standard output has no room for --json or category codes; give --out FILE");
    }
    const std::vector<std::string> files = save_export(exported, out);
    std::string text;
    for (const std::string& file : files) text += "wrote " + file + '\n';
    console.print(options.is_on("json") ? json_text(json_object(Settings{{"files", files}}))
                                        : printable(text));
  });
}

}  // namespace shardboost
