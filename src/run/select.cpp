#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/params/lists.hpp"
#include "core/params/wording.hpp"
#include "core/tree/constraints.hpp"
#include "io/output_file.hpp"
#include "io/text/csv_writer.hpp"
#include "run/commands.hpp"
#include "run/destinations.hpp"
#include "run/options.hpp"
#include "run/spread_jobs.hpp"
#include "run/store/sweep_folder.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

constexpr const char* kSelectStem = "select";  // of its checkpoints' names
constexpr const char* kStepsFile = "select.jsonl";

// The feature that lasted longest comes first.
std::string ranking_csv(const Elimination& found, const Schema& schema) {
  std::vector<std::size_t> order(schema.features.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return found.last_size[i]; });
  CsvWriter csv;
  csv.text("feature").text("rank").text("kept_down_to").end_row();
  for (const std::size_t feature : order) {
    csv.text(schema.features[feature]).integer(static_cast<std::int64_t>(found.rank(feature)));
    csv.integer(static_cast<std::int64_t>(found.sizes[found.last_size[feature]].features)).end_row();
  }
  return csv.str();
}

std::string scores_csv(const Elimination& found, const DecidingMetric& metric) {
  CsvWriter csv;
  csv.text("features").text("score").text("score_std").text("best_round");
  for (std::size_t fold = 0; fold < found.sizes.front().scores.front().folds.size(); ++fold)
    csv.text(fmt::format("fold_{}", fold));
  csv.end_row();
  for (const Elimination::Size& size : found.sizes) {
    const MetricScore& score = size.scores.front();
    csv.integer(static_cast<std::int64_t>(size.features))
        .number(metric.shown(score.mean))
        .number(score.deviation);
    csv.integer(size.rounds);
    for (const double value : score.folds) csv.number(metric.shown(value));
    csv.end_row();
  }
  return csv.str();
}

// By name and for the chosen features alone, since dropping the others moves every position.
Settings chosen_constraints(const Elimination& found, const Params& params, const Schema& schema) {
  constexpr std::size_t kSetsPerMask = 64;
  const std::vector<std::int8_t> directions = monotone_directions(params, schema);
  const std::vector<std::uint64_t> masks = interaction_masks(params, schema);
  const std::vector<double> stated_weights = stated_feature_weights(params, schema);
  std::vector<NamedNumber> monotone;
  std::vector<NamedNumber> weights;
  std::vector<FeatureSet> sets(params.interaction_constraints.size());
  for (const std::uint32_t feature : found.chosen()) {
    const std::string& name = schema.features[feature];
    if (!directions.empty() && directions[feature] != 0)
      monotone.push_back({name, static_cast<double>(directions[feature])});
    if (!stated_weights.empty()) weights.push_back({name, stated_weights[feature]});
    bool is_alone = !params.interaction_constraints.empty();
    for (std::size_t set = 0; set < params.interaction_constraints.size(); ++set) {
      const std::uint64_t mask = masks[feature * interaction_words(params) + set / kSetsPerMask];
      if ((mask >> set % kSetsPerMask & 1) == 0) continue;
      sets[set].push_back(name);
      is_alone = false;
    }
    if (is_alone) sets.push_back({name});
  }
  std::erase(sets, FeatureSet());
  Settings settings;
  if (!monotone.empty()) settings.push_back({"monotone_constraints", list_text(monotone)});
  if (!weights.empty()) settings.push_back({"feature_weights", list_text(weights)});
  if (!sets.empty()) settings.push_back({"interaction_constraints", list_text(sets)});
  return settings;
}

void write_selection(const RunSpec& spec, const SelectResult& result) {
  const Elimination& found = result.found;
  const Model& model = result.model.value();
  write_file(spec.out / kRankingFile, ranking_csv(found, model.schema));
  write_file(spec.out / kScoresFile, scores_csv(found, spec.metric));
  write_file(spec.out / kSelectedFile,
             fmt::format("# {} of {} features, with {}.\n{}{}", result.names.size(), found.last_size.size(),
                         score_comment(spec, found.sizes[found.best].scores.front().mean),
                         toml_table("data", Settings{{"features", result.names}}),
                         toml_table("params", chosen_constraints(found, spec.params, model.schema))));
  save_model(model, spec.out / kModelFile);
}

// Rank 0's record of an unfinished elimination: its identity, and then a line for each step.
class StepJournal {
 public:
  // Throws InputError, and changes nothing, if it has steps of another elimination.
  StepJournal(const std::filesystem::path& folder, const Identity& identity)
      : path_(folder / kStepsFile), journal_(path_, "select") {
    std::optional<Identity> stored;
    const auto take = [&](std::string_view line) {
      if (!stored) return (stored = decode_identity(line)).has_value();
      if (!decode_step(line)) return false;
      earlier_steps_.append(line) += '\n';
      return true;
    };
    const std::size_t whole_bytes =
        read_journal(path_, take, "this is not a step of select; delete the file to start again");
    if (!stored || earlier_steps_.empty()) {
      journal_.cut_to(0);
      journal_.append(encode(identity) + '\n');
    } else if (const std::string changes = differences(*stored, identity); changes.empty()) {
      journal_.cut_to(whole_bytes);
    } else {
      throw InputError(fmt::format("{} is of another, unfinished select: {}. Undo that to resume it, delete "
                                   "the file, or give another {}",
                                   path_.string(), changes, option_name("out")),
                       ErrorCode::conflict, "out");
    }
  }

  [[nodiscard]] const std::string& earlier_steps() const { return earlier_steps_; }

  // A model may take less time than a write to the disk, so steps are written about once a second.
  void add(const EliminationStep& step) { unwritten_ += encode(step) + '\n'; }

