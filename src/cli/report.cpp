#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/json.hpp"
#include "run/store/sweep_folder.hpp"
#include "shardboost/error.hpp"

namespace shardboost {

void run_report(const Invocation& invocation) {
  const Options& options = invocation.options;
  if (options.find("out") == nullptr) throw InputError("give the sweep's folder: shardboost report DIR");
  on_first_rank(invocation.world, [&] {
    std::vector<std::string> files;
    std::string text;
    for (const std::filesystem::path& path : rewrite_reports(options.text("out")))
      text += "wrote " + files.emplace_back(path) + '\n';
    invocation.console.print(options.is_on("json") ? json_text(json_object(Settings{{"files", files}}))
                                                   : printable(text));
  });
}

}  // namespace shardboost
