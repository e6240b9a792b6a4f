#include "run/placement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/data/binned_table.hpp"
#include "core/params/wording.hpp"
#include "run/spec.hpp"
#include "search/sampler.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// In seconds, from the stages of the benchmark's workloads on an H100.
constexpr double kPerRoutedRow = 16e-12;  // at each depth, with its share of gradients and leaves
constexpr double kPerRowOfGroup = 13e-12;
constexpr double kPerSearchedCell = 39e-12;
constexpr double kPerPackedCell = 25e-12;
constexpr double kPerStep = 55e-6;
constexpr double kPerUploadedValue = 0.13e-9;
constexpr double kPerParsedValue = 10e-9;
constexpr double kStartOfNccl = 1;
constexpr double kThreadsWorthAGpu = 400;
constexpr double kStepsOverRowLists = 2;  // on the CPU, where only a lone rank has the latter

// These are assumed, and lie between the best links of their kind and the usual ones.
struct Link {
  double seconds_per_call;
  double bytes_per_second;
};
constexpr Link kWithinHost{20e-6, 100e9};
constexpr Link kThroughHostMemory{20e-6, 4e9};
constexpr Link kBetweenHosts{60e-6, 5e9};
constexpr double kPerRoundOfCohort = 60e-6;
constexpr double kWaitForOtherTrials = 1.25;  // in a cohort, whose rounds take as long as the slowest group's

// The time of one trial in one group.
struct TrialTime {
  double waiting = 0;  // which the jobs that run together share
  double per_job = 0;
  double rounds = 0;
};

TrialTime time_of(const TableShape& table, const Params& params, const Hardware& hardware, int shards) {
  constexpr int kUsualEarlyStop = 1000;
  constexpr double kBytesPerCell = 9;
  const auto rows = static_cast<double>(std::max<std::size_t>(table.rows, 1));
  const double features = std::max(static_cast<double>(table.features) * params.colsample_bytree, 1.0);
  const double groups = std::ceil(features / kGroupWidth);
  double leaves = std::max(rows / (2.0 * std::max(params.min_child_samples, 1)), 2.0);
  if (params.max_depth > 0) leaves = std::min(leaves, std::exp2(params.max_depth));
  const bool best_first = params.max_leaves > 1 && params.max_leaves < leaves;
  if (best_first) leaves = params.max_leaves;
  const double depth = std::log2(leaves) * (best_first ? 1.4 : 1);
  const double cells = leaves / 2 * features * params.max_bin;

  // Even a rank that searches only its own features subtracts and clears the whole of each histogram.
  double work = rows / shards * depth * (kPerRoutedRow + groups * kPerRowOfGroup) +
                cells * (kPerSearchedCell + (shards > 1 ? kPerPackedCell : 0));
  double waiting = hardware.gpus ? depth * kPerStep : 0;
  if (!hardware.gpus) work *= kThreadsWorthAGpu / hardware.threads * (shards > 1 ? kStepsOverRowLists : 1);
  if (shards > 1) {
    const Link link = shards > hardware.devices_on_host ? kBetweenHosts
                      : hardware.gpus                   ? kWithinHost
                                                        : kThroughHostMemory;
    const bool scatters = groups > 1 && 2 * groups > shards;
    const double occupied = std::min(cells, rows / 2 * depth * features);
    work += occupied * kBytesPerCell * (scatters ? 1 : 2) / link.bytes_per_second;
    waiting += (depth * (scatters ? 2 : 1) + 3) * link.seconds_per_call;
  }
  const double rounds = params.early_stopping > 0 ? std::min(params.rounds, kUsualEarlyStop) : params.rounds;
  return {rounds * waiting, rounds * work, rounds};
}

double seconds_of(const Workload& work, const Hardware& hardware, const Layout& layout) {
  const auto at_once = static_cast<double>(work.trials_at_once);
  // Plenty of trials even out over the cohorts.
  const double trials =
      at_once >= hardware.devices ? at_once / layout.cohorts : std::ceil(at_once / layout.cohorts);
  const double all_jobs = trials * static_cast<double>(work.jobs);
  const double jobs = layout.groups == 1 ? all_jobs : std::ceil(all_jobs / layout.groups);
  double seconds = 0;
  for (const Params& params : work.trials) {
    const TrialTime time = time_of(work.table, params, hardware, layout.shards);
    seconds += time.waiting + jobs * time.per_job + (layout.groups > 1 ? time.rounds * kPerRoundOfCohort : 0);
  }
  seconds *=
      (layout.groups > 1 && trials > 1 ? kWaitForOtherTrials : 1) / std::max<double>(work.trials.size(), 1);
  if (work.trials_at_once > 1) return seconds;  // the start is a small part of a search
  const double values = static_cast<double>(work.table.rows * work.table.features) / layout.shards;
  return seconds + values * (hardware.reads_files_per_group ? kPerParsedValue : kPerUploadedValue) +
         (hardware.gpus && hardware.starts_nccl && layout.shards > 1 ? kStartOfNccl : 0);
}

