#include "api/site.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>

#include "cuda/device_array.hpp"
#include "dist/stopwatch.hpp"
#include "rig/devices.hpp"
#include "shardboost/error.hpp"

namespace shardboost::api {
namespace {

RowRun own_range(const Rows& rows, const PoolSpec& spec, const Communicator& group) {
  return spec.local_rows ? RowRun{0, rows.size()} : rows.part(group.rank(), group.size());
}

std::vector<std::int64_t> query_keys(const Rows& rows) {
  std::vector<std::int64_t> keys(rows.queries.rows);
  for (std::size_t row = 0; row < keys.size(); ++row) keys[row] = bits_as<std::int64_t>(rows.queries.at(row));
  return keys;
}

Params with_more_leaves(Params params) {
  constexpr int kRoomyLeaves = 1024;
  if (params.max_leaves != 0) params.max_leaves = std::max(params.max_leaves, kRoomyLeaves);
  return params;
}

}  // namespace

Site::Site(Seat& seat, const PoolSpec& spec)
    : seat_(&seat),
      spec_(&spec),
      training_range_(own_range(spec.training, spec, group())),
      training_(spec.training.slice(training_range_)),
      validation_(spec.validation.slice(own_range(spec.validation, spec, group()))),
      data_(group(), spec.schema, training_.labeled(), validation_.labeled()),
      folds_(spec.fold_spec ? make_folds(data_, *spec.fold_spec, query_keys(training_)) : own_folds()),
      demand_(spec.expected) {}

std::vector<Fold> Site::own_folds() {
  std::vector<Fold> folds;
  for (const Fold& given : spec_->folds) {
    const auto roles = std::span(given).subspan(training_range_.first, training_range_.count);
    Fold& fold = folds.emplace_back();
    if (data_.training().size() == roles.size()) {
      fold.assign(roles.begin(), roles.end());
    } else {
      append_counted(fold, training_, roles);
    }
    for (const Role role : {Role::train, Role::held_out}) {
      if (any_rank(std::ranges::find(fold, role) != fold.end())) continue;
      throw InputError(fmt::format("fold {} has no rows to {}; each fold needs some, of a weight above 0",
                                   folds.size() - 1, role == Role::train ? "train on" : "hold out"));
    }
  }
  return folds;
}

bool Site::any_rank(bool condition) {
  return reduce_over_ranks(group(), condition ? 1 : 0, Reduction::max) != 0;
}

bool Site::has_room(const TrialRequest& request) const {
  return idle() || (demand_.covers(request.params) && trainer_->has_room(request));
}

void Site::plan(const Demand& demand, const Caller& caller, bool waits) {
  const Stopwatch waited;
  const auto can_retry = [&](std::size_t needed_bytes) {
    trainer_.reset();
    return wait_for_memory(needed_bytes, waited.seconds(), caller);
  };
  for (trainer_.reset();;) {
    try {
      seat_->open_device();  // even that can find a shared GPU full
      if (training_.features.gpu() >= 0 || validation_.features.gpu() >= 0) wait_for_gpu();
      const std::size_t budget = budget_among(seat_->sharers, *seat_->backend, spec_->budget_bytes);
      trainer_.emplace(*seat_->backend, data_, folds_, demand, budget).take_memory();
      break;
    } catch (const PlanTooLarge& refusal) {
      if (!waits || !can_retry(refusal.needed_bytes)) throw;
    } catch (const OutOfDeviceMemory&) {
      if (!can_retry(0)) throw;
    } catch (const std::runtime_error&) {
      trainer_.reset();
      throw;
    }
  }
  demand_ = demand;
  ++plans_made_;
}

// False if the memory will not come, or has not come in time.
bool Site::wait_for_memory(std::size_t needed_bytes, double waited_seconds, const Caller& caller) {
  constexpr std::chrono::duration<double> kPause{0.1};
  constexpr std::size_t kContextBytes = std::size_t{1} << 30;
  const bool could_fit = seat_->gpu &&
                         needed_bytes + kContextBytes < seat_->gpu->total_bytes / seat_->sharers &&
                         (spec_->budget_bytes == 0 || needed_bytes <= spec_->budget_bytes);
  do {
    if (any_rank(!could_fit || caller.has_failed() || waited_seconds > seat_->timeout_seconds)) return false;
    std::this_thread::sleep_for(kPause);
    waited_seconds += kPause.count();
  } while (needed_bytes > 0 && any_rank(seat_->backend->free_bytes() / seat_->sharers < needed_bytes));
  return true;
}

void Site::plan_for(const Params& next, std::span<const Params> waiting, const Caller& caller) {
  const std::int64_t trials = 1 + std::ssize(waiting);
  const bool could_run_more =
      trainer_ && trials > demand_.trials && trainer_->plan().trials_at_once == demand_.trials;
  if (trainer_ && demand_.covers(next) && !could_run_more) return;

  Demand least;
  least.include(next);
  Demand generous = demand_;
  generous.trials = std::max(generous.trials, trials);
  const auto include = [&](const Params& params) {
    generous.include(params);
    if (spec_->leaves_room) generous.include(with_more_leaves(params));
  };
  include(next);
  std::ranges::for_each(waiting, include);
  try {
    return plan(generous, caller, generous == least);
  } catch (const InputError&) {
    if (generous == least) throw;
  }
  plan(least, caller);
}

template <class T>
void Site::append_gathered(std::vector<T>& all, const Rows& rows, std::span<const T> own, T filler) {
  std::vector<T> storage;
  if (own.size() != rows.size()) own = storage = for_every_row(rows, own, filler);
  if (!spec_->local_rows && group().size() > 1) own = storage = concatenate_over_ranks(group(), own);
  all.insert(all.end(), own.begin(), own.end());
}

std::vector<double> Site::gather_margins(std::span<const double> own, bool with_validation) {
  const std::size_t training = data_.training().size();
  const std::size_t rows = training + (with_validation ? data_.validation().size() : 0);
  const auto own_outputs = static_cast<std::int64_t>(rows == 0 ? 0 : own.size() / rows);
  const std::int64_t outputs = reduce_over_ranks(group(), own_outputs, Reduction::max);
  std::vector<double> all;
  for (std::int64_t output = 0; output < outputs; ++output) {
    const std::span<const double> of_output = own.subspan(output * rows, rows);
    append_gathered(all, training_, of_output.first(training), 0.0);
    if (with_validation) append_gathered(all, validation_, of_output.subspan(training), 0.0);
  }
  return all;
}

void Site::take_own(std::span<const double> all, std::span<double> own) const {
  const std::size_t rows = spec_->training.size();
  std::vector<double> counted;
  for (std::size_t start = 0; start < all.size(); start += rows)
    append_counted(counted, training_, all.subspan(start + training_range_.first, training_range_.count));
  std::ranges::copy(counted, own.begin());
}

std::vector<Fold> Site::gather_folds() {
  std::vector<Fold> all;
  for (const Fold& fold : folds_) append_gathered<Role>(all.emplace_back(), training_, fold, Role::unused);
  return all;
}

}  // namespace shardboost::api
