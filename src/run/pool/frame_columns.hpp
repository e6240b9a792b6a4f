#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "shardboost/matrix.hpp"

// The passes over a data frame's columns that its own library would make on one thread.
namespace shardboost {

// For each row, the place of its level among the column's, or -1 if it is missing.
using LevelIndexes = std::variant<std::span<const std::int8_t>, std::span<const std::int16_t>,
                                  std::span<const std::int32_t>, std::span<const std::int64_t>>;

std::vector<std::int64_t> count_indexes(const LevelIndexes& indexes, std::size_t levels);

// `table` has a value for each level, and then one for missing rows.
void look_up(const LevelIndexes& indexes, std::span<const float> table, std::span<float> found);

// Writes columns of equal length end to end. `Value` is float or double.
template <class Value>
void stack_columns(std::span<const MatrixView> columns, std::span<Value> stacked);

}  // namespace shardboost
