#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "io/table.hpp"
#include "io/table_file.hpp"
#include "io/table_options.hpp"

namespace shardboost {

// The positions in one file of the columns that are read.
struct ColumnMap {
  std::vector<std::size_t> features;
  std::vector<std::size_t> labels;
  std::optional<std::size_t> weight;
  std::vector<std::size_t> integers;
  std::vector<std::size_t> texts;
};

// Each function throws InputError, naming the file, if a column is absent or ambiguous.

// Gives the columns of a training table's first file their roles.
ColumnMap choose_columns(const TableFile& file, const ColumnRoles& roles, std::vector<std::string>& warnings);

// Fills in the schema, the labels' names and the weight's name.
void name_columns(const FileColumns& columns, const ColumnMap& map, Table& table);

// Finds the columns that `map` picks from `first` in another file of the same table.
ColumnMap follow_columns(const TableFile& file, const TableFile& first, const ColumnMap& map);

}  // namespace shardboost
