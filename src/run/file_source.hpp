#pragma once

#include <memory>

#include "io/table/table.hpp"
#include "run/data_source.hpp"
#include "run/spec.hpp"

namespace shardboost {

// Reads a run's files. Threads of one process share one copy of the tables, and a group of processes reads
// its own. The spec must outlive the source.
std::unique_ptr<DataSource> make_file_source(const RunSpec& spec);

// Collective. What the spec's folds need of a table that was read from `source` with the spec's columns.
FoldKeys read_fold_keys(Communicator& ranks, TableSource source, const RunSpec& spec, const Table& table);

// Tells the user how the table was understood.
void announce(Log& log, const Table& table);

}  // namespace shardboost
