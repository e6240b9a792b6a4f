#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "io/table/table.hpp"
#include "io/table/table_file.hpp"
#include "io/table/table_options.hpp"

namespace shardboost {

// The positions in one file of the columns that are read.
struct ColumnMap {
  std::vector<std::size_t> features;
  std::vector<std::size_t> labels;
  std::vector<std::size_t> integers;
  std::optional<std::size_t> weight;
  std::optional<std::size_t> offset;
  std::optional<std::size_t> group;

  // Those that are not features.
  [[nodiscard]] std::vector<std::size_t> others() const;
};

// Each function throws InputError, naming the file, if a column is absent or ambiguous.

// Gives the columns of a training table's first file their roles.
ColumnMap choose_columns(const TableFile& file, const ColumnRoles& roles, std::vector<std::string>& warnings);

// The column of groups, which in LibSVM may be the query ids.
std::optional<std::size_t> find_group(const TableFile& file, const ColumnRoles& roles);

// Which of the features `roles` calls categorical.
std::vector<bool> named_categorical(const TableFile& file, const ColumnMap& map, const ColumnRoles& roles);

// Refuses a column that is read and does not hold single values.
void refuse_nested_columns(const TableFile& file, const ColumnMap& map);

// Fills in the schema but for its types, and the names of the other columns.
void name_columns(const FileColumns& columns, const ColumnMap& map, Table& table);

// Finds the columns that `map` picks from `first` in another file of the same table.
ColumnMap follow_columns(const TableFile& file, const TableFile& first, const ColumnMap& map);

}  // namespace shardboost
