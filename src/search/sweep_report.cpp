#include "search/sweep_report.hpp"

#include <algorithm>

#include "core/metric/metric_traits.hpp"
#include "core/params/choices.hpp"
#include "io/output_file.hpp"
#include "io/report/report.hpp"
#include "search/sweep_folder.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

namespace fs = std::filesystem;

Report::Trial shown(TrialRecord record) {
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
    trial.score = record.scores.front().mean;
    trial.score_std = record.scores.front().deviation;
  }
  return trial;
}

fs::path write_report(const fs::path& folder, const Manifest& manifest) {
  Report report;
  report.title = manifest.label;
  report.metric = name_of(manifest.metric);
  report.higher_is_better = higher_is_better(manifest.metric);
  report.trials_planned = manifest.trials;
  report.planned_bytes = manifest.planned_bytes;
  for (const auto& [name, log] : manifest.parameters) report.parameters.push_back({name, log});
  for (const auto& [name, gain] : manifest.gains) report.features.push_back({name, gain});
  JournalContents journal = read_journal(folder / kJournalFile, manifest.parameters.size());
  for (TrialRecord& record : journal.trials) {
    if (record.number < manifest.trials) report.trials.push_back(shown(std::move(record)));
  }
  std::ranges::sort(report.trials, {}, &Report::Trial::number);
  write_file(folder / kReportFile, report_html(report));
  return folder / kReportFile;
}

}  // namespace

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
