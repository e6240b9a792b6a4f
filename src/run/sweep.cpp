#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <exception>
#include <limits>
#include <utility>

#include "core/params/convert.hpp"
#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/table/prediction_writer.hpp"
#include "run/commands.hpp"
#include "run/options.hpp"
#include "run/search.hpp"
#include "run/spread_jobs.hpp"
#include "run/store/packer.hpp"
#include "run/store/sweep_folder.hpp"
#include "run/units.hpp"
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
    on_first_rank(world_, [&] { close_folder(); });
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
    std::string line;
    on_first_rank(world_, [&] {
      const TrialRecord* best = result_.history.best();
      if (best == nullptr && is_whole)
        throw InputError("every trial failed; the first: " + result_.history.trials().at(0).failure);
      if (best == nullptr) return;
      runner_.advise_on_weights(spec_.space->params_at(best->point));
      if (const auto warning = round_limit_warning(spec_.space->params_at(best->point), best->best_round))
        runner_.log().warn(*warning);
      if (!spec_.refits) return;
      if (folder_ == nullptr || !folder_->has_refit_of(best->number)) {
        line = encode(*best, *spec_.space);
      } else if (spec_.is_library_call) {
        result_.model = load_model(path_ / kModelFile);
        result_.held_out = read_held_out(path_ / kOutOfFoldFile, runner_.given_rows(spec_.has_validation),
                                         result_.model->outputs());
      }
    });
    if (const auto best = decode_record(gather_text(world_, line).front(), spec_.space->dimensions().size()))
      refit(*best, is_whole && spec_.can_resume());
  }

  // Trials keep no trees, so the best is trained again: once for each fold, and once on all rows.
  std::vector<Trial> refit_trials(const TrialRecord& best, Checkpoints* checkpoints) {
    std::vector<Trial> trials;
    for (const TrialRows rows : {TrialRows::folds, TrialRows::all}) {
      if (rows == TrialRows::folds && runner_.folds().empty()) continue;
      Trial& trial = trials.emplace_back(Trial{runner_.request_for(final_params(*spec_.space, best))});
      trial.request.id = std::ssize(trials) - 1;
      trial.request.rows = rows;
      trial.request.keep_models = true;
      trial.request.score = false;
      observer_.prepare(trial);
      if (checkpoints != nullptr) trial.saved = checkpoints->load_if_usable(trial.request);
    }
    return trials;
  }

  // The first group refits, and meets the others between rounds, since a signal may reach only some ranks.
  void refit(const TrialRecord& best, bool saves) {
    const bool is_saved = saves && checkpoint_folder_.has(checkpoint_name(kRefitStem, 0));
    runner_.log().note(
        fmt::format("{} trial {}", is_saved ? "resuming the refit of" : "refitting", best.number));
    observer_.begin_stage(0);
    int stop = 0;
    const auto anyone_works = [&](bool works) {
      std::array<std::int64_t, 2> news{works ? 1 : 0, observer_.stop_status()};
      world_.allreduce(news, Reduction::max);
      if (news[0] != 0) stop = static_cast<int>(news[1]);
      if (stop != 0)
        observer_.before_saving();  // if one rank ends early, the launcher ends those that are saving
      return news[0] != 0;
    };
    const auto go_on = [&] {
      if (const std::vector<const TrialResult*> running = runner_.trainer().running(); !running.empty()) {
        observer_.on_progress(static_cast<double>(running.back()->rounds_run) / best.best_round,
                              [&] { return fmt::format("refitting trial {}", best.number); });
      }
      return anyone_works(true) && stop == 0;
    };
    std::optional<std::vector<TrialResult>> refitted;
    refuse_together(world_, [&] {
      std::exception_ptr refusal;
      try {
        Checkpoints checkpoints(checkpoint_spec_, checkpoint_folder_, kRefitStem);
        Checkpoints* used = saves ? &checkpoints : nullptr;
        if (world_.rank() < runner_.group().size())
          refitted = run_trials(runner_.trainer(), refit_trials(best, used), go_on, used);
      } catch (const InputError& error) {
        refusal = std::make_exception_ptr(
            InputError(std::string("the best trial could not be refitted: ") + error.what()));
      }
      while (anyone_works(false)) {
      }
      if (refusal) std::rethrow_exception(refusal);
      if (refitted) keep_refit(best.number, refitted->front().models, refitted->back().models.front(), saves);
    });
    if (stop != 0) result_.stop_status = stop;
  }

  // Collective in the first group.
  void keep_refit(std::int64_t trial, std::span<const Model> fold_models, const Model& model, bool saves) {
    Communicator& group = runner_.group();
    const std::vector<double> held_out = runner_.predict_held_out(fold_models);
    if (spec_.is_library_call) {
      result_.model = model;
      result_.held_out = concatenate_over_ranks<double>(group, held_out);
    }
    if (!saves) return;
    on_first_rank(group, [&] {
      folder_->forget_refit();
      save_model(model, path_ / kModelFile);
    });
    write_predicted_values(group, model, held_out, path_ / kOutOfFoldFile);
    on_first_rank(group, [&] { folder_->note_refit(trial, model); });
  }

  void close_folder() {
    if (folder_ == nullptr) return;
    if (result_.stop_status == 0) checkpoint_folder_.clear();
    rewrite_reports(path_);
    result_.files = {path_ / kJournalFile, path_ / kTrialsFile, path_ / kReportFile};
    const TrialRecord* best = result_.history.best();
    if (best != nullptr) result_.files.push_back(path_ / kBestFile);
    if (best != nullptr && folder_->has_refit_of(best->number))
      result_.files.insert(result_.files.end(), {path_ / kModelFile, path_ / kOutOfFoldFile});
  }

  // Each process has a caller, who gets rank 0's result.
  void share_result() {
    if (world_.is_one_process()) return;
    const bool is_first = world_.rank() == 0;
    Packer mine;
    mine.text(is_first && result_.model ? model_to_json(*result_.model) : "").reals(result_.held_out);
    mine.number(result_.trials).number(result_.resumed_trials);
    for (const auto& [number, trial] : result_.history.trials()) mine.text(encode(trial, *spec_.space));
    const std::string bytes = std::move(gather_text(world_, is_first ? mine.take() : "").front());
    if (is_first) return;
    Unpacker first(bytes);
    if (const std::string_view model = first.text(); !model.empty())
      result_.model = model_from_json(model, "rank 0's model");
    result_.held_out = first.reals();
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
