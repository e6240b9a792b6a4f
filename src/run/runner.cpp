#include "run/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "core/boosting/row_margins.hpp"
#include "core/boosting/trial_check.hpp"
#include "core/params/wording.hpp"
#include "core/util/interruption.hpp"
#include "cuda/device_array.hpp"
#include "run/arrays.hpp"
#include "run/destinations.hpp"
#include "run/units.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost {
namespace {

// The sizes of group that the run may use, the largest first.
std::vector<int> group_sizes(const RunSpec& spec, int ranks) {
  std::vector<int> sizes;
  for (int size = ranks; size >= (spec.spreads_trials ? 1 : ranks); --size) {
    if (ranks % size == 0 && (spec.shards == 0 || spec.shards == size)) sizes.push_back(size);
  }
  if (!sizes.empty()) return sizes;
  refuse_value(*spec.options.find("shards"),
               fmt::format("auto or {}{}, which is the number of ranks or devices (mpirun -n N starts N)",
                           spec.spreads_trials ? "a divisor of " : "", ranks));
}

Params with_more_leaves(Params params) {
  constexpr int kRoomyLeaves = 1024;
  if (params.max_leaves != 0) params.max_leaves = std::max(params.max_leaves, kRoomyLeaves);
  return params;
}

}  // namespace

Runner::Runner(WorkerContext& worker, const RunSpec& spec, std::unique_ptr<DataSource> source, Log& log)
    : worker_(worker),
      spec_(spec),
      log_(log),
      source_(std::move(source)),
      larger_groups_(group_sizes(spec, world().size())),
      demand_(spec.demand) {
  // What is quick to refuse comes before the rows are read.
  if (!spec.only_plans) check_destinations(world(), spec);
  for (const StoredLog::Line& line : worker.notes()) log.note(line.text);
  for (const std::string& note : spec.notes) log.note(note);
  for (const std::string& warning : spec.warnings) log.warn(warning);
  if (!spec.initial_model.empty())
    fail_together(world(), [&] { initial_model_ = std::make_shared<Model>(load_model(spec.initial_model)); });
  source_->open(worker, initial_model_.get(), log);
  load_next_size();
  check_rows();
  advise_on_rows();
}

void Runner::load_next_size() {
  while (larger_groups_.size() > 1 && !source_->fits_hosts(larger_groups_.back())) larger_groups_.pop_back();
  trainer_.reset();
  folds_.clear();
  data_.clear();
  shard_ = {};
  devices_.reset();
  devices_ = worker_.group_of(larger_groups_.back());
  larger_groups_.pop_back();
  refuse_together(world(), [&] {
    shard_ = source_->read(group());
    for (const Shard::Label& label : shard_.labels) {
      const Dataset& data = data_.emplace_back(group(), label.schema, label.training, label.validation);
      folds_.push_back(spec_.folds.empty()
                           ? given_folds()
                           : make_folds(data, spec_.folds.at(folds_.size()), shard_.fold_keys));
    }
    shard_.fold_keys = {};  // they take memory by the row
    shard_.folds = {};
    given_rows_ = {static_cast<std::int64_t>(rows().training.size()),
                   static_cast<std::int64_t>(rows().validation.size())};
    group().allreduce(given_rows_, Reduction::sum);
  });
}

std::vector<Fold> Runner::given_folds() const {
  std::vector<Fold> folds;
  for (const Fold& given : shard_.folds) {
    Fold& fold = folds.emplace_back();
    append_counted<Role>(fold, rows().training, given);
    for (const Role role : {Role::train, Role::held_out}) {
      if (any_rank(std::ranges::find(fold, role) != fold.end())) continue;
      throw InputError(fmt::format("fold {} has no rows to {}; each fold needs some, of a weight above 0",
                                   folds.size() - 1, role == Role::train ? "train on" : "hold out"));
    }
  }
  return folds;
}

void Runner::check_rows() const {
  for (const Dataset& data : data_) {
    const std::size_t classes = data.schema().classes.size();
    if (spec_.declared_classes <= 1 || std::cmp_equal(spec_.declared_classes, classes)) continue;
    throw InputError(
        fmt::format("num_class is {}, but the label has {} classes under this objective; leave num_class out",
                    spec_.declared_classes, classes),
        ErrorCode::conflict, "num_class");
  }
  if (const std::size_t features = data().schema().features.size();
      spec_.command == "select" && spec_.min_features > features)
    refuse_value(*spec_.options.find("min-features"),
                 fmt::format("at most the number of features, {}", features));
}

