#pragma once

#include <string_view>

#include "cli/command.hpp"
#include "core/folds.hpp"
#include "io/table.hpp"
#include "io/table_options.hpp"

// What the options say about the tables to read, and about their folds.
namespace shardboost {

// `flag` is "data" or "valid".
TableSource table_source(const Invocation& invocation, std::string_view flag);
ColumnRoles column_roles(const Options& options, bool classes);
FoldSpec fold_spec(const Options& options, bool classes);

// Tells the user how the table was understood.
void announce(const Console& console, const Table& table);

}  // namespace shardboost
