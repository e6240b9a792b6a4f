#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "shardboost/params.hpp"

// Decides how devices share a run's work: by trials, which sends nothing; by folds, which sends scores; or by
// rows, which sends histograms. It only estimates times, and no choice changes a result.
namespace shardboost {

struct RunSpec;

struct TableShape {
  std::size_t rows = 0;
  std::size_t features = 0;     // of a sparse table, about as many as a row has entries
  std::size_t given_folds = 0;  // of a caller's own making
};

// What a run will train.
struct Workload {
  TableShape table{};
  std::vector<Params> trials{};  // the only one, or a sample of a search's
  std::int64_t trials_at_once = 1;
  std::int64_t jobs = 1;   // of a trial, which can run side by side
  bool one_group = false;  // all devices must share the rows
  int shards = 0;          // 0 leaves it open
};

Workload workload_of(const RunSpec& spec, const TableShape& table);

struct Hardware {
  int devices = 1;
  int devices_on_host = 1;  // the fewest that any has
  bool gpus = false;
  int threads = 1;               // of a CPU worker
  std::size_t device_bytes = 0;  // 0 if it is not known
  bool reads_files_per_group = false;
  bool starts_nccl = false;  // for this run alone
};

struct Layout {
  int shards = 1;  // devices in a group
  int groups = 1;  // in a cohort
  int cohorts = 1;
  double seconds = 0;  // estimated, for as many trials as run at once

  [[nodiscard]] std::string describe() const;
};

// The fastest layout of all devices, and then those to fall back on if it does not fit, each with more shards
// than the last. Empty if the workload's shards do not suit the devices.
std::vector<Layout> layouts_to_try(const Workload& work, const Hardware& hardware);
// The fastest for each number of shards, in rising order.
std::vector<Layout> layouts_by_shards(const Workload& work, const Hardware& hardware);

// The fewest devices that hold the work, as far as can be told before it is planned, and are about as fast as
// any number.
int devices_worth_using(const Workload& work, Hardware hardware);
std::string fewer_devices_note(int used, int devices);

// A trial waits for all but the last `lookahead`, so those must outlast the longest of them.
std::int64_t lookahead_to_keep_busy(const Workload& work, int groups);

// By itself on one GPU.
double seconds_of_trial(const Workload& work, const Params& params);

}  // namespace shardboost
