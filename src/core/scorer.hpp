#pragma once

#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/folds.hpp"
#include "core/workspace.hpp"

namespace shardboost {

// The held-out rows of one class.
struct HeldOutClass {
  std::int64_t weight = 0;  // in integer weights
  std::int64_t rows = 0;
  std::int64_t earlier_rows = 0;  // on lower ranks
  RowIndex own_rows = 0;
};

// Totals of the rows that a job holds out, over all ranks unless they are called `own`.
struct HeldOut {
  double weight = 0;
  double query_weight = 0;
  double weight_scale = 1;
  std::vector<HeldOutClass> classes{};
};

// Collective. A null `fold` holds out the validation rows.
HeldOut summarize_held_out(const Dataset& data, const Fold* fold);

// The objective whose predictions the metrics take a model's for.
Objective scored_as(Objective objective, const Schema& schema);

struct ScoreOrder {
  ScoreTask task;
  const HeldOut* held_out = nullptr;
};

// Without its roles and margins.
ScoreOrder order_score(Metric metric, const Params& params, const Schema& schema, const HeldOut& held_out);

// Collective. Each order's metric over all ranks' rows, or NaN where it is undefined.
std::vector<double> score(Backend& backend, Communicator& ranks, const BinnedTable& table,
                          const Capacity& capacity, const ScoringMemory& memory,
                          std::span<const ScoreOrder> orders);

// Collective. Each of the parameters' metrics over a dataset's training rows, from their margins, which are
// [output][row]. It takes the backend's memory for the length of the call.
std::vector<double> score_margins(Backend& backend, const Dataset& data, const Params& params,
                                  std::span<const double> margins);

}  // namespace shardboost
