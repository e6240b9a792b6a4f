#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data/binned_table.hpp"
#include "shardboost/matrix.hpp"

// The queries of a ranking, as ranges that cover one rank's rows in order.
namespace shardboost {

class Backend;

// Neighbours with equal `ids` are one query.
std::vector<RowRange> find_queries(const MatrixView& ids);

// For each of these ascending rows, the number of its query.
std::vector<double> query_numbers(std::span<const RowRange> queries, std::span<const std::uint32_t> rows);

// Writes each row's query, as rows of a table in which these start at `first_row`.
void upload_query_of_each_row(Backend& backend, RowRange* table, RowIndex first_row,
                              std::span<const RowRange> queries);

}  // namespace shardboost
