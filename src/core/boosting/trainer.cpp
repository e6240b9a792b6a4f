#include "core/boosting/trainer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "core/boosting/trial_check.hpp"
#include "core/memory/host_room.hpp"
#include "core/metric/metric_traits.hpp"
#include "core/model/missing_values.hpp"
#include "core/tree/constraints.hpp"
#include "core/tree/tree_task.hpp"
#include "core/util/interruption.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

void check_folds(const Dataset& data, std::span<const Fold> folds) {
  fail_together(data.ranks(), [&] {
    if (std::ranges::any_of(folds, [&](const Fold& fold) { return fold.size() != data.training().size(); })) {
      throw InputError("a fold needs a role for each training row");
    }
  });
}

}  // namespace

Trainer::Trainer(Backend& backend, const Dataset& data, std::vector<Fold> folds, const Demand& demand,
                 std::size_t budget_bytes)
    : backend_(&backend),
      data_(&data),
      folds_(std::move(folds)),
      demand_(demand),
      budget_bytes_(budget_bytes) {
  if (demand.highest_max_bin == 0) throw std::invalid_argument("the demand includes no trial");
  check_folds(data, folds_);
  if (demand.recoding != Recoding::none) recoded_.emplace(data, demand.recoding);
  plan_table();
}

void Trainer::plan_table() {
  const int finest =
      demand_.lowest_max_bin == demand_.highest_max_bin ? demand_.highest_max_bin : int{kLastBin};
  const BackendTraits traits = backend_->traits(0);
  std::size_t host_bytes = available_host_bytes();
  if (traits.is_host && budget_bytes_ != 0) host_bytes = std::min(host_bytes, budget_bytes_);
  Cuts cuts;
  backend_->stage("cuts",
                  [&] { cuts = find_cuts(recoded_data(), finest, demand_.rules_version, host_bytes / 2); });
  had_missing_.clear();
  for (std::uint32_t feature = 0; feature < cuts.size(); ++feature) {
    if (cuts[feature].has_missing || demand_.recoding == Recoding::missing_as_zero)
      had_missing_.push_back(feature);
  }
  means_ = TargetMeans::make(recoded_data(), folds_, demand_);
  if (means_) means_->add_cuts(cuts, finest, demand_.rules_version);
  cuts_ = std::make_shared<Cuts>(std::move(cuts));
  backend_->stage("choice of storage",
                  [&] { storage_.emplace(table_data(), *cuts_, traits.sparse_costs, demand_); });
  plan_ = make_plan(*backend_, table_data(), *cuts_, *storage_, folds_,
                    means_ ? means_->demand_on_table(demand_) : demand_, budget_bytes_);
}

void Trainer::use_labels(const Dataset& data, std::vector<Fold> folds) {
  if (!idle()) throw std::logic_error("labels cannot change while trials run");
  check_folds(data, folds);
  const Capacity& capacity = plan_.capacity;
  fail_together(data.ranks(), [&] {
    if (data.training().size() != data_->training().size() ||
        data.validation().size() != data_->validation().size()) {
      throw InputError("every label must have the same rows");
    }
    if (folds.size() > capacity.folds ||
        (demand_.multiclass && data.schema().classes.size() > capacity.outputs) ||
        (demand_.auc && std::cmp_greater(most_held_out_rows(data, folds), capacity.auc_rows))) {
      throw InputError("this label needs more memory than was planned for");
    }
  });
  data_ = &data;
  if (recoded_) recoded_.emplace(data, demand_.recoding);
  folds_ = std::move(folds);
  baselines_.clear();
  held_out_.clear();
  if (means_) {
    grower_.reset();
    table_.reset();
    block_.reset();
    pages_.reset();
    plan_table();
  } else if (table_) {
    table_->upload_labels(data, folds_);
  }
}

MemoryUse Trainer::memory() const {
  return {plan_.bytes, arena_.peak() + (table_ ? plan_.kept_bytes : 0),
          table_ ? backend_->allocations() - allocations_at_start_ : 0};
}

bool Trainer::has_room(const TrialRequest& request) const {
  const std::size_t room = cohort_ ? cohort_->free_room() : free_jobs_.size();
  return idle() || (request.params.max_bin == table_->max_bin() && request.jobs(folds_.size()) <= room);
}

int Trainer::trials_at_once() const {
  if (!cohort_) return plan_.trials_at_once;
  return static_cast<int>(cohort_->free_room() / std::max<std::size_t>(folds_.size(), 1));
}

std::vector<const TrialResult*> Trainer::running() const {
  std::vector<const TrialResult*> results;
  for (const RunningTrial& trial : trials_) results.push_back(&trial.result);
  return results;
}

