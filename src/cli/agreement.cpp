#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <system_error>

#include "cli/command.hpp"
#include "core/params/names.hpp"
#include "core/params/table.hpp"
#include "io/table/data_paths.hpp"
#include "run/store/identity.hpp"

namespace shardboost {
namespace {

// A rank parses only its own part of a table, so it sees how its copy differs only from such a sample.
constexpr std::uintmax_t kSampleBlockBytes = 32 << 10;
constexpr std::uintmax_t kSampleBlocks = 256;

bool is_piped(const std::string& path) {
  std::error_code unknown;
  return path == "-" || path == "/dev/stdin" || std::filesystem::is_other(path, unknown);
}

std::vector<std::filesystem::path> files_among(const std::vector<std::string>& paths) {
  std::vector<std::filesystem::path> stored;
  std::ranges::remove_copy_if(paths, std::back_inserter(stored), is_piped);
  std::vector<std::string> warnings;  // reading gives them
  return stored.empty() ? stored : list_data_files(stored, warnings);
}

// Covers the files' sizes, and all their bytes if they are few.
std::string fingerprint(const std::vector<std::string>& paths) {
  const std::vector<std::filesystem::path> files = files_among(paths);
  std::uint64_t digest = 0;
  std::string block(kSampleBlockBytes, '\0');
  for (const std::filesystem::path& path : files) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    if (!file)
      return fmt::format("unreadable ({}: {})", path.string(), std::generic_category().message(errno));
    const auto size = static_cast<std::uintmax_t>(file.tellg());
    const std::uintmax_t blocks = std::max<std::uintmax_t>(kSampleBlocks / files.size(), 1);
    digest = hash_of(digest, size);
    for (std::uintmax_t at = 0; at < size; at += std::max(size / blocks, kSampleBlockBytes)) {
      file.seekg(static_cast<std::streamoff>(at)).read(block.data(), std::ssize(block));
      digest = hash_of_text(digest, std::string_view(block).substr(0, file.gcount()));
    }
  }
  return digest_text(digest);
}

// Collective. The options that only rank 0 reads, since it has a pipe for them; other hosts may have nothing.
std::string piped_options(const Invocation& invocation) {
  std::string flags;
  for (const OptionSpec& spec : option_table()) {
    if (invocation.world.rank() != 0 || (spec.kind != OptionKind::paths && spec.kind != OptionKind::path))
      continue;
    if (std::ranges::any_of(invocation.options.list(spec.flag), is_piped))
      flags.append(spec.flag).append(" ");
  }
  return gather_text(invocation.world, flags).front();
}

void add_options(const Invocation& invocation, std::string_view piped, Identity& job) {
  const Options& options = invocation.options;
  for (const OptionSpec& spec : option_table()) {
    if (!spec.is_for(invocation.command) || options.find(spec.flag) == nullptr) continue;
    if (is_one_of(spec.flag, "config memory timeout quiet") || is_one_of(spec.flag, piped)) continue;
    const bool is_input = spec.kind == OptionKind::paths || spec.flag == "init-model" ||
                          (spec.flag == "model" && invocation.command == "predict");
    job[fmt::format("--{}", spec.flag)] = is_input ? fingerprint(options.list(spec.flag))
                                          : spec.kind == OptionKind::path ? "given"
                                                                          : options.text(spec.flag);
  }
}

}  // namespace

void check_same_job(const Invocation& invocation, std::string_view version) {
  if (invocation.world.size() == 1) return;
  Identity job = {{"the version", std::string(version)},
                  {"the command", std::string(invocation.command)},
                  {"--device", invocation.devices.choice.kind == DeviceKind::cpu    ? "cpu"
                               : invocation.devices.choice.kind == DeviceKind::cuda ? "cuda"
                                                                                    : "auto"}};
  const std::string piped = piped_options(invocation);
  fail_together(invocation.world, [&] {
    add_options(invocation, piped, job);
    for (const Setting& setting : invocation.options.settings) {
      const std::string_view name = canonical_name(setting);
      const auto number = as_real(setting.value);  // a flag's "0.10" is a config's 0.1
      const bool is_fraction = number && !as_integer(setting.value);
      if (find_param(name) != nullptr)
        job[std::string(name)] = to_text(is_fraction ? *number : setting.value);
    }
    for (const Dimension& searched : invocation.options.space)
      job[std::string(searched.parameter())] = describe(searched);
  });
  check_ranks_agree(invocation.world, job);
}

}  // namespace shardboost
