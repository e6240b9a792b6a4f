#include "run/destinations.hpp"

#include <fmt/format.h>

#include <array>
#include <exception>

#include "core/params/names.hpp"
#include "core/params/wording.hpp"
#include "io/output_file.hpp"
#include "run/store/checkpoints.hpp"
#include "run/store/sweep_folder.hpp"
#include "shardboost/error.hpp"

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

namespace fs = std::filesystem;

void check_is_no_input(std::string_view command, const Options& options, std::string_view flag,
                       const fs::path& output) {
  std::error_code unknown;
  if (!fs::is_regular_file(output, unknown)) return;
  for (const OptionSpec& spec : option_table()) {
    const bool is_input =
        spec.kind == OptionKind::paths || (spec.kind == OptionKind::path && spec.flag != flag);
    // A model that is continued in place lives on in the new one.
    if (spec.flag == "checkpoint" || (spec.flag == "init-model" && flag == "model")) continue;
    if (!is_input || !spec.is_for(command) || options.find(spec.flag) == nullptr) continue;
    for (const fs::path input :
         spec.kind == OptionKind::paths ? options.list(spec.flag) : std::vector{options.text(spec.flag)}) {
      if (fs::equivalent(input, output, unknown) ||
          fs::equivalent(input / output.filename(), output, unknown)) {
        throw InputError(fmt::format("{} is read as {} and would be overwritten; give another {}",
                                     output.string(), option_name(spec.flag), option_name(flag)),
                         ErrorCode::conflict, std::string(flag));
      }
    }
  }
}

// What is written there would be read as rows by the next run, so that nothing could resume.
void check_is_no_data_folder(const Options& options, std::string_view flag, const fs::path& folder) {
  for (const std::string_view table : {"data", "valid"}) {
    for (const std::string& input : options.list(table)) {
      std::error_code unknown;
      if (!fs::equivalent(input, folder, unknown)) continue;
      throw InputError(
          fmt::format("the files in {} are read as {}, so results cannot go there; give another {}",
                      folder.string(), option_name(table), option_name(flag)),
          ErrorCode::conflict, std::string(flag));
    }
  }
}

void check_is_named(std::string_view command, const Options& options, std::string_view flag) {
  options.require(flag);
  if (options.text(flag) == "-")
    refuse(*options.find(flag),
           fmt::format("{} of {} cannot be standard output; give a path", option_name(flag), command));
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

// For these files in the folder, which need not exist yet.
void check_output_folder(const RunSpec& spec, std::string_view flag, const fs::path& folder,
                         const std::vector<std::string>& files) {
  check_is_named(spec.command, spec.options, flag);
  const std::vector<fs::path> made = missing_folders(folder);
  make_output_folder(folder);
  check_is_no_data_folder(spec.options, flag, folder);
  for (const std::string& file : files) {
    check_is_no_input(spec.command, spec.options, flag, folder / file);
    check_writable(folder / file);
  }
  std::error_code not_empty;
  for (const fs::path& path : made) fs::remove(path, not_empty);
}

// A sweep would go on taking the first of these files for its own.
void check_beside_no_sweep(const RunSpec& spec, const std::vector<std::string>& files) {
  check_output_folder(spec, "out", spec.out, files);
  if (!read_manifest(spec.out)) return;
  throw InputError(fmt::format("{} holds a sweep, whose {} would be overwritten; give another {}",
                               spec.out.string(), files.front(), option_name("out")),
                   ErrorCode::conflict, "out");
}

}  // namespace

std::string fold_file(std::size_t fold) { return fmt::format("fold-{}.json", fold); }

void check_output_file(World& world, std::string_view command, const Options& options,
                       std::string_view flag) {
  if (flag == "out" && options.text(flag) == "-") return;
  check_is_named(command, options, flag);
  on_first_rank(world, [&] {
    check_is_no_input(command, options, flag, options.text(flag));
    check_writable(options.text(flag));
  });
}

void check_destinations(World& world, const RunSpec& spec) {
  if (!spec.model.empty()) check_output_file(world, spec.command, spec.options, "model");
  if (spec.checkpoint.empty() && spec.out.empty()) return;
  on_first_rank(world, [&] {
    if (spec.command == "train")
      check_output_folder(spec, "checkpoint", spec.checkpoint, {checkpoint_name(kTrainingStem, 0)});
    if (spec.command == "cv") check_beside_no_sweep(spec, {kOutOfFoldFile, fold_file(0)});
    if (spec.command == "select")
      check_beside_no_sweep(spec, {kModelFile, kRankingFile, kScoresFile, kSelectedFile});
    for (const fs::path& folder : spec.label_folders) {
      check_no_sweep_runs_in(folder);
      check_output_folder(spec, "out", folder,
                          {kManifestFile, kJournalFile, kTrialsFile, kBestFile, kModelFile, kOutOfFoldFile,
                           kReportFile, kEnsembleFile});
    }
  });
}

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
