#pragma once

#include "core/communicator.hpp"
#include "io/table/table.hpp"
#include "io/table/table_options.hpp"
#include "shardboost/model.hpp"

// Each function is collective. A rank parses and holds only its own rows, and bad input is the same
// InputError on every rank, whatever their number.

namespace shardboost {

Table read_training_table(Communicator& ranks, const TableSource& source, const ColumnRoles& roles);

// Takes the features, their levels, the label and its classes from `training`, which was read with `roles`.
// So too the decimal mark and the order in dates, if the files leave them open. The weight column may be
// absent.
Table read_validation_table(Communicator& ranks, const TableSource& source, const ColumnRoles& roles,
                            const Table& training);

// Reads the schema's features, in its order and as its types, and its offset. Other columns are ignored, and
// there may be no rows.
Table read_prediction_table(Communicator& ranks, const TableSource& source, const Schema& schema);

}  // namespace shardboost
