// The commands that write a saved model or sweep in another form.
#include "io/model/export.hpp"
#include "cli/command.hpp"
#include "cli/json.hpp"
#include "run/destinations.hpp"
#include "run/store/sweep_folder.hpp"
#include "shardboost/error.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

void print_written(const Invocation& invocation, const std::vector<std::string>& files) {
  std::string text;
  for (const std::string& file : files) text += "wrote " + file + '\n';
  invocation.console.print(invocation.options.is_on("json")
                               ? json_text(json_object(Settings{{"files", files}}))
                               : printable(text));
}

}  // namespace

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
    print_written(invocation, save_export(exported, out));
  });
}

void run_report(const Invocation& invocation) {
  const Options& options = invocation.options;
  if (options.find("out") == nullptr) throw InputError("give the sweep's folder: shardboost report DIR");
  on_first_rank(invocation.world, [&] {
    const std::vector<std::filesystem::path> paths = rewrite_reports(options.text("out"));
    print_written(invocation, {paths.begin(), paths.end()});
  });
}

}  // namespace shardboost
