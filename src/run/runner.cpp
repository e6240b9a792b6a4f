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

void check_shards(const RunSpec& spec, int ranks) {
  const bool may_divide = spec.spreads != Spread::rows;
  if (spec.shards == 0 || spec.shards == ranks || (may_divide && ranks % spec.shards == 0)) return;
  refuse_value(*spec.options.find("shards"),
               fmt::format("auto or {}{}, which is the number of ranks or devices (mpirun -n N starts N)",
                           may_divide ? "a divisor of " : "", ranks));
}

Params with_more_leaves(Params params) {
  constexpr int kRoomyLeaves = 1024;
  if (params.max_leaves != 0) params.max_leaves = std::max(params.max_leaves, kRoomyLeaves);
  return params;
}

}  // namespace

Runner::Runner(WorkerContext& worker, const RunSpec& spec, std::unique_ptr<DataSource> source, Log& log)
    : worker_(worker), spec_(spec), log_(log), source_(std::move(source)), demand_(spec.demand) {
  // What is quick to refuse comes before the rows are read.
  check_shards(spec, world().size());
  if (!spec.only_plans) check_destinations(world(), spec);
  for (const StoredLog::Line& line : worker.notes()) log.note(line.text);
  for (const std::string& note : spec.notes) log.note(note);
  for (const std::string& warning : spec.warnings) log.warn(warning);
  if (!spec.initial_model.empty())
    fail_together(world(), [&] { initial_model_ = std::make_shared<Model>(load_model(spec.initial_model)); });
  source_->open(worker, initial_model_.get(), log);
  if (!choose_layouts()) return;
  load_next_size();
  check_rows();
  advise_on_rows();
}

// Collective. All ranks must come to the same choice, so each figure is the least of theirs.
Hardware Runner::describe_hardware() const {
  const std::optional<Gpu>& gpu = worker_.gpu();
  std::size_t bytes = gpu ? worker_.share_of(gpu->total_bytes) : 0;
  if (spec_.budget_bytes != 0) bytes = std::min(bytes, spec_.budget_bytes);
  std::array<std::int64_t, 3> least{-world().local_size(), -worker_.threads(),
                                    -static_cast<std::int64_t>(bytes)};
  world().allreduce(least, Reduction::max);
  return {.devices = world().size(),
          .devices_on_host = static_cast<int>(-least[0]),
          .gpus = gpu.has_value(),
          .threads = static_cast<int>(-least[1]),
          .device_bytes = static_cast<std::size_t>(-least[2]),
          .reads_files_per_group = !world().is_one_process() && !spec_.is_library_call,
          .starts_nccl = !spec_.is_library_call};
}

// False if this rank is dismissed.
bool Runner::choose_layouts() {
  layouts_ = {Layout()};
  if (world().size() == 1) return true;
  workload_ = workload_of(spec_, source_->shape());
  Hardware hardware = describe_hardware();
  if (world().is_one_process() && !spec_.is_library_call && spec_.may_pass_over_gpus()) {
    if (const int used = devices_worth_using(workload_, hardware); used < hardware.devices) {
      log_.note(fewer_devices_note(used, hardware.devices));
      if (!worker_.keep_first_threads(used)) return false;
      hardware.devices = used;
    }
  }
  for (const Layout& layout :
       spec_.only_plans ? layouts_by_shards(workload_, hardware) : std::vector<Layout>())
    log_.note(fmt::format("estimated at {:.3g} s {}", layout.seconds, layout.describe()));
  const std::vector<Layout> layouts = layouts_to_try(workload_, hardware);
  layouts_.assign(layouts.begin(), layouts.end());
  return true;
}

void Runner::load_next_size() {
  while (layouts_.size() > 1 && !source_->fits_hosts(layouts_.front().shards)) layouts_.pop_front();
  layout_ = layouts_.front();
  layouts_.pop_front();
  trainer_.reset();
  folds_.clear();
  data_.clear();
  shard_ = {};
  devices_.reset();
  devices_ = worker_.group_of(layout_.shards);
  // A pool's trials come later, and a lone one may have all the groups.
  const int groups = spec_.spreads == Spread::trials && !spec_.space ? group_count() : layout_.groups;
  cohort_ = groups > 1 ? world().split(groups * layout_.shards) : nullptr;
  refuse_together(world(), [&] {
    shard_ = source_->read(group());
    for (Shard::Label& label : shard_.labels) {
      const Dataset& data =
          data_.emplace_back(group(), std::move(label.schema), label.training, label.validation);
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
    demand.may_page = layouts_.empty();  // more shards are faster than streaming
    for (std::size_t label = 1; label < data_.size(); ++label) {
      demand.classes = std::max(demand.classes, data_[label].schema().classes.size());
      demand.held_out_rows = std::max(demand.held_out_rows, most_held_out_rows(data_[label], folds_[label]));
    }
    try {
      refuse_together(world(), [&] { make_trainer(demand, is_cancelled, layouts_.empty()); });
      if (!spec_.space) advise_on_weights(spec_.params);
      return advise_on_plan();
    } catch (const InputError&) {
      if (layouts_.empty() || reduce_over_ranks(world(), is_cancelled() ? 1 : 0, Reduction::max) != 0) throw;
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
  if (layout_.groups > 1 || (layout_.shards > 1 && spec_.shards == 0 && spec_.spreads != Spread::rows))
    log_.note("running " + layout_.describe());
  if (!spec_.space) return;
  const SearchSpec& search = spec_.search;
  if (search.adapts() && group_count() > 1) advise_on_lookahead();
  const std::optional<std::int64_t> points = spec_.space->size();
  if (points && search.sampler == SamplerKind::grid && search.trials < points)
    log_.note(fmt::format("trying the first {} of the grid's {} points", search.trials, *points));
  if (points && search.sampler != SamplerKind::grid && search.trials > points)
    log_.note(fmt::format("the search ends once it has tried all {} points of its space", *points));
}

void Runner::advise_on_lookahead() const {
  const SearchSpec& search = spec_.search;
  const std::int64_t advised = lookahead_to_keep_busy(workload_, group_count());
  if (search.lookahead >= std::min(advised, search.trials)) return;
  const std::string advice =
      fmt::format("{} {} keeps them busy although trials are unequal, but each trial then learns from fewer",
                  option_name("lookahead"), advised);
  if (search.lookahead >= group_count())
    return log_.note(
        fmt::format("the {} groups of devices will often wait for a long trial; {}", group_count(), advice));
  const std::int64_t idle = group_count() - search.lookahead * workload_.jobs;
  log_.warn(
      fmt::format("lookahead {0} allows fewer trials at once than the {1} groups of devices, so {2}; {3} {1} "
                  "fills them, and {4}",
                  search.lookahead, group_count(),
                  idle > 0 ? fmt::format("{} are idle", idle) : "they divide each trial's folds",
                  option_name("lookahead"), advice));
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
  std::ranges::for_each(waiting, include);
  include(next);  // last, since it decides how the table is binned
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
  const Dataset validation(group(), data_[label_].schema(), rows().validation);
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
