#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "core/params/convert.hpp"
#include "core/params/table.hpp"
#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/table/prediction_writer.hpp"
#include "run/commands.hpp"
#include "run/options.hpp"
#include "run/refit.hpp"
#include "run/search.hpp"
#include "run/spread_jobs.hpp"
#include "run/store/packer.hpp"
#include "run/store/sweep_folder.hpp"
#include "run/units.hpp"
#include "search/ensemble.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

constexpr double kSecondsBetweenSaves = 30;
constexpr const char* kRefitStem = "refit";

std::string full_path(const std::filesystem::path& path) {
  if (path == "-") return path;
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::canonical(path, error);
  return error ? std::filesystem::absolute(path) : resolved;  // a pipe has no canonical path
}

// An option's value as it applies to one label. Paths are absolute, so that the file can be moved.
std::optional<ParamValue> value_for_label(const Options& options, const OptionSpec& spec, std::size_t label) {
  std::vector<std::string> items = options.list(spec.flag);
  if (sweeps_labels_together(options) && spec.flag == "label") return items;
  if (spec.flag == "ignore" && !sweeps_labels_together(options)) {
    const std::vector<std::string> labels = options.list("label");
    std::ranges::copy_if(labels, std::back_inserter(items),
                         [&](const std::string& other) { return other != labels[label]; });
  }
  if (items.empty()) return std::nullopt;
  // Markers are a list for every label, and not one for each.
  if (spec.kind == OptionKind::columns || (spec.flag == "missing" && items.size() > 1)) return items;
  if (spec.kind == OptionKind::paths || spec.kind == OptionKind::path) {
    for (std::string& path : items) path = full_path(path);
    return items.size() == 1 ? ParamValue(items.front()) : ParamValue(items);
  }
  const ParamValue value = options.for_label(spec.flag, label).value().value;
  const auto number = as_integer(value);
  return number && spec.placeholder != "COLUMN" && spec.kind != OptionKind::toggle ? *number : value;
}

std::string config_section(const Options& options, std::string_view section, std::size_t label) {
  Settings settings;
  for (const OptionSpec& spec : option_table()) {
    if (spec.section != section) continue;
    if (auto value = value_for_label(options, spec, label))
      settings.push_back({std::string(spec.key), std::move(*value)});
  }
  return toml_table(section, settings);
}

std::string best_config(const RunSpec& spec, std::size_t label, const TrialRecord& best) {
  Settings settings = settings_of(final_params(*spec.space, best));
  std::erase_if(settings, [](const Setting& setting) { return setting.name.starts_with("early_stopping"); });
  return fmt::format("# Trial {}, with {}.\n{}{}{}", best.number,
                     score_comment(spec, best.scores.front().mean),
                     config_section(spec.options, "data", label), toml_table("params", settings),
                     spec.has_validation ? "" : config_section(spec.options, "cv", label));
}

std::string describe_trial(const RunSpec& spec, const TrialRecord& trial) {
  std::string values;
  for (const Setting& setting : spec.space->settings_at(trial.point))
    values += fmt::format("{}{}={}", values.empty() ? "" : " ", setting.name, to_text(setting.value));
  if (trial.state == TrialState::failed)
    return fmt::format("trial {} ({}) failed: {}", trial.number, values, trial.failure);
  const bool pruned = trial.state == TrialState::pruned;
  return fmt::format("trial {}: {} {}{} at round {} ({})", trial.number, spec.metric.name(),
                     score_text(spec.metric.shown(trial.scores.front().mean)), pruned ? ", pruned" : "",
                     pruned ? trial.rounds_run : trial.best_round, values);
}

