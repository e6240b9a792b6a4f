#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/table/table_share.hpp"

// The files of one number a line that LightGBM and XGBoost read beside a table's files. If one of the table's
// files has such a file, all must. Every rank checks every line, and so finds the same error.

namespace shardboost {

enum class SideFile : std::uint8_t {
  weights,  // FILE.weight
  queries,  // FILE.query or FILE.group: how many rows each has
  margins,  // FILE.init, which is not read
};

// The first that exists.
std::optional<std::string> find_side_file(const TableShare& share, SideFile kind);

// Of this rank's rows.
std::vector<double> read_weight_files(const TableShare& share);

// The first row of each query, and then the number of rows.
std::vector<std::int64_t> read_query_files(const TableShare& share);

}  // namespace shardboost
