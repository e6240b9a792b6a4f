#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "run/observer.hpp"
#include "run/store/encoding.hpp"
#include "run/store/journal.hpp"
#include "search/history.hpp"
#include "search/space.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

inline constexpr const char* kManifestFile = "sweep.json";
inline constexpr const char* kJournalFile = "trials.jsonl";
inline constexpr const char* kTrialsFile = "trials.csv";
inline constexpr const char* kBestFile = "best.toml";
inline constexpr const char* kModelFile = "model.json";
inline constexpr const char* kEnsembleFile = "ensemble.json";
inline constexpr const char* kOutOfFoldFile = "oof.csv";
inline constexpr const char* kReportFile = "report.html";
inline constexpr const char* kCheckpointFolder = "checkpoints";

// Empty if the folder has none.
std::optional<Manifest> read_manifest(const std::filesystem::path& folder);

// Throws InputError if a sweep is running in the folder. Creates nothing.
void check_no_sweep_runs_in(const std::filesystem::path& folder);

// The folder of one search, held against other sweeps for as long as this lasts.
class SweepFolder {
 public:
  // Creates or reopens it for the strategy's search. Throws InputError, and changes nothing, if it has
  // results of another search or files of another format.
  SweepFolder(std::filesystem::path path, Manifest manifest, const Strategy& strategy, Log& log);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Those of the manifest's trials that earlier runs finished.
  History take_history() { return std::move(history_); }
  // Returns once they are on the disk.
  void record(std::span<const TrialRecord* const> trials, const Space& space);

  // And, unless `ensemble_origin` is empty, the ensemble that it describes.
  [[nodiscard]] bool has_refit_of(std::int64_t trial, std::string_view ensemble_origin = {}) const;
  [[nodiscard]] const Findings& findings() const { return manifest_.findings; }
  // Call the first before the model or its predictions are written, and the second after both.
  void forget_refit();
  void note_refit(std::int64_t trial, const Model& model, std::string ensemble_origin, Findings findings);
  void note_cautions(const std::vector<std::string>& cautions);

 private:
  // Whether it goes on from a run that may have repeated points.
  bool resume();
  void save_manifest() const;

  std::filesystem::path path_;
  Manifest manifest_;
  Journal journal_;
  History history_;
};

// One line per trial, in trial order. It holds no timings, so equal sweeps give equal files.
std::string trials_csv(const Space& space, const History& history, const DecidingMetric& metric = {});

// Writes report.html from the journal in `folder`, or else in each of its labels' folders, and returns the
// paths written. The sweep may still be running. Throws InputError if there is none.
std::vector<std::filesystem::path> rewrite_reports(const std::filesystem::path& folder);

}  // namespace shardboost
