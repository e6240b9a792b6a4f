#pragma once

#include <cstddef>
#include <cstdint>

#include "core/columns/dense_block.hpp"
#include "core/columns/level_block.hpp"
#include "core/columns/sparse_block.hpp"
#include "core/data/role.hpp"

namespace shardboost {

struct RowRange {
  RowIndex begin = 0;
  RowIndex end = 0;
};

// One rank's rows in a backend's memory: the training rows, then the validation rows. Its features lie in
// column blocks; see column_block.hpp.
struct BinnedTable {
  DenseTable dense{};
  LevelTable levels{};
  SparseTable sparse{};
  const std::uint32_t* feature_bins = nullptr;     // by feature, the missing one included
  const std::uint32_t* schema_features = nullptr;  // by feature; null if they are in the schema's order
  const double* labels = nullptr;                  // [column][row]
  const double* weights = nullptr;                 // null if all are 1
  const RowRange* queries = nullptr;               // by row, its query's rows; null if there are none
  RowIndex rows = 0;
  RowIndex training_rows = 0;
  std::int64_t first_row = 0;   // the number of row 0 among all ranks' training rows
  std::int64_t total_rows = 0;  // all ranks' training rows
  double weight_scale = 1;      // for integer_weight(), of the training rows

  // All but the dense one, which a hot loop takes first and by itself.
  template <class Visit>
  SHARDBOOST_HD void for_each_block_apart(Visit visit) const {
    visit(levels);
    visit(sparse);
  }

  template <class Visit>
  SHARDBOOST_HD void for_each_block(Visit visit) const {
    visit(dense);
    for_each_block_apart(visit);
  }

  template <class Count>
  [[nodiscard]] SHARDBOOST_HD std::uint32_t sum_over_blocks(Count count) const {
    std::uint32_t sum = 0;
    for_each_block([&](const auto& block) { sum += count(block); });
    return sum;
  }

  [[nodiscard]] bool has_blocks_apart() const {
    return sum_over_blocks([](const auto& block) { return block.empty() ? 0 : 1; }) > 1;
  }

  // How many splits are proposed for a node, block after block.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t searches() const {
    return sum_over_blocks([](const auto& block) { return block.searches(); });
  }

  // `set` has the ascending bins that a split of levels lists.
  [[nodiscard]] SHARDBOOST_HD bool goes_left(RowIndex row, const SplitCondition& condition,
                                             const std::uint16_t* set) const {
    if (dense.routes(condition)) return condition.goes_left(dense.routing_bin(row, condition, set));
    return condition.goes_left(routing_bin_apart(row, condition, set, kMissingBin));
  }

  // Returns `dense_bin` if the split is the dense block's.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t routing_bin_apart(RowIndex row, const SplitCondition& condition,
                                                              const std::uint16_t* set,
                                                              std::uint32_t dense_bin) const {
    std::uint32_t bin = dense_bin;
    for_each_block_apart([&](const auto& block) {
      if (block.routes(condition)) bin = block.routing_bin(row, condition, set);
    });
    return bin;
  }

  // Returns the value's bin in its group, and files it under its level if it has one.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t take_value(RowIndex row, std::uint32_t feature, double value,
                                                       const CutsView& cuts) const {
    if (!dense.is_vacant(feature)) return cuts.bin_of(feature, value);
    levels.take_value(row, feature, value);
    return kMissingBin;
  }

  // Ties between features follow this.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t schema_order(std::uint32_t feature) const {
    return schema_features != nullptr ? schema_features[feature] : feature;
  }

  [[nodiscard]] SHARDBOOST_HD double weight(std::size_t row) const {
    return weights != nullptr ? weights[row] : 1;
  }

  // Null `roles` train on every training row and hold out the validation rows.
  [[nodiscard]] SHARDBOOST_HD Role role(const Role* roles, RowIndex row) const {
    if (roles == nullptr) return row < training_rows ? Role::train : Role::held_out;
    return row < training_rows ? roles[row] : Role::unused;
  }
};

// Medians and AUC add weights as integers, which is exact in any order.
SHARDBOOST_HD std::int64_t integer_weight(double weight, double weight_scale) {
  return greater<std::int64_t>(static_cast<std::int64_t>(weight * weight_scale), 1);
}

}  // namespace shardboost