void Trainer::start(TrialRequest request) {
  check_trial(request, *data_, folds_.size());
  if (recoding_of(request.params) != demand_.recoding)
    throw InputError(
        "use_missing and zero_as_missing decide how the table is binned, so all trials must share them");
  if (!demand_.covers(request.params)) throw InputError("this trial needs more memory than was planned for");
  if (!has_room(request)) throw std::logic_error("there is no room for another trial");
  take_memory();
  if (idle()) open_workspace(request.params.max_bin);

  RunningTrial trial{std::move(request), {}, {}};
  trial.holds_out = (trial.request.score || trial.request.params.early_stopping > 0) &&
                    (trial.request.rows == TrialRows::folds || data_->total_validation_rows() > 0);
  const std::size_t jobs = trial.request.jobs(folds_.size());
  trial.share = cohort_ ? cohort_->deal(jobs) : JobShare::whole(jobs);
  const auto start_jobs = [&] {
    while (trial.jobs.size() < trial.share.own.size())
      trial.jobs.push_back(start_job(trial, free_jobs_.rbegin()[std::ssize(trial.jobs)]));
  };
  backend_->stage("base margins", [&] { cohort_ ? refuse_together(ranks(), start_jobs) : start_jobs(); });
  free_jobs_.resize(free_jobs_.size() - trial.jobs.size());
  if (cohort_) cohort_->take_room(trial.share);
  if (const auto snapshot = std::exchange(trial.request.resume, nullptr)) {
    const TrialResult& progress = snapshot->progress;
    trial.result = {
        0, progress.failure, progress.rounds_run, progress.best_round, progress.scores, progress.curve, {}};
    if (trial.scored_every_round() && !progress.scores.empty()) trial.scored_round = progress.rounds_run;
  }
  trial.result.id = trial.request.id;
  const Params& params = trial.request.params;
  if (reweighs_rounds(params)) trial.weights.emplace(params, trial.earlier_rounds(), trial.result.rounds_run);
  trials_.push_back(std::move(trial));
}

void Trainer::take_memory() {
  if (table_) return;
  try {
    interruptibly(data_->ranks(), [&] {
      const std::size_t paged_table = plan_.kept_bytes + plan_.paged_bytes;
      backend_->stage("allocation", [&] {
        block_ = backend_->allocate(plan_.bytes - plan_.kept_bytes);
        if (paged_table != 0) pages_ = backend_->allocate_outside(paged_table, plan_.kept_bytes);
      });
      arena_ = Arena({block_.get(), plan_.bytes - plan_.kept_bytes});
      Arena outside({pages_.get(), paged_table});
      allocations_at_start_ = backend_->allocations();
      table_.emplace(*backend_, take_table_memory(arena_, outside, plan_.capacity), plan_.capacity,
                     table_data(), cuts_, *storage_, folds_);
      table_bytes_ = arena_.used();
    });
  } catch (...) {
    table_.reset();  // so that all ranks try again together
    block_.reset();
    pages_.reset();
    throw;
  }
}

void Trainer::open_workspace(int max_bin) {
  table_->use_max_bin(max_bin);
  arena_.rewind(table_bytes_);
  workspace_ = take_workspace(arena_, plan_.capacity);
  grower_.emplace(*backend_, *table_, workspace_, data_->ranks().rank());
  free_jobs_ = workspace_.jobs;
}

Baseline Trainer::baseline(const Fold* fold, const Params& params) {
  if (!stated_class_weights(params, data_->schema()).empty() || has_output_per_quantile(params))
    return find_baseline(*data_, fold, params);
  Baseline& known = baselines_[{fold, params.objective, loss_of(params).shape}];
  if (known.margins.empty()) known = find_baseline(*data_, fold, params);
  return known;
}

Job Trainer::start_job(const RunningTrial& trial, JobMemory memory) {
  const TrialRequest& request = trial.request;
  const std::size_t index = trial.share.own[trial.jobs.size()];
  const Fold* fold = request.rows == TrialRows::folds ? &folds_[request.only_fold.value_or(index)] : nullptr;
  Job job{.lent = memory};
  if (fold != nullptr) job.roles = table_->roles(fold - folds_.data());
  if (trial.holds_out) {
    const std::pair key(fold, HeldOutNeeds(request.params));
    if (!held_out_.contains(key)) held_out_[key] = summarize_held_out(*data_, fold, key.second);
    job.held_out = &held_out_[key];
  }
  if (request.params.objective == Objective::cox)
    job.survival.emplace(data_->ranks(), data_->training(), fold, Role::train);
  const Baseline start = baseline(fold, request.params);
  job.start_model(request, index, data_->schema(), start.margins);
  job.start_margins(*backend_, request, index, *data_);
  job.upload_rules(*backend_, request.params, data_->schema(), start.class_weights, means_.get(), *storage_);
  const std::optional<std::size_t> number =
      fold != nullptr ? std::optional<std::size_t>(fold - folds_.data()) : std::nullopt;
  job.feature_weights = stated_feature_weights(request.params, data_->schema());
  if (means_) means_->add_weights(job.feature_weights);
  job.upload_places(*backend_, means_ ? means_->features_for(request, number) : request.features, *storage_,
                    plan_.capacity.parts, data_->ranks().rank());
  if (means_ && request.params.boosting == Boosting::dart)
    means_->untranslate(job.trees, job.model.means, job.allowed_places);
  return job;
}

