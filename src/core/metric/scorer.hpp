#pragma once

#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/memory/workspace.hpp"
#include "core/metric/held_out.hpp"

namespace shardboost {

// The objective whose predictions the metrics take a model's for.
Objective scored_as(Objective objective, const Schema& schema);

struct ScoreOrder {
  ScoreTask task;
  const HeldOut* held_out = nullptr;
  bool by_target = false;               // each output has labels of its own
  std::span<const double> quantiles{};  // if each output is one

  [[nodiscard]] const std::vector<HeldOutClass>& classes() const {
    return held_out->classes[task.label_column];
  }
};

// Without its roles, margins and normalizers. It refers to the parameters.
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