// The numbers of an oof.csv. They are its last lines, since a class's name in the header may span several.
std::vector<double> read_held_out(const std::filesystem::path& path, std::size_t rows, std::size_t outputs) {
  const InputFile file(path);
  std::string_view text = file.bytes();
  std::vector<double> values(rows * outputs);
  for (std::size_t left = values.size(); left > 0; --left) {
    const std::size_t start = text.find_last_of(",\n", text.size() - 2) + 1;
    if (text.size() < 2 || start == 0)
      throw InputError(path.string() + " is cut short; delete it, and it is written again");
    values[left - 1] = as_real(std::string(text.substr(start, text.size() - 1 - start)))
                           .value_or(std::numeric_limits<double>::quiet_NaN());
    text = text.substr(0, start);
  }
  return values;
}

class LabelSweep {
 public:
  // Only rank 0 has a `folder`, and only if the spec has one.
  LabelSweep(Runner& runner, Observer& observer, const Strategy& strategy, std::size_t label,
             Identity identity, SweepFolder* folder)
      : runner_(runner),
        observer_(observer),
        strategy_(strategy),
        label_(label),
        folder_(folder),
        path_(spec_.label_folders[label]),
        checkpoint_spec_(checkpoint_spec(runner, observer, std::move(identity))),
        checkpoint_folder_(path_ / kCheckpointFolder) {}

