#include "run/store/sweep_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "core/metric/metric_traits.hpp"
#include "core/params/choices.hpp"
#include "core/params/wording.hpp"
#include "io/model/importance.hpp"
#include "io/output_file.hpp"
#include "io/report/report.hpp"
#include "io/text/csv_writer.hpp"
#include "run/store/checkpoints.hpp"
#include "run/store/encoding.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code unknown;
  return fs::is_regular_file(path, unknown);
}

struct JournalContents {
  std::vector<TrialRecord> trials;
  std::size_t whole_bytes = 0;  // any after these are a line that a crash cut short
};

JournalContents read_trials(const fs::path& folder, const Manifest& manifest) {
  JournalContents contents;
  const auto take = [&](std::string_view line) {
    std::optional<TrialRecord> record = decode_record(line, manifest.parameters.size());
    if (record) contents.trials.push_back(std::move(*record));
    return record.has_value();
  };
  contents.whole_bytes =
      read_journal(folder / kJournalFile, take,
                   "this is not a trial's record; delete the line, and its trial will run again");
  return contents;
}

const fs::path& made(const fs::path& folder) {
  make_output_folder(folder);
  return folder;
}

void write_value(CsvWriter& csv, const ParamValue& value) {
  if (const auto integer = as_integer(value)) {
    csv.integer(*integer);
  } else if (const auto real = as_real(value)) {
    csv.number(*real);
  } else {
    csv.text(to_text(value));
  }
}

Report::Trial shown(TrialRecord record, const DecidingMetric& metric) {
  for (double& score : record.curve) score = metric.shown(score);
  Report::Trial trial{.number = record.number,
                      .state = std::string(name_of(record.state)),
                      .failure = std::move(record.failure),
                      .best_round = record.best_round,
                      .curve = std::move(record.curve),
                      .curve_rounds = std::move(record.curve_rounds),
                      .device = std::move(record.run.device),
                      .started = record.run.started,
                      .finished = record.run.finished,
                      .device_bytes = record.run.device_bytes,
                      .host_bytes = record.run.host_bytes};
  for (const ParamValue& value : record.point) trial.values.push_back(to_text(value));
  if (!record.scores.empty()) {
    trial.score = metric.shown(record.scores.front().mean);
    trial.score_std = record.scores.front().deviation;
  }
  return trial;
}

fs::path write_report(const fs::path& folder, const Manifest& manifest) {
  Report report;
  report.title = manifest.label;
  report.metric = manifest.metric.name();
  report.higher_is_better = manifest.metric.higher_is_better();
  report.trials_planned = manifest.trials;
  report.planned_bytes = manifest.planned_bytes;
  for (const auto& [name, log] : manifest.parameters) report.parameters.push_back({name, log});
  for (const auto& [name, gain] : manifest.gains) report.features.push_back({name, gain});
  JournalContents journal = read_trials(folder, manifest);
  History history;
  for (TrialRecord& record : journal.trials) {
    if (record.number < manifest.trials)
      report.trials.push_back(shown(history.add(std::move(record)), manifest.metric));
  }
  report.setup = manifest.setup;
  report.default_score = manifest.metric.shown(manifest.findings.default_score);
  report.corrected_score = manifest.metric.shown(corrected_score(history));
  report.ensemble_score = manifest.metric.shown(manifest.findings.ensemble_score);
  report.ensemble = manifest.findings.ensemble;
  report.cautions = manifest.findings.cautions;
  std::ranges::sort(report.trials, {}, &Report::Trial::number);
  write_file(folder / kReportFile, report_html(report));
  return folder / kReportFile;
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
  if (is_file(folder / kJournalFile)) const Journal probe(folder / kJournalFile, "sweep");
}

SweepFolder::SweepFolder(fs::path path, Manifest manifest, const Strategy& strategy, Log& log)
    : path_(std::move(path)), manifest_(std::move(manifest)), journal_(made(path_) / kJournalFile, "sweep") {
  CheckpointFolder checkpoints(path_ / kCheckpointFolder);
  check_checkpoint_versions(checkpoints);
  const bool had_repeats = resume();
  manifest_.trials = strategy.length(history_);
  if (had_repeats && history_.first_missing() < manifest_.trials && strategy.space().size() &&
      strategy.spec().sampler != SamplerKind::grid)
    log.note(path_.string() +
             " was begun by version 0.1; its trials stay, and later ones repeat no parameter set");
  if (!journal_.is_locked())
    log.warn(path_.string() + " is on a file system without locks; start no second sweep in it");
  remove_unfinished_files(path_);
  save_manifest();
}

