#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/communicator.hpp"
#include "io/table_file.hpp"

namespace shardboost {

// A table's files, and the pieces of them that this rank will parse.
struct TableShare {
  std::vector<std::unique_ptr<TableFile>> files;  // at least one, and none that is empty
  std::vector<std::int64_t> file_rows;            // over all ranks
  std::vector<Piece> pieces;
  std::size_t local_rows = 0;
  std::int64_t first_row = 0;
  std::int64_t total_rows = 0;
  std::vector<std::string> warnings;
};

// Collective. Divides the files' bytes evenly among the ranks, and counts the rows in each piece.
// Sparse files all get the same number of columns, and at least `sparse_columns`.
TableShare share_table(Communicator& ranks, const TableSource& source, FileExpectations expected,
                       std::size_t sparse_columns);

}  // namespace shardboost