void Runner::advise_on_rows() const {
  if (data().validation_lacks_offsets())
    log_.warn(
        "the training rows have offsets and the validation rows have none, so theirs count as 0 in the "
        "scores");
  for (const Dataset& data : data_) {
    const LabelSummary& labels = data.labels();
    if (spec_.has_objective || spec_.has_classes || !labels.whole || labels.lowest != 0 ||
        labels.highest != 1)
      continue;
    log_.warn(fmt::format(
        "every label is 0 or 1, and the default objective takes them for amounts; give {} to classify, "
        "or {} if they are",
        option_set_to("objective", "binary"), option_set_to("objective", "l2")));
  }
  if (spec_.folds.empty()) return;
  const FoldSpec& made = spec_.folds.front();
  if (made.kind != FoldKind::time && made.kind != FoldKind::column) return;
  if (const std::int64_t divided = count_divided_queries(data(), folds())) {
    log_.warn(fmt::format(
        "the folds cut through {} of the queries, whose parts are then ranked apart; {} keeps them whole",
        divided, option_set_to("fold_kind", "group")));
  }
  if (made.kind != FoldKind::time || made.by_times) return;
  if (const std::optional<std::string> column = find_dates_out_of_order(data())) {
    log_.warn(fmt::format(
        R"(time folds follow the order of the rows, but "{}" is not in rising order, so the folds may )"
        "train on the future; give {} to order the rows by a column",
        *column, option_name("time_column")));
  }
}

void Runner::advise_on_weights(const Params& params) {
  const std::optional<std::string> warning = small_weights_warning(params, data());
  if (warning && !std::exchange(warned_of_weights_, true)) log_.warn(*warning);
}

void Runner::use_label(std::size_t label) {
  if (std::exchange(label_, label) != label) trainer().use_labels(data(), folds());
}

void Runner::plan(const std::function<bool()>& is_cancelled) {
  while (true) {
    Demand demand = spec_.demand;
    demand.trials = 1 + (demand.trials - 1) / group_count();
    demand.may_page = larger_groups_.empty();  // more shards are faster than streaming
    for (std::size_t label = 1; label < data_.size(); ++label) {
      demand.classes = std::max(demand.classes, data_[label].schema().classes.size());
      demand.held_out_rows = std::max(demand.held_out_rows, most_held_out_rows(data_[label], folds_[label]));
    }
    try {
      refuse_together(world(), [&] { make_trainer(demand, is_cancelled, larger_groups_.empty()); });
      if (!spec_.space) advise_on_weights(spec_.params);
      return advise_on_plan();
    } catch (const InputError&) {
      if (larger_groups_.empty() || reduce_over_ranks(world(), is_cancelled() ? 1 : 0, Reduction::max) != 0)
        throw;
    }
    load_next_size();
  }
}

void Runner::advise_on_plan() const {
  if (const std::size_t paged = trainer_.value().plan().paged_bytes; paged > 0) {
    log_.note(
        fmt::format("the binned table does not fit the device, so {} of it stream from the host's memory; "
                    "more {} or more shards would be faster",
                    bytes_text(paged), option_name("memory")));
  }
  if (!spec_.space) return;
  const SearchSpec& search = spec_.search;
  if (search.adapts() && search.lookahead < std::min<std::int64_t>(group_count(), search.trials)) {
    log_.warn(fmt::format(
        "lookahead {0} leaves {1} of the {2} groups of devices idle; {3} {2} fills "
        "them, and more keeps them full when trials are unequal",
        search.lookahead, group_count() - search.lookahead, group_count(), option_name("lookahead")));
  }
  const std::optional<std::int64_t> points = spec_.space->size();
  if (points && search.sampler == SamplerKind::grid && search.trials < points)
    log_.note(fmt::format("trying the first {} of the grid's {} points", search.trials, *points));
  if (points && search.sampler != SamplerKind::grid && search.trials > points)
    log_.note(fmt::format("the search ends once it has tried all {} points of its space", *points));
}

void Runner::plan_for(const Params& next, std::span<const Params> waiting,
                      const std::function<bool()>& is_cancelled) {
  advise_on_weights(next);
  const std::int64_t trials = 1 + std::ssize(waiting);
  const bool could_run_more =
      trainer_ && trials > demand_.trials && trainer_->plan().trials_at_once == demand_.trials;
  if (trainer_ && demand_.covers(next) && !could_run_more) return;

  Demand least{.exchange = demand_.exchange};
  least.include(next);
  Demand generous = demand_;
  generous.trials = std::max(generous.trials, trials);
  const auto include = [&](const Params& params) {
    generous.include(params);
    if (spec_.leaves_room) generous.include(with_more_leaves(params));
  };
  include(next);
  std::ranges::for_each(waiting, include);
  try {
    return make_trainer(generous, is_cancelled, generous == least);
  } catch (const InputError&) {
    if (generous == least) throw;
  }
  make_trainer(least, is_cancelled, true);
}