bool SweepFolder::resume() {
  const std::optional<Manifest> earlier = read_manifest(path_);
  if (!earlier) {
    if (fs::is_empty(path_ / kJournalFile)) return false;
    throw InputError(
        fmt::format("{} has a {} but no {} to say what was searched; restore it, or give another {}",
                    path_.string(), kJournalFile, kManifestFile, option_name("out")));
  }
  JournalContents contents = read_trials(path_, *earlier);
  if (const std::string changes = differences(earlier->identity, manifest_.identity); !changes.empty()) {
    const auto has_failed = [](const TrialRecord& trial) { return trial.state == TrialState::failed; };
    if (std::ranges::all_of(contents.trials, has_failed)) {  // there is nothing to lose
      journal_.cut_to(0);
      return false;
    }
    throw InputError(fmt::format("{} holds another search: {}. Undo that to resume it, or give another {}",
                                 path_.string(), changes, option_name("out")),
                     ErrorCode::conflict, "out");
  }
  journal_.cut_to(contents.whole_bytes);
  for (TrialRecord& trial : contents.trials) {
    if (trial.number < manifest_.trials) history_.add(std::move(trial));
  }
  manifest_.refitted_trial = earlier->refitted_trial;
  manifest_.gains = earlier->gains;
  manifest_.ensemble_origin = earlier->ensemble_origin;
  manifest_.findings = earlier->findings;
  manifest_.findings.cautions.clear();  // a longer search may have another best trial
  return earlier->may_repeat;
}

void SweepFolder::record(std::span<const TrialRecord* const> trials, const Space& space) {
  std::string lines;
  for (const TrialRecord* trial : trials) lines += encode(*trial, space) + '\n';
  journal_.append(lines);
}

bool SweepFolder::has_refit_of(std::int64_t trial, std::string_view ensemble_origin) const {
  if (!ensemble_origin.empty() &&
      (ensemble_origin != manifest_.ensemble_origin || !is_file(path_ / kEnsembleFile)))
    return false;
  return manifest_.refitted_trial == trial && is_file(path_ / kModelFile) && is_file(path_ / kOutOfFoldFile);
}

void SweepFolder::forget_refit() {
  manifest_.gains.clear();
  manifest_.ensemble_origin.clear();
  manifest_.findings = {};
  if (std::exchange(manifest_.refitted_trial, -1) >= 0) save_manifest();
}

void SweepFolder::note_refit(std::int64_t trial, const Model& model, std::string ensemble_origin,
                             Findings findings) {
  manifest_.refitted_trial = trial;
  manifest_.ensemble_origin = std::move(ensemble_origin);
  manifest_.findings = std::move(findings);
  const std::vector<double> gains = gain_by_feature(model);
  for (std::size_t i = 0; i < gains.size(); ++i)
    manifest_.gains.emplace_back(model.schema.features[i], gains[i]);
  save_manifest();
}

void SweepFolder::note_cautions(const std::vector<std::string>& cautions) {
  if (std::exchange(manifest_.findings.cautions, cautions) != cautions) save_manifest();
}

void SweepFolder::save_manifest() const { write_file(path_ / kManifestFile, encode(manifest_)); }

std::string trials_csv(const Space& space, const History& history, const DecidingMetric& metric) {
  CsvWriter csv;
  csv.text("trial").text("state").text("score").text("score_std").text("best_round");
  for (const Dimension& dimension : space.dimensions()) csv.text(dimension.name());
  csv.end_row();

  for (const auto& [number, trial] : history.trials()) {
    csv.integer(number).text(name_of(trial.state));
    if (trial.state != TrialState::failed) {
      const MetricScore& score = trial.scores.front();
      csv.number(metric.shown(score.mean)).number(score.deviation).integer(trial.best_round);
    } else {
      csv.text("").text("").text("");
    }
    for (const ParamValue& value : trial.point) write_value(csv, value);
    csv.end_row();
  }
  return csv.str();
}

std::vector<fs::path> rewrite_reports(const fs::path& folder) {
  if (const auto manifest = read_manifest(folder)) return {write_report(folder, *manifest)};
  std::vector<fs::path> written;
  std::error_code unreadable;
  for (const fs::path& inner : fs::directory_iterator(folder, unreadable)) {
    if (const auto manifest = read_manifest(inner)) written.push_back(write_report(inner, *manifest));
  }
  if (written.empty()) {
    throw InputError(folder.string() + " holds no sweep; give the folder that was a sweep's --out");
  }
  std::ranges::sort(written);
  return written;
}

}  // namespace shardboost
