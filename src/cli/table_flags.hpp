#pragma once

#include <string_view>

#include "cli/command.hpp"
#include "core/data/folds.hpp"
#include "io/table/table.hpp"
#include "io/table/table_options.hpp"

// What the options say about the tables to read, and about their folds.
namespace shardboost {

// `flag` is "data" or "valid".
TableSource table_source(const Invocation& invocation, std::string_view flag);
// `folds` is null if the rows are not cross-validated.
ColumnRoles column_roles(const Options& options, bool classes, const FoldSpec* folds);
FoldSpec fold_spec(const Options& options, bool classes, std::size_t label = 0);
// If there are groups or queries, and these folds take no notice of them.
void warn_of_divided_groups(const Invocation& invocation, const FoldSpec& folds);
// For make_folds(), from a table that was read with column_roles().
std::vector<std::int64_t> fold_keys(const Table& table);

// Tells the user how the table was understood.
void announce(const Console& console, const Table& table);

}  // namespace shardboost
