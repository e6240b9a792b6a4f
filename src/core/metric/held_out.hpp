#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/data/folds.hpp"
#include "core/objective/survival.hpp"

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
  std::vector<std::vector<HeldOutClass>> classes{};  // by column of the labels
  std::vector<double> spreads{};                     // likewise: the weighted sum of squares about the mean
  std::optional<SurvivalRows> survival{};
  RowIndex first_row = 0;  // where those rows start in the binned table
};

// What only some metrics need of HeldOut.
struct HeldOutNeeds {
  bool classes = false;  // even of labels that are numbers
  bool spreads = false;
  bool survival = false;

  explicit HeldOutNeeds(const Params& params);
  auto operator<=>(const HeldOutNeeds&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0
};

// Collective. A null `fold` holds out the validation rows.
HeldOut summarize_held_out(const Dataset& data, const Fold* fold, const HeldOutNeeds& needs);

}  // namespace shardboost
