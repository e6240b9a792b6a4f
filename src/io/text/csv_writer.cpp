#include "io/text/csv_writer.hpp"

#include <fmt/compile.h>

#include <array>
#include <cmath>

#include "io/text/numbers.hpp"
#include "io/text/text.hpp"

namespace shardboost {
namespace {

bool could_be_a_formula(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) return false;
  text.remove_prefix(start);
  if (text.front() == '=' || text.front() == '@') return true;
  // A signed number and a lone sign are harmless, and common as labels.
  return (text.front() == '+' || text.front() == '-') && text.size() > 1 &&
         !parse_plain_number(text.substr(1));
}

}  // namespace

CsvWriter& CsvWriter::text(std::string_view value) {
  start_cell();
  // Other programs split at semicolons and tabs too, and drop padding.
  const bool quoted = value.find_first_of(",;\t\"\r\n") != std::string_view::npos || trimmed(value) != value;
  if (quoted) csv_ += '"';
  if (could_be_a_formula(value)) csv_ += '\'';
  for (const char c : value) csv_.append(c == '"' ? 2 : 1, c);
  if (quoted) csv_ += '"';
  return *this;
}

CsvWriter& CsvWriter::number(double value) {
  start_cell();
  std::array<char, 32> digits{};
  if (!std::isnan(value)) csv_.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
  return *this;
}

CsvWriter& CsvWriter::integer(std::int64_t value) {
  start_cell();
  csv_ += fmt::format_int(value).c_str();
  return *this;
}

CsvWriter& CsvWriter::end_row() {
  // A lone empty cell would be a blank line, which readers skip.
  if (row_has_cells_ && csv_.size() == row_start_) csv_ += "\"\"";
  csv_ += '\n';
  row_start_ = csv_.size();
  row_has_cells_ = false;
  return *this;
}

void CsvWriter::start_cell() {
  if (row_has_cells_) csv_ += ',';
  row_has_cells_ = true;
}

}  // namespace shardboost