void Runner::make_trainer(const Demand& demand, const std::function<bool()>& is_cancelled, bool waits) {
  const auto end_if_cancelled = [&] {
    if (is_cancelled()) throw InputError("the run was interrupted");
  };
  const Interruption interruption(end_if_cancelled, group().size() > 1);
  const Stopwatch waited;
  for (trainer_.reset(); !trainer_;) {
    try {
      Backend& backend = worker_.open(*devices_, log_);  // even that can find a shared GPU full
      if (spec_.profiles) backend.profile().enable();
      if (rows().training.features.gpu >= 0 || rows().validation.features.gpu >= 0) wait_for_gpu();
      trainer_.emplace(backend, data(), folds(), demand, worker_.budget_on(backend, spec_.budget_bytes));
      if (spec_.is_library_call) trainer_->take_memory();
    } catch (const PlanTooLarge& refusal) {
      if (!waits || !wait_for_memory(refusal.needed_bytes, waited, is_cancelled)) throw;
    } catch (const OutOfDeviceMemory&) {
      trainer_.reset();
      if (!wait_for_memory(0, waited, is_cancelled)) throw;
    } catch (const std::runtime_error&) {
      trainer_.reset();
      throw;
    }
  }
  demand_ = demand;
  ++plans_made_;
}

// False if the memory will not come, or has not come in time.
bool Runner::wait_for_memory(std::size_t needed_bytes, const Stopwatch& waited,
                             const std::function<bool()>& is_cancelled) const {
  constexpr std::chrono::milliseconds kPause{100};
  constexpr std::size_t kContextBytes = std::size_t{1} << 30;
  if (!spec_.is_library_call) return false;
  const std::optional<Gpu>& gpu = worker_.gpu();
  const bool could_fit = gpu && needed_bytes + kContextBytes < worker_.share_of(gpu->total_bytes) &&
                         (spec_.budget_bytes == 0 || needed_bytes <= spec_.budget_bytes);
  do {
    if (any_rank(!could_fit || is_cancelled() || waited.seconds() > spec_.devices.timeout_seconds))
      return false;
    std::this_thread::sleep_for(kPause);
  } while (needed_bytes > 0 && any_rank(worker_.share_of(opened().backend->free_bytes()) < needed_bytes));
  return true;
}

bool Runner::has_room(const TrialRequest& request) const {
  return !trainer_ || trainer_->idle() || (demand_.covers(request.params) && trainer_->has_room(request));
}

TrialRequest Runner::request_for(Params params) const {
  return {.params = std::move(params),
          .rows = folds().empty() ? TrialRows::all : TrialRows::folds,
          .initial_model = initial_model_};
}

bool Runner::any_rank(bool condition) const {
  return reduce_over_ranks(group(), condition ? 1 : 0, Reduction::max) != 0;
}

std::vector<Identity> Runner::identities() const {
  const int rules = spec_.demand.rules_version;
  Identity common = identity_of_features(data(), rules);
  if (initial_model_) common.merge(identity_of_initial_model(*initial_model_));
  if (!spec_.metric.custom_name.empty())
    common["the custom metric"] =
        spec_.metric.custom_name + (spec_.metric.higher_is_better() ? " (higher is better)" : "");
  std::vector<Identity> identities(data_.size(), common);
  for (std::size_t label = 0; label < data_.size(); ++label) {
    identities[label].merge(identity_of_labels(data_[label], folds_[label]));
    if (folds_[label].empty()) identities[label].merge(identity_of_validation(data_[label], rules));
  }
  return identities;
}

std::vector<double> Runner::predict_held_out(std::span<const Model> models) const {
  if (!folds().empty()) return predict_out_of_fold(data(), folds(), models);
  const Dataset validation(group(), rows().schema, rows().validation);
  const Fold all_held_out(validation.training().size(), Role::held_out);
  return predict_out_of_fold(validation, {&all_held_out, 1}, models);
}

CheckpointSpec checkpoint_spec(const Runner& runner, Observer& observer, Identity identity) {
  return {runner.data(), std::move(identity), runner.spec().checkpoint_seconds,
          [&observer] { observer.before_saving(); }};
}

std::optional<std::string> round_limit_warning(const Params& params, int best_round) {
  if (params.early_stopping == 0 || best_round < params.rounds) return std::nullopt;
  return fmt::format(
      "the best round is the last allowed, {}, so the score was still improving; raise {} or {}", best_round,
      option_name("rounds"), option_name("learning_rate"));
}

}  // namespace shardboost