std::vector<TrialResult> Trainer::advance() {
  if (idle()) return {};
  grow_round();
  std::vector<RunningTrial*> all;
  for (RunningTrial& trial : trials_) all.push_back(&trial);
  if (cohort_) {
    std::vector<std::string*> failures;
    for (RunningTrial& trial : trials_) failures.push_back(&trial.result.failure);
    cohort_->merge_failures(failures);
  }
  score_trials(all, false);

  std::vector<TrialResult> results;
  for (auto trial = trials_.begin(); trial != trials_.end();) {
    const auto current = trial++;
    if (current->finished()) results.push_back(retire(current));
  }
  return results;
}

void Trainer::grow_round() {
  std::vector<RunningTrial*> growing;
  int parallel_trees = 0;
  // First, since the caller's function may throw.
  for (RunningTrial& trial : trials_) {
    if (trial.finished()) continue;
    begin_round(trial);
    growing.push_back(&trial);
    parallel_trees = std::max(parallel_trees, trial.request.params.num_parallel_tree);
  }
  for (RunningTrial* trial : growing) ++trial->result.rounds_run;
  // They take turns, so that they add to the margins in one order.
  for (int tree = 0; tree < parallel_trees; ++tree) grow_parallel_trees(growing, tree);
  for (RunningTrial* trial : growing) {
    for (const Job& job : trial->jobs) job.end_round(*backend_, table_->view().rows, *trial->change);
    trial->change.reset();
  }
}

void Trainer::begin_round(RunningTrial& trial) {
  const BinnedTable& table = table_->view();
  if (!trial.change) {
    trial.change = trial.weights ? trial.weights->add_round() : Reweighting();
    if (!trial.change->dropped.empty()) grower_->finish_trees();
    for (Job& job : trial.jobs) job.begin_round(*backend_, *table_, workspace_.dropped_trees, *trial.change);
  }
  for (Job& job : trial.jobs) {
    if (job.survival) job.find_cox_derivatives(*backend_, table);
    if (!is_softmax(trial.request.params.objective)) continue;
    // Fixed for the round, so that the classes' trees may be grown in any number of waves.
    backend_->stage("gradients", [&] {
      backend_->normalize(job.memory.normalizers, job.fitted(), table.rows, job.model.outputs());
    });
  }
  if (!trial.request.custom_objective) return;
  fail_together(ranks(), [&] {
    for (std::size_t job = 0; job < trial.jobs.size(); ++job)
      trial.jobs[job].ask_derivatives(*backend_, trial.request.custom_objective, trial.share.own[job], table);
  });
}

void Trainer::grow_parallel_trees(std::span<RunningTrial* const> trials, int parallel_tree) {
  const BinnedTable& table = table_->view();
  std::vector<TreeOrder> orders;
  std::vector<TrialResult*> owners;
  std::deque<std::vector<std::uint32_t>> drawn;  // features, by their weights
  for (RunningTrial* trial : trials) {
    const Params& params = trial->request.params;
    if (parallel_tree >= params.num_parallel_tree) continue;
    const int own_round = trial->result.rounds_run - 1;
    for (Job& job : trial->jobs) {
      FeatureSample weighted;
      for (std::uint32_t output = 0; output < job.model.outputs(); ++output) {
        TreeTask task =
            make_tree_task(trial->request, *data_, storage_->numbered_features(), job.allowed_features,
                           {trial->earlier_rounds() + own_round, own_round, parallel_tree, output});
        task.learning_rate *= trial->change->own;
        task.labels = table.labels +
                      std::size_t{label_column_of(params.objective, data_->schema(), output)} * table.rows;
        TreeOrder& order = orders.emplace_back(job.order_tree(task, table));
        if (trial->request.keeps_trees()) order.destination = &job.trees.emplace_back();
        owners.push_back(&trial->result);
        if (job.feature_weights.empty()) continue;
        // A job has room for one draw, which its outputs share.
        if (output == 0) {
          weighted = task.features;
          drawn.push_back(
              job.draw_features(*backend_, weighted, *storage_, plan_.capacity.parts, data_->ranks().rank()));
        }
        weighted.key = task.features.key;
        order.task.features = weighted;
        order.feature_places = drawn.back().data();
      }
    }
  }
  grower_->grow(orders);
  for (std::size_t i = 0; i < orders.size(); ++i) {
    if (!orders[i].diverged) continue;
    owners[i]->failure =
        fmt::format("training diverged in round {}; lower the learning rate", owners[i]->rounds_run);
  }
}

