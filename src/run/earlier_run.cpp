#include "run/earlier_run.hpp"

#include <array>
#include <exception>

#include "core/params/names.hpp"
#include "run/destinations.hpp"
#include "run/store/checkpoints.hpp"
#include "run/store/sweep_folder.hpp"

namespace shardboost {
namespace {

// Empty if nothing usable is there. Whatever opens the run next says what is wrong with it.
Identity stored_identity(std::string_view command, const Options& options) try {
  if (command == "sweep") return read_manifest(label_folders(options).front()).value_or(Manifest()).identity;
  LoneCommunicator alone;
  CheckpointFolder folder(options.text("checkpoint"));
  const std::string name = checkpoint_name(kTrainingStem, 0);
  if (std::error_code unknown; !std::filesystem::is_regular_file(folder.path() / name, unknown)) return {};
  CheckpointReader file(alone, folder, name);
  return file.exists() ? unpack_identity(file.read()) : Identity();
} catch (const std::exception&) {
  return {};
}

}  // namespace

void follow_earlier_run(Communicator& ranks, std::string_view command, Options& options) {
  const std::string_view flag = command == "sweep" ? "out" : "checkpoint";
  if (!is_one_of(command, "sweep train") || !options.has(flag)) return;
  Identity stored = ranks.rank() == 0 ? stored_identity(command, options) : Identity();
  std::array<std::int64_t, 2> found{};
  if (!stored.empty()) found = {rules_of(stored), as_integer(stored["folds"]).value_or(0)};
  ranks.allreduce(found, Reduction::max);
  const auto [rules, folds] = found;
  if (rules == 0) return;
  const std::string origin = options.text(flag);
  options.settings = overridden(Settings{{"rules_version", rules, origin}}, options.settings);
  // Version 0.1 did not read a config's validation set in a sweep, and one that it began keeps its folds.
  const Setting* valid = options.find("valid");
  if (folds != 0 && valid != nullptr && !valid->origin.empty() && !options.has("folds"))
    options.add(*find_option("folds"), {"folds", folds, origin});
}

}  // namespace shardboost