  SweepResult run() && {
    search();
    observer_.before_saving();  // other groups may still be saving their trials
    // The search is saved before the refit, which takes time and may fail.
    on_first_rank(world_, [&] { save(result_.history); });
    result_.stop_status = static_cast<int>(reduce_over_ranks(world_, result_.stop_status, Reduction::max));
    const bool is_whole = result_.stop_status == 0;
    if (is_whole ||
        (spec_.is_library_call && reduce_over_ranks(world_, observer_.stop_status(), Reduction::max) == 0))
      conclude(is_whole);
    on_first_rank(world_, [&] {
      judge();
      close_folder();
    });
    if (spec_.is_library_call) share_result();
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string status(const History& history, std::size_t not_yet_shown = 0) const {
    std::string text =
        fmt::format("{} of {} trials", history.trials().size() - not_yet_shown, result_.trials);
    if (history.best() == nullptr) return text;
    return fmt::format("{}, best {} {}", text, spec_.metric.name(),
                       score_text(spec_.metric.shown(history.best()->scores.front().mean)));
  }

  void search() {
    History earlier = folder_ != nullptr ? folder_->take_history() : History();
    result_.trials = strategy_.length(earlier);
    result_.resumed_trials = std::ssize(earlier.trials());
    const auto trials = static_cast<double>(result_.trials);
    if (result_.resumed_trials != 0)
      runner_.log().note(fmt::format("resuming {}: {}", path_.string(), status(earlier)));
    observer_.begin_stage(static_cast<double>(result_.resumed_trials) / trials);

    Stopwatch since_saving;
    const auto after_trials = [&](std::span<const TrialRecord* const> finished, const History& history) {
      if (folder_ != nullptr) folder_->record(finished, *spec_.space);
      std::size_t left = finished.size();
      for (const TrialRecord* trial : finished)
        observer_.on_trial(*trial,
                           fmt::format("{}; {}", describe_trial(spec_, *trial), status(history, --left)));
      if (folder_ == nullptr || since_saving.seconds() < kSecondsBetweenSaves) return;
      save(history.prefix());
      since_saving = {};
    };
    const auto on_progress = [&](double done, const History& history) {
      observer_.on_progress(done / trials, [&] { return status(history); });
    };

    const SpreadJobs spread(runner_);
    SearchRank rank{world_,
                    runner_.cohort(),
                    runner_.trainer(),
                    observer_,
                    runner_.opened().backend->name(),
                    runner_.request_for({})};
    if (runner_.group_count() > 1)
      rank.device = fmt::format("group {}, {}", rank.group_number(), rank.device);
    if (spec_.can_resume()) {
      rank.checkpoints = &checkpoint_spec_;
      rank.checkpoint_folder = &checkpoint_folder_;
    }
    const SearchOutcome outcome =
        run_search(rank, strategy_, std::move(earlier), {after_trials, on_progress});
    result_.history = outcome.history.prefix();
    result_.finished_trials = std::ssize(outcome.history.trials());
    result_.pruned_trials = outcome.history.count(TrialState::pruned);
    result_.failed_trials = outcome.history.count(TrialState::failed);
    result_.busy_share = outcome.busy_share;
    result_.stop_status = outcome.stop_status;
  }

  void save(const History& results) const {
    if (folder_ == nullptr) return;
    write_file(path_ / kTrialsFile, trials_csv(*spec_.space, results, spec_.metric));
    if (const TrialRecord* best = results.best())
      write_file(path_ / kBestFile, best_config(spec_, label_, *best));
  }

  // Refits the best trial, unless an earlier run has. Only the winner of a whole search goes into the folder.
  void conclude(bool is_whole) {
    Packer chosen;
    on_first_rank(world_, [&] {
      const TrialRecord* best = result_.history.best();
      if (best == nullptr && is_whole)
        throw InputError("every trial failed; the first: " + result_.history.trials().at(0).failure);
      if (best == nullptr) return;
      runner_.advise_on_weights(spec_.space->params_at(best->point));
      if (const auto warning = round_limit_warning(spec_.space->params_at(best->point), best->best_round))
        runner_.log().warn(*warning);
      if (!spec_.refits) return;
      if (folder_ != nullptr && folder_->has_refit_of(best->number, ensemble_origin())) return read_refit();
      // After a time limit, the ensemble may take only a part of what the search took.
      const std::size_t trials = result_.history.trials().size();
      const std::size_t count = spec_.ensemble_nodes == 0 ? 1
                                : is_whole                ? trials
                                                          : divide_up<std::size_t>(trials, 3);
      for (const TrialRecord* trial :
           ensemble_candidates(*spec_.space, result_.history, std::min(count, kEnsembleCandidates)))
        chosen.text(encode(*trial, *spec_.space));
    });
    const std::string lines = std::move(gather_text(world_, chosen.take()).front());
    std::vector<TrialRecord> trials;
    for (Unpacker each(lines); !each.done();)
      trials.push_back(decode_record(each.text(), spec_.space->dimensions().size()).value());
    if (!trials.empty()) refit_and_keep(trials, is_whole && spec_.can_resume());
  }

  // All that an ensemble depends on besides the search; empty if there is to be none.
  [[nodiscard]] std::string ensemble_origin() const {
    if (spec_.ensemble_nodes == 0) return {};
    return fmt::format("{} trials, {} nodes", result_.history.trials().size(), spec_.ensemble_nodes);
  }

  void read_refit() {
    result_.findings = folder_->findings();
    if (spec_.ensemble_nodes == 0) result_.findings = {.default_score = result_.findings.default_score};
    if (!spec_.is_library_call) return;
    result_.model = load_model(path_ / kModelFile);
    result_.held_out = read_held_out(path_ / kOutOfFoldFile, runner_.given_rows(spec_.has_validation),
                                     result_.model->outputs());
    if (spec_.ensemble_nodes != 0) result_.ensemble = load_model(path_ / kEnsembleFile);
  }

  void refit_and_keep(std::span<const TrialRecord> trials, bool saves) {
    const bool is_saved = saves && checkpoint_folder_.has(checkpoint_name(kRefitStem, 0));
    runner_.log().note(fmt::format(
        "{} trial {}{}", is_saved ? "resuming the refit of" : "refitting", trials.front().number,
        trials.size() > 1 ? fmt::format(", and {} more for the ensemble", trials.size() - 1) : ""));
    Checkpoints checkpoints(checkpoint_spec_, checkpoint_folder_, kRefitStem);
    Refit done = refit(runner_, observer_, trials, saves ? &checkpoints : nullptr);
    if (done.stop_status != 0) result_.stop_status = done.stop_status;
    result_.findings = done.findings;
    refuse_together(world_, [&] {
      if (done.model && saves) save_refit(trials.front().number, done);
      if (!done.model || !spec_.is_library_call) return;
      result_.model = std::move(done.model);
      result_.ensemble = std::move(done.ensemble);
      result_.held_out = concatenate_over_ranks<double>(runner_.group(), done.held_out);
    });
  }

  // Collective in the first group.
  void save_refit(std::int64_t trial, const Refit& done) {
    Communicator& group = runner_.group();
    on_first_rank(group, [&] {
      folder_->forget_refit();
      save_model(*done.model, path_ / kModelFile);
      if (done.ensemble) save_model(*done.ensemble, path_ / kEnsembleFile);
    });
    write_predicted_values(group, *done.model, done.held_out, path_ / kOutOfFoldFile);
    on_first_rank(group, [&] { folder_->note_refit(trial, *done.model, ensemble_origin(), done.findings); });
  }

  void judge() {
    const TrialRecord* best = result_.history.best();
    if (best == nullptr) return;
    result_.findings.corrected_score = corrected_score(result_.history);
    result_.findings.cautions = cautions_about(*spec_.space, *best);
  }

  void close_folder() {
    if (folder_ == nullptr) return;
    if (result_.stop_status == 0) checkpoint_folder_.clear();
    folder_->note_cautions(result_.findings.cautions);
    rewrite_reports(path_);
    result_.files = {path_ / kJournalFile, path_ / kTrialsFile, path_ / kReportFile};
    const TrialRecord* best = result_.history.best();
    if (best == nullptr) return;
    result_.files.push_back(path_ / kBestFile);
    if (folder_->has_refit_of(best->number))
      result_.files.insert(result_.files.end(), {path_ / kModelFile, path_ / kOutOfFoldFile});
    if (spec_.ensemble_nodes != 0 && folder_->has_refit_of(best->number, ensemble_origin()))
      result_.files.push_back(path_ / kEnsembleFile);
  }

  // Each process has a caller, who gets rank 0's result.
  void share_result() {
    if (world_.is_one_process()) return;
    const bool is_first = world_.rank() == 0;
    Packer mine;
    for (const std::optional<Model>* model : {&result_.model, &result_.ensemble})
      mine.text(is_first && *model ? model_to_json(**model) : "");
    mine.reals(result_.held_out).text(encode(result_.findings));
    mine.number(result_.trials).number(result_.resumed_trials);
    for (const auto& [number, trial] : result_.history.trials()) mine.text(encode(trial, *spec_.space));
    const std::string bytes = std::move(gather_text(world_, is_first ? mine.take() : "").front());
    if (is_first) return;
    Unpacker first(bytes);
    for (std::optional<Model>* model : {&result_.model, &result_.ensemble}) {
      if (const std::string_view json = first.text(); !json.empty())
        *model = model_from_json(json, "rank 0's model");
    }
    result_.held_out = first.reals();
    result_.findings = decode_findings(first.text());
    result_.trials = first.number<std::int64_t>();
    result_.resumed_trials = first.number<std::int64_t>();
    while (!first.done())
      result_.history.add(decode_record(first.text(), spec_.space->dimensions().size()).value());
  }

  Runner& runner_;
  const RunSpec& spec_ = runner_.spec();
  World& world_ = runner_.world();
  Observer& observer_;
  const Strategy& strategy_;
  std::size_t label_;
  SweepFolder* folder_;
  std::filesystem::path path_;
  CheckpointSpec checkpoint_spec_;
  CheckpointFolder checkpoint_folder_;
  SweepResult result_;
};

// By label. Without a folder the data need not be known again, which saves a pass over it.
std::vector<Identity> sweep_identities(const Runner& runner, const Strategy& strategy) {
  std::vector<Identity> identities(runner.spec().label_folders.size());
  if (runner.spec().can_resume()) refuse_together(runner.world(), [&] { identities = runner.identities(); });
  for (Identity& identity : identities) {
    identity.merge(identity_of(strategy));
    check_ranks_agree(runner.world(), identity);
  }
  return identities;
}

std::string describe_folds(const Runner& runner, std::size_t label) {
  constexpr std::array kKinds = {"", "stratified ", "group ", "time ", "column "};
  const RunSpec& spec = runner.spec();
  if (runner.folds().empty()) return "a validation set of " + count_text(runner.given_rows(true), "row");
  if (spec.folds.empty()) return count_text(std::ssize(runner.folds()), "given fold");
  const FoldSpec& folds = spec.folds[label];
  std::string text = fmt::format("{} {}folds", folds.count, kKinds.at(static_cast<std::size_t>(folds.kind)));
  if (folds.kind == FoldKind::kfold || folds.kind == FoldKind::stratified)
    text += folds.shuffle ? fmt::format(", shuffled by seed {}", folds.seed) : ", in the order of the rows";
  if (const std::optional<Setting> gap = spec.options.for_label("gap", label))
    text += ", with a gap of " + to_text(gap->value);
  return text;
}

// For the report, which may be sent on, so files have no folders.
NamedTexts describe_setup(const Runner& runner, std::size_t label) {
  const RunSpec& spec = runner.spec();
  std::string data;
  for (const std::filesystem::path path : spec.options.list("data"))
    data += (path.has_filename() ? path : path.parent_path()).filename().string() + ", ";
  data += fmt::format("{}, {}", count_text(runner.given_rows(false), "row"),
                      count_text(std::ssize(runner.data().schema().features), "feature"));
  NamedTexts setup{{"data", data},
                   {"scored on", describe_folds(runner, label)},
                   {"space", spec.is_built_in ? "built in" : "given"}};
  for (const Setting& setting : spec.space->fixed()) {
    if (find_param(setting.name) != nullptr && setting.name != "rules_version")
      setup.emplace_back(setting.name, to_text(setting.value));
  }
  return setup;
}

// All are opened before any search, so that a change to the last label is refused at once. Only rank 0 has
// any.
std::vector<SweepFolder> open_folders(Runner& runner, const Strategy& strategy,
                                      const std::vector<Identity>& identities) {
  const RunSpec& spec = runner.spec();
  const auto planned_bytes = static_cast<std::int64_t>(runner.trainer().plan().bytes);
  Manifest manifest{.metric = spec.metric,
                    .trials = strategy.spec().trials,
                    .planned_bytes = static_cast<std::uint64_t>(
                        reduce_over_ranks(runner.world(), planned_bytes, Reduction::max))};
  for (const Dimension& dimension : spec.space->dimensions())
    manifest.parameters.emplace_back(dimension.name(),
                                     dimension.interval() != nullptr && dimension.interval()->log);
  std::vector<SweepFolder> folders;
  on_first_rank(runner.world(), [&] {
    for (std::size_t label = 0; spec.can_resume() && label < identities.size(); ++label) {
      manifest.identity = identities[label];
      manifest.label = manifest.identity.at("label");
      manifest.setup = describe_setup(runner, label);
      folders.emplace_back(spec.label_folders[label], manifest, strategy, runner.log());
    }
  });
  return folders;
}

}  // namespace

std::vector<SweepResult> run_sweep(Runner& runner, Observer& observer) {
  const RunSpec& spec = runner.spec();
  const Strategy strategy(*spec.space, spec.search);
  const std::vector<Identity> identities = sweep_identities(runner, strategy);
  std::vector<SweepFolder> folders = open_folders(runner, strategy, identities);
  std::vector<SweepResult> results;
  for (std::size_t label = 0; label < identities.size(); ++label) {
    if (spec.lists_labels())
      runner.log().note("searching for the label " + spec.options.list("label")[label]);
    runner.use_label(label);
    results.push_back(LabelSweep(runner, observer, strategy, label, identities[label],
                                 folders.empty() ? nullptr : &folders[label])
                          .run());
    if (results.back().stop_status != 0) break;
  }
  return results;
}

}  // namespace shardboost
