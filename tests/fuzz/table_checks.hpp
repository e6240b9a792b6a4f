#pragma once

#include <string_view>

#include "io/table/table_options.hpp"

namespace shardboost {

// Reads `contents` for training, for validation and for prediction. It may be refused with an InputError;
// any other failure, or a table that differs once it streams, ends the program.
void check_table(std::string_view contents, TableSource source, const ColumnRoles& roles);

}  // namespace shardboost
