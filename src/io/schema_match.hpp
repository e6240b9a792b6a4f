#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/column_map.hpp"

// Finds the features of a training table in another file: by name, or by position if the names were made up.
// Throws InputError, naming the file, if one is absent or ambiguous.

namespace shardboost {

// How many columns a sparse file needs, to cover the schema's features.
std::size_t columns_spanned(const Schema& schema);

ColumnMap match_prediction_columns(const TableFile& file, const Schema& schema,
                                   std::vector<std::string>& warnings);
ColumnMap match_validation_columns(const TableFile& file, const Table& training, const ColumnRoles& roles);

}  // namespace shardboost
