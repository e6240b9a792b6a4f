#pragma once

#include <cstddef>

#include "core/communicator.hpp"
#include "io/table/table.hpp"
#include "io/table/table_share.hpp"

// The queries of a ranking. Each function is collective.

namespace shardboost {

// Moves the bounds of each rank's rows to where queries start. If the queries come from side files rather
// than from a column, it also fills in the table's groups.
void keep_queries_whole(Communicator& ranks, TableShare& share, Table& table);

// Refuses a query that is too long, or whose rows do not lie together. Returns how many there are.
std::size_t check_queries(Communicator& ranks, const TableShare& share, const Table& table);

}  // namespace shardboost
