#include "search/sweep_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "io/model/importance.hpp"
#include "io/output_file.hpp"
#include "search/checkpoint_file.hpp"
#include "search/encoding.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code unknown;
  return fs::is_regular_file(path, unknown);
}

const fs::path& made(const fs::path& folder) {
  make_output_folder(folder);
  return folder;
}

}  // namespace

std::optional<Manifest> read_manifest(const fs::path& folder) {
  const fs::path path = folder / kManifestFile;
  if (!is_file(path)) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(path.string() + ": cannot be read");
  return decode_manifest(std::string(std::istreambuf_iterator<char>(file), {}), path);
}

void check_no_sweep_runs_in(const fs::path& folder) {
  if (is_file(folder / kJournalFile)) const Journal probe(folder / kJournalFile);
}

SweepFolder::SweepFolder(fs::path path, Manifest manifest)
    : path_(std::move(path)), manifest_(std::move(manifest)), journal_(made(path_) / kJournalFile) {
  CheckpointFolder checkpoints(path_ / kCheckpointFolder);
  check_checkpoint_versions(checkpoints);
  resume();
  remove_unfinished_files(path_);
  save_manifest();
}

void SweepFolder::resume() {
  const std::optional<Manifest> earlier = read_manifest(path_);
  if (!earlier) {
    if (fs::is_empty(path_ / kJournalFile)) return;
    throw InputError(
        fmt::format("{} has a {} but no {} to say what was searched; restore it, or give another --out",
                    path_.string(), kJournalFile, kManifestFile));
  }
  JournalContents contents = read_journal(path_ / kJournalFile, earlier->parameters.size());
  if (const std::string changes = differences(earlier->identity, manifest_.identity); !changes.empty()) {
    const auto has_failed = [](const TrialRecord& trial) { return trial.state == TrialState::failed; };
    if (std::ranges::all_of(contents.trials, has_failed))
      return journal_.cut_to(0);  // there is nothing to lose
    throw InputError(fmt::format("{} holds another search: {}. Undo that to resume it, or give another --out",
                                 path_.string(), changes));
  }
  journal_.cut_to(contents.whole_bytes);
  for (TrialRecord& trial : contents.trials) {
    if (trial.number < manifest_.trials) history_.add(std::move(trial));
  }
  manifest_.refitted_trial = earlier->refitted_trial;
  manifest_.gains = earlier->gains;
}

void SweepFolder::record(std::span<const TrialRecord* const> trials, const Space& space) {
  std::string lines;
  for (const TrialRecord* trial : trials) lines += encode(*trial, space) + '\n';
  journal_.append(lines);
}

bool SweepFolder::has_refit_of(std::int64_t trial) const {
  return manifest_.refitted_trial == trial && is_file(path_ / kModelFile) && is_file(path_ / kOutOfFoldFile);
}

void SweepFolder::forget_refit() {
  manifest_.gains.clear();
  if (std::exchange(manifest_.refitted_trial, -1) >= 0) save_manifest();
}

void SweepFolder::note_refit(std::int64_t trial, const Model& model) {
  manifest_.refitted_trial = trial;
  const std::vector<double> gains = gain_by_feature(model);
  for (std::size_t i = 0; i < gains.size(); ++i)
    manifest_.gains.emplace_back(model.schema.features[i], gains[i]);
  save_manifest();
}

void SweepFolder::save_manifest() const { write_file(path_ / kManifestFile, encode(manifest_)); }

}  // namespace shardboost
