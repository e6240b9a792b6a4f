#include "core/trainer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "core/base_margins.hpp"
#include "core/tree_task.hpp"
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
    : backend_(&backend), data_(&data), folds_(std::move(folds)), demand_(demand) {
  if (demand.highest_max_bin == 0) throw std::invalid_argument("the demand includes no trial");
  check_folds(data, folds_);
  const int finest = demand.lowest_max_bin == demand.highest_max_bin ? demand.highest_max_bin : int{kLastBin};
  backend.stage("cuts", [&] { cuts_ = find_cuts(data, finest); });
  plan_ = make_plan(backend, data, cuts_, folds_, demand, budget_bytes);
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
  folds_ = std::move(folds);
  base_margins_.clear();
  held_out_.clear();
  if (table_) table_->upload_labels(data, folds_);
}

MemoryUse Trainer::memory() const {
  return {plan_.bytes, arena_.peak(), table_ ? backend_->allocations() - allocations_at_start_ : 0};
}

std::size_t Trainer::jobs_in(const TrialRequest& request) const {
  return request.rows == TrialRows::folds && !request.only_fold ? folds_.size() : 1;
}

bool Trainer::has_room(const TrialRequest& request) const {
  return idle() || (request.params.max_bin == table_->max_bin() && jobs_in(request) <= free_jobs_.size());
}

std::vector<const TrialResult*> Trainer::running() const {
  std::vector<const TrialResult*> results;
  for (const RunningTrial& trial : trials_) results.push_back(&trial.result);
  return results;
}

void Trainer::start(TrialRequest request) {
  check_trial(request, *data_, folds_.size());
  if (!demand_.covers(request.params)) throw InputError("this trial needs more memory than was planned for");
  if (!has_room(request)) throw std::logic_error("there is no room for another trial");
  if (!table_) load_table();
  if (idle()) open_workspace(request.params.max_bin);

  RunningTrial trial;
  backend_->stage("base margins", [&] {
    for (std::size_t job = 0; job < jobs_in(request); ++job) {
      trial.jobs.push_back(start_job(
          request, request.rows == TrialRows::folds ? &folds_[request.only_fold.value_or(job)] : nullptr));
    }
  });
  trial.result.id = request.id;
  trial.request = std::move(request);
  trials_.push_back(std::move(trial));
}

void Trainer::load_table() {
  fail_together(data_->ranks(), [&] {
    backend_->stage("allocation", [&] { block_ = backend_->allocate(plan_.bytes); });
    arena_ = Arena({block_.get(), plan_.bytes});
    allocations_at_start_ = backend_->allocations();
    table_.emplace(*backend_, arena_, plan_.capacity, *data_, std::move(cuts_), folds_);
    table_bytes_ = arena_.used();
  });
}

void Trainer::open_workspace(int max_bin) {
  table_->use_max_bin(max_bin);
  workspace_ = take_workspace(arena_, plan_.capacity);
  grower_.emplace(*backend_, *table_, workspace_);
  free_jobs_ = workspace_.jobs;
}

Job Trainer::start_job(const TrialRequest& request, const Fold* fold) {
  const Params& params = request.params;
  std::vector<double>& margins = base_margins_[{fold, params.objective}];
  if (margins.empty()) margins = base_margins(*data_, fold, params.objective);

  Job job{.memory = free_jobs_.back(), .model = {params, {}, margins, {}}};
  free_jobs_.pop_back();
  if (request.keep_models) job.model.schema = data_->schema();
  if (fold != nullptr) job.roles = table_->roles(fold - folds_.data());
  if ((request.score || params.early_stopping > 0) &&
      (fold != nullptr || data_->total_validation_rows() > 0)) {
    if (!held_out_.contains(fold)) held_out_[fold] = summarize_held_out(*data_, fold);
    job.held_out = &held_out_[fold];
  }
  const std::size_t rows = table_->view().rows;
  for (std::size_t output = 0; output < margins.size(); ++output) {
    backend_->fill(job.memory.margins + output * rows, rows, bits_as<std::uint64_t>(margins[output]));
  }
  if (!request.features.empty()) {
    std::vector<std::uint32_t> places(table_->view().features, table_->view().features);
    for (std::uint32_t place = 0; place < request.features.size(); ++place)
      places[request.features[place]] = place;
    upload<std::uint32_t>(*backend_, job.memory.feature_places, places);
  }
  return job;
}

std::vector<TrialResult> Trainer::advance() {
  if (idle()) return {};
  grow_round();
  std::vector<RunningTrial*> due;
  for (RunningTrial& trial : trials_) {
    if (trial.scored_every_round() || trial.finished()) due.push_back(&trial);
  }
  score_trials(due);

  std::vector<TrialResult> results;
  for (auto trial = trials_.begin(); trial != trials_.end();) {
    const auto current = trial++;
    if (current->finished()) results.push_back(retire(current));
  }
  return results;
}

void Trainer::grow_round() {
  const RowIndex rows = table_->view().rows;
  std::vector<TreeOrder> orders;
  std::vector<TrialResult*> owners;
  for (RunningTrial& trial : trials_) {
    if (trial.finished()) continue;
    const int round = trial.result.rounds_run++;
    for (Job& job : trial.jobs) {
      const std::size_t outputs = job.model.outputs();
      // Fixed for the round, so that the classes' trees may be grown in any number of waves.
      if (outputs > 1) {
        backend_->stage("gradients", [&] {
          backend_->normalize(job.memory.normalizers, job.memory.margins, rows, outputs);
        });
      }
      for (std::uint32_t output = 0; output < outputs; ++output) {
        TreeTask task = make_tree_task(trial.request, *data_, round, output);
        task.follow_held_out = job.held_out != nullptr;
        task.roles = job.roles;
        if (!trial.request.features.empty()) task.features.places = job.memory.feature_places;
        task.margins = job.memory.margins + std::size_t{output} * rows;
        task.normalizers = outputs > 1 ? job.memory.normalizers : nullptr;
        orders.push_back({task, trial.request.keep_models ? &job.trees.emplace_back() : nullptr});
        owners.push_back(&trial.result);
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

void Trainer::score_trials(std::span<RunningTrial* const> trials) {
  std::vector<RunningTrial*> unscored;
  std::vector<ScoreOrder> orders;
  for (RunningTrial* trial : trials) {
    if (!trial->scored() || trial->scored_round == trial->result.rounds_run) continue;
    unscored.push_back(trial);
    trial->order_scores(orders);
  }
  if (orders.empty()) return;
  backend_->stage("metrics", [&] {
    const std::vector<double> values =
        score(*backend_, data_->ranks(), table_->view(), plan_.capacity, workspace_.scoring, orders);
    std::span<const double> rest = values;
    for (RunningTrial* trial : unscored) rest = trial->record_scores(rest);
  });
}

TrialResult Trainer::stop(std::int64_t id) {
  const auto trial = std::ranges::find(trials_, id, [](const RunningTrial& each) { return each.request.id; });
  if (trial == trials_.end()) throw std::invalid_argument(fmt::format("trial {} is not running", id));
  score_trials(std::vector{&*trial});
  return retire(trial);
}

TrialResult Trainer::retire(TrialList::iterator trial) {
  for (const Job& job : trial->jobs) free_jobs_.push_back(job.memory);
  grower_->finish_trees();
  TrialResult result = trial->conclude();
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