// With room to spare, since others may be using the device.
bool should_fit(const Workload& work, const Hardware& hardware, int shards) {
  constexpr double kBytesPerRow = 48;
  constexpr double kBytesPerRowOfJob = 9;
  constexpr double kShareOfDevice = 0.6;
  const bool two_bytes =
      std::ranges::any_of(work.trials, [](const Params& each) { return each.max_bin > 255; });
  const std::size_t lanes = divide_up<std::size_t>(work.table.features, kGroupWidth) * kGroupWidth;
  const double per_row = static_cast<double>(lanes * (two_bytes ? 2 : 1)) + kBytesPerRow +
                         static_cast<double>(work.jobs) * kBytesPerRowOfJob;
  return hardware.device_bytes == 0 || static_cast<double>(work.table.rows) / shards * per_row <=
                                           kShareOfDevice * static_cast<double>(hardware.device_bytes);
}

std::vector<Params> sample_of(const Space& space) {
  constexpr int kSampledTrials = 64;
  const RandomSampler sampler(space, 0);
  std::vector<Params> sample;
  for (int trial = 0; trial < kSampledTrials; ++trial) {
    try {
      sample.push_back(space.params_at(sampler.propose(trial, {})));
    } catch (const InputError&) {
      continue;  // such a trial fails at once
    }
  }
  return sample;
}

}  // namespace

Workload workload_of(const RunSpec& spec, const TableShape& table) {
  const std::size_t folds = spec.folds.empty() ? table.given_folds : spec.folds.front().count;
  Workload work{.table = table,
                .trials = spec.space ? sample_of(*spec.space) : std::vector{spec.params},
                .jobs = static_cast<std::int64_t>(std::max<std::size_t>(folds, 1)),
                .one_group = spec.spreads == Spread::rows,
                .shards = spec.shards};
  if (spec.command == "select") ++work.jobs;  // all rows have a sequence of their own
  if (spec.spreads == Spread::trials)
    work.trials_at_once = spec.space ? spec.demand.trials : std::numeric_limits<int>::max();
  return work;
}

std::string Layout::describe() const {
  std::vector<std::string> spread;
  for (const auto& [what, ways] : {std::pair("trials", cohorts), {"folds", groups}, {"rows", shards}}) {
    if (ways > 1) spread.push_back(fmt::format("the {} spread {} ways", what, ways));
  }
  return spread.empty() ? "on one device" : fmt::format("with {}", fmt::join(spread, " and "));
}

std::vector<Layout> layouts_by_shards(const Workload& work, const Hardware& hardware) {
  std::vector<Layout> layouts;
  for (int shards = work.one_group ? hardware.devices : 1; shards <= hardware.devices; ++shards) {
    if (hardware.devices % shards != 0 || (work.shards != 0 && shards != work.shards)) continue;
    const int groups = hardware.devices / shards;
    Layout best{.seconds = std::numeric_limits<double>::infinity()};
    for (int cohorts = groups; cohorts >= (work.trials_at_once >= groups ? groups : 1); --cohorts) {
      if (groups % cohorts != 0 || cohorts > work.trials_at_once) continue;
      Layout layout{shards, groups / cohorts, cohorts};
      layout.seconds = seconds_of(work, hardware, layout);
      if (layout.seconds < best.seconds) best = layout;
    }
    layouts.push_back(best);
  }
  return layouts;
}

std::vector<Layout> layouts_to_try(const Workload& work, const Hardware& hardware) {
  const std::vector<Layout> all = layouts_by_shards(work, hardware);
  std::vector<Layout> layouts;
  for (auto next = all.begin(); next != all.end(); ++next) {
    // With a trial for every device, shards are only for a table that does not fit.
    if (work.trials_at_once < hardware.devices)
      next = std::ranges::min_element(next, all.end(), {}, &Layout::seconds);
    layouts.push_back(*next);
  }
  return layouts;
}

int devices_worth_using(const Workload& work, Hardware hardware) {
  constexpr double kWorthMoreDevices = 0.9;  // of the time
  const int devices = hardware.devices;
  int chosen = devices;
  double seconds = std::numeric_limits<double>::infinity();
  for (hardware.devices = 1; hardware.devices <= devices; ++hardware.devices) {
    for (const Layout& layout : layouts_by_shards(work, hardware)) {
      if (!should_fit(work, hardware, layout.shards) || layout.seconds > kWorthMoreDevices * seconds)
        continue;
      chosen = hardware.devices;
      seconds = layout.seconds;
    }
  }
  return chosen;
}

std::string fewer_devices_note(int used, int devices) {
  return fmt::format(
      "using {} of {} GPUs, since more would hardly be faster on this table; {} shares its rows among all",
      used, devices, option_set_to("shards", std::to_string(devices)));
}

double seconds_of_trial(const Workload& work, const Params& params) {
  const TrialTime time = time_of(work.table, params, {.gpus = true}, 1);
  return time.waiting + static_cast<double>(work.jobs) * time.per_job;
}

std::int64_t lookahead_to_keep_busy(const Workload& work, int groups) {
  // Early stopping, and a search that turns to cheap trials, make them less equal than their parameters say.
  constexpr double kMargin = 2;
  double sum = 0;
  double longest = 0;
  for (const Params& params : work.trials) {
    sum += seconds_of_trial(work, params);
    longest = std::max(longest, seconds_of_trial(work, params));
  }
  const double over_mean = sum > 0 ? longest * static_cast<double>(work.trials.size()) / sum : 1;
  return std::llround(kMargin * over_mean * groups);
}

}  // namespace shardboost
