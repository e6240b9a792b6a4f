#pragma once

#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/folds.hpp"
#include "core/workspace.hpp"

namespace shardboost {

// Totals of the rows that a job holds out, over all ranks unless they are called `own`.
struct HeldOut {
  double weight = 0;
  double weight_scale = 1;
  // For AUC, in integer weights:
  std::int64_t positive_weight = 0;
  std::int64_t negative_weight = 0;
  std::int64_t positives = 0;
  std::int64_t earlier_positives = 0;  // on lower ranks
  RowIndex own_positives = 0;
  RowIndex own_negatives = 0;
};

// Collective. A null `fold` holds out the validation rows.
HeldOut summarize_held_out(const Dataset& data, const Fold* fold);

struct ScoreOrder {
  ScoreTask task;
  const HeldOut* held_out = nullptr;
};

// Collective. Each order's metric over all ranks' rows, or NaN where it is undefined.
std::vector<double> score(Backend& backend, Communicator& ranks, const BinnedTable& table,
                          const Capacity& capacity, const ScoringMemory& memory,
                          std::span<const ScoreOrder> orders);

}  // namespace shardboost
