#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/input_file.hpp"
#include "io/table/table_file.hpp"
#include "io/table/table_options.hpp"
#include "io/text/numbers.hpp"

namespace shardboost {

// How a file of delimited text is written.
struct Dialect {
  char separator = ',';
  Quoting quoting = Quoting::doubled;
  bool is_quoting_given = false;
  NumberStyle numbers;
  bool mark_matters = false;         // another batch of such rows could leave the decimal mark open
  std::size_t width = 0;             // cells in each record; 0 if the file has none
  std::vector<std::string> names;    // empty without a header
  bool has_distinct_header = false;  // that no row could equal by chance
  std::size_t title_lines = 0;       // above the header or the first row
  std::size_t body = 0;              // where the rows start
};

// Decides what `source` leaves open from the first records. Throws InputError if the first row could be a
// header or data.
Dialect detect_dialect(const InputFile& file, TextHead head, const TableSource& source,
                       const FileExpectations& asked);

}  // namespace shardboost
