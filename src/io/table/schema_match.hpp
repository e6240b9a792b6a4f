#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/table/column_map.hpp"

// Finds the features of a training table in another file: by name, or by position if the names were made up.
// Throws InputError, naming the file, if one is absent or ambiguous.

namespace shardboost {

// How many columns a sparse file needs, to cover the schema's features and offset.
std::size_t columns_spanned(const Schema& schema);

std::vector<std::size_t> match_features(const TableFile& file, const Schema& schema);

// `offset` names a column in place of the schema's, unless it is empty.
ColumnMap match_prediction_columns(const TableFile& file, const Schema& schema, const std::string& offset,
                                   std::vector<std::string>& warnings);
ColumnMap match_validation_columns(const TableFile& file, const Table& training, const ColumnRoles& roles);

}  // namespace shardboost
