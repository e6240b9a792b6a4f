#include "cli/destinations.hpp"

#include <fmt/format.h>

#include "io/output_file.hpp"
#include "search/sweep_folder.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

namespace fs = std::filesystem;

void check_is_no_input(const Invocation& invocation, std::string_view flag, const fs::path& output) {
  std::error_code unknown;
  if (!fs::is_regular_file(output, unknown)) return;
  for (const OptionSpec& spec : option_table()) {
    const bool is_input =
        spec.kind == OptionKind::paths || (spec.kind == OptionKind::path && spec.flag != flag);
    // A model that is continued in place lives on in the new one.
    if (spec.flag == "checkpoint" || (spec.flag == "init-model" && flag == "model")) continue;
    const Options& options = invocation.options;
    if (!is_input || !spec.is_for(invocation.command) || options.find(spec.flag) == nullptr) continue;
    for (const fs::path input :
         spec.kind == OptionKind::paths ? options.list(spec.flag) : std::vector{options.text(spec.flag)}) {
      if (fs::equivalent(input, output, unknown) ||
          fs::equivalent(input / output.filename(), output, unknown)) {
        throw InputError(fmt::format("{} is read as --{} and would be overwritten; give another --{}",
                                     output.string(), spec.flag, flag));
      }
    }
  }
}

// What is written there would be read as rows by the next run, so that nothing could resume.
void check_is_no_data_folder(const Invocation& invocation, std::string_view flag, const fs::path& folder) {
  for (const std::string_view table : {"data", "valid"}) {
    for (const std::string& input : invocation.options.list(table)) {
      std::error_code unknown;
      if (!fs::equivalent(input, folder, unknown)) continue;
      throw InputError(
          fmt::format("the files in {} are read as --{}, so results cannot go there; give another --{}",
                      folder.string(), table, flag));
    }
  }
}

void check_is_named(const Invocation& invocation, std::string_view flag) {
  invocation.options.require(flag);
  if (invocation.options.text(flag) == "-")
    throw InputError(
        fmt::format("--{} of {} cannot be standard output; give a path", flag, invocation.command));
}

// The folder and those of its parents that do not exist, innermost first.
std::vector<fs::path> missing_folders(fs::path folder) {
  std::vector<fs::path> missing;
  std::error_code unknown;
  for (; folder.has_relative_path() && fs::symlink_status(folder, unknown).type() == fs::file_type::not_found;
       folder = folder.parent_path()) {
    missing.push_back(folder);
  }
  return missing;
}

}  // namespace

void check_output_file(const Invocation& invocation, std::string_view flag) {
  if (flag == "out" && invocation.options.text(flag) == "-") return;
  check_is_named(invocation, flag);
  on_first_rank(invocation.world, [&] {
    const fs::path path = invocation.options.text(flag);
    check_is_no_input(invocation, flag, path);
    check_writable(path);
  });
}

void check_output_folder(const Invocation& invocation, std::span<const std::string> files, fs::path folder,
                         std::string_view flag) {
  check_is_named(invocation, flag);
  on_first_rank(invocation.world, [&] {
    if (folder.empty()) folder = invocation.options.text(flag);
    const std::vector<fs::path> made = missing_folders(folder);
    make_output_folder(folder);
    check_is_no_data_folder(invocation, flag, folder);
    for (const std::string& file : files) {
      check_is_no_input(invocation, flag, folder / file);
      check_writable(folder / file);
    }
    std::error_code not_empty;
    for (const fs::path& path : made) fs::remove(path, not_empty);
  });
}

void check_holds_no_sweep(const Invocation& invocation, std::string_view file) {
  on_first_rank(invocation.world, [&] {
    const std::string folder = invocation.options.text("out");
    if (!read_manifest(folder)) return;
    throw InputError(
        fmt::format("{} holds a sweep, whose {} would be overwritten; give another --out", folder, file));
  });
}

}  // namespace shardboost
