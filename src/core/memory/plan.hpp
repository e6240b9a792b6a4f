#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "core/backend.hpp"
#include "core/data/cuts.hpp"
#include "core/data/folds.hpp"
#include "core/memory/arena.hpp"
#include "core/memory/demand.hpp"
#include "core/memory/workspace.hpp"
#include "shardboost/error.hpp"

namespace shardboost {

// What each device will hold. It is the same on every rank.
struct Plan {
  std::vector<PlanItem> items;
  std::size_t bytes = 0;
  std::size_t paged_bytes = 0;  // of the binned table, that stay outside the device and are streamed
  std::size_t kept_bytes = 0;   // the rest of such a table, which counts in `bytes` but is not in the arena
  std::size_t host_bytes = 0;   // that each rank takes of its host besides, the given rows aside
  int trials_at_once = 0;
  int trees_at_once = 0;
  Capacity capacity;
};

class PlanTooLarge : public InputError {
 public:
  PlanTooLarge(const std::string& message, std::size_t bytes)
      : InputError(message, ErrorCode::too_large, "memory"), needed_bytes(bytes) {}

  std::size_t needed_bytes;
};

// Collective. `held_out_rows` is the most that one job holds out on any rank.
void size_scoring(Capacity& capacity, const Backend& backend, const Dataset& data, const Demand& demand,
                  std::int64_t held_out_rows);

// On this rank, in one fold or in the validation set.
std::int64_t most_held_out_rows(const Dataset& data, std::span<const Fold> folds);

// Collective. Takes what the work can use, and gives up speed until that fits `budget_bytes` (0: what is
// free). `cuts` are the finest that any trial needs. Throws PlanTooLarge if nothing fits, on the device or
// on its host.
Plan make_plan(const Backend& backend, const Dataset& data, const Cuts& cuts, const ColumnStorage& storage,
               std::span<const Fold> folds, const Demand& demand, std::size_t budget_bytes);

}  // namespace shardboost