  void write_if_due() {
    if (since_writing_.seconds() >= 1) write();
  }

  void write() {
    if (unwritten_.empty()) return;
    journal_.append(std::exchange(unwritten_, {}));
    since_writing_ = {};
  }

  void remove() { std::filesystem::remove(path_); }

 private:
  std::filesystem::path path_;
  Journal journal_;
  std::string earlier_steps_;
  std::string unwritten_;
  Stopwatch since_writing_;
};

class Selection final : public TrialSource {
 public:
  Selection(Runner& runner, Observer& observer)
      : runner_(runner),
        observer_(observer),
        sizes_(elimination_sizes(runner.data().schema().features.size(), spec_.step, spec_.min_features)),
        eliminator_(spec_.params, runner.folds().size(), sizes_),
        folder_(spec_.out / kCheckpointFolder) {
    if (spec_.can_resume()) resume();
  }

  SelectResult run() {
    observer_.begin_stage(eliminator_.share_done());
    run_trials(runner_.trainer(), *this, checkpoints());
    on_first_rank(runner_.world(), [&] {
      if (journal_) journal_->write();
    });
    SelectResult result{eliminator_.result(), stop_status_};
    if (stop_status_ == 0) refit(result);
    if (result.stop_status != 0 || !spec_.can_resume()) return result;
    on_first_rank(runner_.world(), [&] {
      write_selection(spec_, result);
      journal_.value().remove();
      folder_.clear();
    });
    result.files = {spec_.out / kRankingFile, spec_.out / kScoresFile, spec_.out / kSelectedFile,
                    spec_.out / kModelFile};
    return result;
  }

  std::optional<Trial> next() override {
    if (!runner_.trainer().has_room({.params = spec_.params, .rows = TrialRows::all})) return std::nullopt;
    std::optional<TrialRequest> request = eliminator_.next();
    return request ? std::optional(trial_for(std::move(*request))) : std::nullopt;
  }

  void finish(Outcome outcome) override {
    if (outcome.end == TrialEnd::abandoned) return;  // a stop follows
    if (outcome.refusal) throw outcome.error();
    const EliminationStep step = eliminator_.step_of(outcome.result);
    eliminator_.record(step);
    if (!journal_) return;
    journal_->add(step);
    if (!folder_.has(checkpoint_name(kSelectStem, step.id))) return;
    journal_->write();
    folder_.remove(checkpoint_name(kSelectStem, step.id));
  }

  bool is_done() override { return eliminator_.finished(); }

  bool must_stop() override {
    if (journal_) journal_->write_if_due();
    observer_.on_progress(eliminator_.share_done(), [&] {
      const auto index =
          static_cast<std::size_t>(eliminator_.share_done() * static_cast<double>(sizes_.size()));
      return fmt::format("{} of {} features left", sizes_[index], sizes_.front());
    });
    stop_status_ =
        static_cast<int>(reduce_over_ranks(runner_.world(), observer_.search_status(), Reduction::max));
    return stop_status_ != 0;
  }

 private:
  Checkpoints* checkpoints() { return checkpoints_ ? &*checkpoints_ : nullptr; }

  void resume() {
    Identity identity = runner_.identities().front();
    identity.merge(
        Identity{{"step", std::to_string(spec_.step)}, {"min_features", std::to_string(spec_.min_features)}});
    checkpoints_.emplace(checkpoint_spec_.emplace(checkpoint_spec(runner_, observer_, identity)), folder_,
                         kSelectStem, &runner_.cohort());
    identity.merge(identity_of(spec_.params));
    on_first_rank(runner_.world(), [&] {
      make_output_folder(spec_.out);
      journal_.emplace(spec_.out, identity);
    });
    const std::string lines = gather_text(runner_.world(), journal_ ? journal_->earlier_steps() : "").front();
    for (const std::string_view line : split(lines, '\n')) {
      if (!eliminator_.record(decode_step(line).value()))
        throw InputError((spec_.out / kStepsFile).string() +
                         " lacks some of its steps; delete it to start again");
    }
    if (!lines.empty())
      runner_.log().note(
          fmt::format("resuming {}: {:.0f}% is done", spec_.out.string(), 100 * eliminator_.share_done()));
  }

  Trial trial_for(TrialRequest request) {
    Trial trial{std::move(request)};
    observer_.prepare(trial);
    if (checkpoints_) trial.saved = checkpoints_->load_if_usable(trial.request);
    return trial;
  }

  void refit(SelectResult& result) {
    const std::vector<std::uint32_t> chosen = result.found.chosen();
    TrialRequest request = refit_request(spec_.params, result.found.sizes[result.found.best], chosen);
    request.id =
        static_cast<std::int64_t>(sizes_.size() * (runner_.folds().size() + 1));  // after the eliminator's
    TrainingResult trained = train_alone(runner_, observer_, trial_for(std::move(request)), checkpoints());
    result.stop_status = trained.stop_status;
    if (trained.stop_status != 0) return;
    const Model& model = result.model.emplace(std::move(trained.trial.models.front()));
    for (const std::uint32_t feature : chosen) result.names.push_back(model.schema.features[feature]);
  }

  Runner& runner_;
  const RunSpec& spec_ = runner_.spec();
  Observer& observer_;
  std::vector<std::size_t> sizes_;
  Eliminator eliminator_;
  CheckpointFolder folder_;
  std::optional<CheckpointSpec> checkpoint_spec_;
  std::optional<Checkpoints> checkpoints_;
  std::optional<StepJournal> journal_;  // on rank 0
  int stop_status_ = 0;
};

}  // namespace

SelectResult run_select(Runner& runner, Observer& observer) {
  const SpreadJobs spread(runner);
  return Selection(runner, observer).run();
}

}  // namespace shardboost
