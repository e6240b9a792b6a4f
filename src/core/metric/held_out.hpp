#pragma once

#include <cstdint>
#include <vector>

#include "core/data/folds.hpp"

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

}  // namespace shardboost
