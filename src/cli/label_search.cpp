#include "cli/label_search.hpp"

#include <fmt/core.h>

#include <array>

#include "cli/search_log.hpp"
#include "cli/signals.hpp"
#include "cli/sweep_options.hpp"
#include "core/params/convert.hpp"
#include "io/output_file.hpp"
#include "search/encoding.hpp"
#include "search/outputs.hpp"
#include "search/search.hpp"
#include "search/sweep_report.hpp"
#include "search/winner.hpp"
#include "shardboost/error.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

constexpr double kSecondsBetweenSaves = 30;
constexpr const char* kRefitStem = "refit";

class LabelSearch {
 public:
  LabelSearch(const Invocation& invocation, Workbench& workbench, const Strategy& strategy, std::size_t label,
              const Identity& identity, SweepFolder* folder)
      : invocation_(invocation),
        world_(invocation.world),
        workbench_(workbench),
        strategy_(strategy),
        space_(strategy.space()),
        label_(label),
        folder_(folder),
        path_(label_folders(invocation.options)[label]),
        checkpoint_spec_(workbench.checkpoint_spec(label, identity)),
        checkpoint_folder_(path_ / kCheckpointFolder) {}

  int run(Summary& summary) {
    workbench_.use_label(label_);
    History earlier = folder_ != nullptr ? folder_->take_history() : History();
    const auto resumed = std::ssize(earlier.trials());
    const SearchOutcome outcome = search(std::move(earlier));
    allow_time_to_save();  // other groups may still be saving their trials
    const History results = outcome.history.prefix();

    // The search is saved before the refit, which takes time and may fail.
    on_first_rank(world_, [&] { save(results); });
    auto stop = static_cast<int>(reduce_over_ranks(world_, outcome.stop_status, Reduction::max));
    if (stop == 0) stop = refit(results);
    on_first_rank(world_, [&] {
      if (stop == 0) checkpoint_folder_.clear();
      rewrite_reports(path_);
      summarize(outcome, resumed, results.best(), summary);
    });
    return stop;
  }

 private:
  SearchOutcome search(History earlier) {
    SearchLog log(invocation_.console, strategy_, earlier, path_);
    Stopwatch since_saving;
    const auto after_trials = [&](std::span<const TrialRecord* const> finished, const History& history) {
      folder_->record(finished, space_);
      log.show_trials(finished, history);
      if (since_saving.seconds() < kSecondsBetweenSaves) return;
      save(history.prefix());
      since_saving = {};
    };
    const auto on_progress = [&](double done, const History& history) { log.show_progress(done, history); };
    return run_search(station(), strategy_, std::move(earlier), {after_trials, on_progress});
  }

  [[nodiscard]] Station station() {
    Station station{world_, workbench_.group(), workbench_.trainer(), workbench_.device()};
    if (station.group.size() < world_.size())
      station.device = fmt::format("group {}, {}", station.group_number(), station.device);
    station.stop_status = stop_status;
    station.initial_model = workbench_.initial_model();
    station.checkpoints = &checkpoint_spec_;
    station.checkpoint_folder = &checkpoint_folder_;
    return station;
  }

  void save(const History& results) const {
    write_file(path_ / kTrialsFile, trials_csv(space_, results));
    if (const TrialRecord* best = results.best()) {
      write_file(path_ / kBestFile, best_config(invocation_.options, label_, space_, *best));
    }
  }

  // Rank 0's best trial, on every rank. Empty if an earlier run has refitted it.
  [[nodiscard]] std::optional<TrialRecord> trial_to_refit(const History& results) const {
    std::string line;
    on_first_rank(world_, [&] {
      const TrialRecord* best = results.best();
      if (best == nullptr)
        throw InputError("every trial failed; the first: " + results.trials().at(0).failure);
      if (!folder_->has_refit_of(best->number)) line = encode(*best, space_);
    });
    return decode_record(gather_text(world_, line).front(), space_.dimensions().size());
  }

  // The first group refits, and meets the others between rounds, since a signal may reach only some ranks.
  int refit(const History& results) {
    const std::optional<TrialRecord> best = trial_to_refit(results);
    if (!best) return 0;
    const bool is_saved = checkpoint_folder_.has(checkpoint_name(kRefitStem, 0));
    invocation_.console.note(
        fmt::format("{} trial {}", is_saved ? "resuming the refit of" : "refitting", best->number));
    int stop = 0;
    const auto anyone_works = [&](bool works) {
      std::array<std::int64_t, 2> news{works ? 1 : 0, stop_status()};
      world_.allreduce(news, Reduction::max);
      if (news[0] != 0) stop = static_cast<int>(news[1]);
      if (stop != 0) allow_time_to_save();  // if one rank ends early, the launcher ends those that are saving
      return news[0] != 0;
    };
    std::optional<WinnerModels> models;
    if (world_.rank() < workbench_.group().size()) {
      Checkpoints checkpoints(checkpoint_spec_, checkpoint_folder_, kRefitStem);
      models = train_winner(
          workbench_.trainer(), final_params(space_, *best), [&] { return anyone_works(true) && stop == 0; },
          workbench_.initial_model(), &checkpoints);
    }
    while (anyone_works(false)) {
    }
    refuse_together(world_, [&] {
      if (models) save_models(best->number, *models);
    });
    return stop;
  }

  // Collective in the first group.
  void save_models(std::int64_t trial, const WinnerModels& models) {
    if (!models.failure.empty()) throw InputError("the best trial could not be refitted: " + models.failure);
    on_first_rank(workbench_.group(), [&] {
      folder_->forget_refit();
      save_model(models.all_rows, path_ / kModelFile);
    });
    workbench_.write_out_of_fold(models.folds, path_ / kOutOfFoldFile);
    on_first_rank(workbench_.group(), [&] { folder_->note_refit(trial, models.all_rows); });
  }

  void summarize(const SearchOutcome& outcome, std::int64_t resumed, const TrialRecord* best,
                 Summary& summary) const {
    const History& history = outcome.history;
    summary.facts = {{"trials", strategy_.spec().trials},
                     {"finished_trials", std::ssize(history.trials())},
                     {"resumed_trials", resumed},
                     {"pruned_trials", history.count(TrialState::pruned)},
                     {"failed_trials", history.count(TrialState::failed)}};
    summary.busy_share = outcome.busy_share;
    summary.files = {path_ / kJournalFile, path_ / kTrialsFile, path_ / kReportFile};
    if (best == nullptr) return;
    summary.facts.push_back({"best_round", std::int64_t{best->best_round}});
    summary.facts.push_back({"best_trial", best->number});
    summary.searched = space_.settings_at(best->point);
    summary.params = settings_of(final_params(space_, *best));
    summary.scores = best->scores;
    summary.files.push_back(path_ / kBestFile);
    if (folder_->has_refit_of(best->number)) {
      summary.files.insert(summary.files.end(), {path_ / kModelFile, path_ / kOutOfFoldFile});
    }
  }

  const Invocation& invocation_;
  World& world_;
  Workbench& workbench_;
  const Strategy& strategy_;
  const Space& space_;
  std::size_t label_;
  SweepFolder* folder_;
  std::filesystem::path path_;
  CheckpointSpec checkpoint_spec_;
  CheckpointFolder checkpoint_folder_;
};

}  // namespace

int search_label(const Invocation& invocation, Workbench& workbench, const Strategy& strategy,
                 std::size_t label, const Identity& identity, SweepFolder* folder, Summary& summary) {
  return LabelSearch(invocation, workbench, strategy, label, identity, folder).run(summary);
}

}  // namespace shardboost
