#include "core/boosting/cohort.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

#include "core/util/portable.hpp"

namespace shardboost {

JobShare JobShare::whole(std::size_t jobs) {
  JobShare share{std::vector<int>(jobs), std::vector<std::size_t>(jobs)};
  std::iota(share.own.begin(), share.own.end(), 0);
  return share;
}

Cohort::Cohort(Communicator& ranks, int group_size, std::size_t jobs, GatherModels gather_models)
    : ranks_(&ranks),
      group_size_(group_size),
      room_(concatenate_over_ranks<std::size_t>(ranks, {&jobs, leads_group() ? 1U : 0U})),
      jobs_(room_.size()),
      gather_models_(std::move(gather_models)) {}

std::size_t Cohort::free_room() const {
  return std::reduce(room_.begin(), room_.end()) - std::reduce(jobs_.begin(), jobs_.end());
}

JobShare Cohort::deal(std::size_t jobs) const {
  std::vector<std::size_t> taken = jobs_;
  const auto burden_of = [&](std::size_t group) {
    return std::pair(taken[group] >= room_[group], taken[group]);
  };
  JobShare share;
  for (std::size_t job = 0; job < jobs; ++job) {
    int chosen = 0;
    for (int group = 1; group < std::ssize(taken); ++group)
      chosen = burden_of(group) < burden_of(chosen) ? group : chosen;
    ++taken[chosen];
    share.groups.push_back(chosen);
    if (chosen == ranks_->rank() / group_size_) share.own.push_back(job);
  }
  return share;
}

void Cohort::take_room(const JobShare& share) {
  for (const int group : share.groups) ++jobs_[group];
}

void Cohort::return_room(const JobShare& share) {
  for (const int group : share.groups) --jobs_[group];
}

// One rank gives each value's bits, and the others add zeros.
std::vector<double> Cohort::merge_values(std::span<const JobShare* const> shares,
                                         std::span<const double> own) {
  std::vector<std::int64_t> bits;
  auto next = own.begin();
  for (const JobShare* share : shares) {
    const std::size_t first = bits.size();
    bits.resize(first + share->groups.size());
    for (std::size_t i = 0; leads_group() && i < share->own.size(); ++i)
      bits[first + share->own[i]] = bits_as<std::int64_t>(*next++);
  }
  if (!bits.empty()) ranks_->allreduce(bits, Reduction::sum);
  std::vector<double> values(bits.size());
  std::ranges::transform(bits, values.begin(), bits_as<double, std::int64_t>);
  return values;
}

void Cohort::merge_failures(std::span<std::string* const> failures) {
  std::vector<std::int64_t> failed;
  failed.reserve(failures.size());
  for (const std::string* failure : failures) failed.push_back(failure->empty() ? 0 : 1);
  ranks_->allreduce(failed, Reduction::max);
  for (std::size_t i = 0; i < failures.size(); ++i) {
    if (failed[i] == 0) continue;
    const std::vector<Bytes> texts = ranks_->allgather(std::as_bytes(std::span(*failures[i])));
    const Bytes& first = *std::ranges::find(texts, false, &Bytes::empty);
    failures[i]->assign(reinterpret_cast<const char*>(first.data()), first.size());
  }
}

void Cohort::merge_models(const JobShare& share, std::vector<Model>& models) {
  std::vector<Model> by_group = gather_models_(std::span(models).first(leads_group() ? models.size() : 0));
  std::vector<std::size_t> jobs = JobShare::whole(by_group.size()).own;
  std::ranges::stable_sort(jobs, {}, [&](std::size_t job) { return share.groups[job]; });
  models.resize(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) models[jobs[i]] = std::move(by_group[i]);
}

void Cohort::merge_snapshot(const JobShare& share, TrialSnapshot& snapshot) {
  merge_models(share, snapshot.progress.models);
  if (reduce_over_ranks(*ranks_, std::ssize(snapshot.margins), Reduction::max) == 0) return;
  std::vector<std::vector<double>> margins(share.groups.size());
  for (std::size_t i = 0; i < share.own.size(); ++i) margins[share.own[i]] = std::move(snapshot.margins[i]);
  snapshot.margins = std::move(margins);
}

}  // namespace shardboost
