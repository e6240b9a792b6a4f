#pragma once

#include <vector>

#include "io/table_share.hpp"

namespace shardboost {

// Whether any of the table's files has a FILE.weight beside it, as LightGBM reads: one weight a line.
bool has_weight_files(const TableShare& share);

// The weights of this rank's rows. Every file must have its weight file.
std::vector<double> read_weight_files(const TableShare& share);

}  // namespace shardboost
