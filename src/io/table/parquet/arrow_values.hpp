#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "io/table/row_cursor.hpp"

// What Arrow's types and values mean to a table.

namespace shardboost {

StorageType stored_as(const arrow::DataType& type);

// Of a column that is stored as numbers or times. A null is NaN.
double number_at(const arrow::Array& array, std::int64_t row);

// Of a column that is not nested. A null is empty, and what is not text is spelled into `spelling`.
std::string_view cell_at(const arrow::Array& array, std::int64_t row, std::string& spelling);

}  // namespace shardboost
