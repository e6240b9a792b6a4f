#include "search/stored_rules.hpp"

#include <exception>

#include "core/params/names.hpp"
#include "search/checkpoint_file.hpp"
#include "search/identity.hpp"
#include "search/sweep_folder.hpp"

namespace shardboost {
namespace {

// 0 if nothing usable is there. Whatever opens the run next says what is wrong with it.
std::int64_t stored_rules(const std::filesystem::path& path) try {
  if (const std::optional<Manifest> manifest = read_manifest(path)) return rules_of(manifest->identity);
  if (std::error_code unknown; !std::filesystem::is_regular_file(path, unknown)) return 0;
  LoneCommunicator lone;
  CheckpointFolder folder(path.parent_path());
  CheckpointReader file(lone, folder, path.filename());
  return file.exists() ? rules_of(unpack_identity(file.read())) : 0;
} catch (const std::exception&) {
  return 0;
}

}  // namespace

Settings with_stored_rules(Communicator& ranks, Settings settings, const std::filesystem::path& path) {
  const std::int64_t rules =
      reduce_over_ranks(ranks, ranks.rank() == 0 ? stored_rules(path) : 0, Reduction::max);
  return rules == 0 ? settings : overridden(Settings{{"rules_version", rules, path.string()}}, settings);
}

}  // namespace shardboost
