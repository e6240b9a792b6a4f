#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "api/rows.hpp"
#include "core/data/folds.hpp"
#include "core/memory/demand.hpp"
#include "core/params/switches.hpp"
#include "dist/world.hpp"
#include "shardboost/model.hpp"

namespace shardboost::api {

// What a pool is made of. The values of its rows must outlive the pool.
struct PoolSpec {
  Schema schema{};
  Rows training{};
  Rows validation{};
  bool local_rows = false;  // under mpirun: each process gives only its own rows, and not all the same

  std::optional<FoldSpec> fold_spec{};
  std::vector<Fold> folds{};  // otherwise: a role for each training row given, of weight zero too

  Switches switches{};
  std::size_t budget_bytes = 0;  // per device; 0 is what is free
  int shards = 0;                // devices that share a trial's rows; 0 leaves it open
  // Over groups of devices; otherwise there is one group. Under mpirun only a sweep can spread its trials.
  bool spreads_trials = false;
  double timeout_seconds = kDefaultTimeoutSeconds;

  Demand expected{};         // planned for from the start, if it fits
  bool leaves_room = false;  // for larger trees than have been seen, which spares later plans
};

}  // namespace shardboost::api