void Trainer::score_trials(std::span<RunningTrial* const> trials, bool at_end) {
  const auto is_due = [&](const RunningTrial& trial) {
    return trial.scored() && trial.scored_round != trial.result.rounds_run &&
           (at_end || trial.scored_every_round() || trial.finished());
  };
  std::vector<ScoreOrder> orders;
  for (const RunningTrial* trial : trials) {
    if (is_due(*trial)) trial->order_scores(orders, data_->schema());
  }
  std::vector<double> values;
  if (!orders.empty()) {
    backend_->stage("metrics", [&] {
      values = score(*backend_, data_->ranks(), table_->view(), plan_.capacity, workspace_.scoring, orders);
    });
  }
  if (cohort_) {
    std::vector<const JobShare*> shares;  // by metric of each trial
    for (const RunningTrial* trial : trials) {
      if (is_due(*trial))
        shares.insert(shares.end(), metrics_of(trial->request.params).size(), &trial->share);
    }
    values = cohort_->merge_values(shares, values);
  }
  std::span<const double> rest = values;
  for (RunningTrial* trial : trials) {
    std::vector<MetricScore> scores = is_due(*trial) ? trial->take_scores(rest) : std::vector<MetricScore>();
    if (hooks_.after_round && (!at_end || !scores.empty())) hooks_.after_round(trial->result, scores);
    if (!scores.empty()) trial->record_scores(std::move(scores));
  }
}

Trainer::TrialList::iterator Trainer::find_trial(std::int64_t id) {
  const auto trial = std::ranges::find(trials_, id, [](const RunningTrial& each) { return each.request.id; });
  if (trial == trials_.end()) throw std::invalid_argument(fmt::format("trial {} is not running", id));
  return trial;
}

std::vector<double> Trainer::margins(std::int64_t id, std::size_t job) {
  const RunningTrial& trial = *find_trial(id);
  const auto own = std::ranges::find(trial.share.own, job);
  if (own == trial.share.own.end()) return {};
  return trial.jobs[own - trial.share.own.begin()].margins(*backend_, table_->view().rows);
}

TrialSnapshot Trainer::snapshot(std::int64_t id) {
  const RunningTrial& trial = *find_trial(id);
  grower_->finish_trees();
  TrialSnapshot snapshot{trial.result, {}};
  for (const Job& job : trial.jobs) {
    if (trial.request.keeps_trees()) {
      std::vector<Tree>& trees = snapshot.progress.models.emplace_back(job.model).trees;
      trees.insert(trees.end(), job.trees.begin(), job.trees.end());
      send_missing_as_zero(snapshot.progress.models.back(), trial.earlier_trees());
      if (means_) means_->translate(snapshot.progress.models.back());
    }
    if (!trial.request.keep_models || means_ || trial.weights)
      snapshot.margins.push_back(job.margins(*backend_, table_->view().rows));
  }
  if (cohort_) cohort_->merge_snapshot(trial.share, snapshot);
  return snapshot;
}

TrialResult Trainer::stop(std::int64_t id) {
  const auto trial = find_trial(id);
  score_trials(std::vector{&*trial}, true);
  return retire(trial);
}

TrialResult Trainer::retire(TrialList::iterator trial) {
  for (const Job& job : trial->jobs) free_jobs_.push_back(job.lent);
  grower_->finish_trees();
  TrialResult result = trial->conclude();
  for (Model& model : result.models) {
    if (means_) means_->translate(model);
    record_missing_values(model, had_missing_);
  }
  if (cohort_) cohort_->return_room(trial->share);
  if (cohort_ && trial->request.keep_models) cohort_->merge_models(trial->share, result.models);
  trials_.erase(trial);
  if (idle()) {
    backend_->wait();
    arena_.rewind(table_bytes_);
  }
  return result;
}

std::vector<TrialResult> Trainer::run(std::vector<TrialRequest> requests) {
  std::vector<TrialResult> results(requests.size());
  std::map<std::int64_t, std::size_t> places;
  for (std::size_t next = 0; next < requests.size() || !idle();) {
    for (; next < requests.size() && has_room(requests[next]); ++next) {
      places[requests[next].id] = next;
      start(std::move(requests[next]));
    }
    for (TrialResult& result : advance()) results[places.at(result.id)] = std::move(result);
  }
  return results;
}

}  // namespace shardboost
