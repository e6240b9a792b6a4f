#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/table_file.hpp"
#include "io/text/record_sample.hpp"

// Tells titles, the header and the rows apart, in a sample that is not empty.

namespace shardboost {

// numpy.savetxt writes its header as a comment, and between blanks the mark would be a cell.
void drop_comment_marks(std::vector<Record>& records);

// How many records come before the table. Apart from comments, only lines above a clear header count, so
// that a damaged first row is never dropped.
std::size_t count_titles(Records records, std::span<const std::string> expected_names);

// Throws InputError if the first record could be a header or data.
bool starts_with_header(const InputFile& file, Records records, const FileExpectations& expected);

// One for each cell of the rows, if they fit the header; empty for a column that has none.
std::vector<std::string> names_in(std::string_view text, const Record& header, Records rows);

}  // namespace shardboost
