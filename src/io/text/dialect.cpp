#include "io/text/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "io/text/header_row.hpp"
#include "io/text/record_sample.hpp"
#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// How well a separator splits the sample.
struct SeparatorFit {
  char separator = ',';
  bool finds_names = false;
  std::size_t even_records = 0;  // of the usual width
  std::size_t numbers = 0;
  std::size_t words = 0;

  [[nodiscard]] bool beats(const SeparatorFit& other) const {
    if (finds_names != other.finds_names) return finds_names;
    if (separator != ' ')
      return std::tie(even_records, numbers) > std::tie(other.even_records, other.numbers);
    // Blanks also occur within cells, so they must do better than draw, as they do in 1,5 2,5.
    if (even_records != other.even_records)
      return even_records > other.even_records && numbers >= other.numbers;
    return other.separator == ',' && 2 * words < other.words;
  }
};

char detect_separator(const InputFile& file, std::string_view text, std::size_t start,
                      std::span<const std::string> expected_names) {
  // A table of one column has no separator, whatever its cells hold.
  const std::string_view first_line = text.substr(start, line_end(text, start) - start);
  if (expected_names.size() == 1 && name_key(as_utf8(first_line)) == name_key(expected_names[0])) return '\t';

  SeparatorFit best;
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    const std::vector<Record> records = sample_records(file, text, start, separator);
    const std::size_t width = usual_width(records);
    SeparatorFit fit{separator};
    for (const Record& record : records) {
      fit.finds_names = fit.finds_names || holds_all(record, expected_names);
      fit.even_records += record.cells.size() == width ? 1 : 0;
      fit.numbers += record.count(CellKind::number);
      fit.words += record.count(CellKind::word);
    }
    if (width >= 2 && fit.beats(best)) best = fit;
  }
  return best.separator;
}

// A mark is certain if some cells are numbers only with it, and none only with the other.
NumberStyle detect_number_style(Records rows, char separator, const Precedents& precedents) {
  std::size_t points = 0;
  std::size_t commas = 0;
  for (const Record& row : rows) {
    for (const std::string& cell : row.cells) {
      const bool with_point = parse_number(cell, {'.', true}).has_value();
      const bool with_comma = parse_number(cell, {',', true}).has_value();
      points += with_point && !with_comma ? 1 : 0;
      commas += with_comma && !with_point ? 1 : 0;
    }
  }
  const auto earlier = precedents.decimal_marks.find(separator);
  if (points + commas == 0 && earlier != precedents.decimal_marks.end()) return {earlier->second, true};
  if (commas > 0 && points == 0) return {',', true};
  // Semicolons are what spreadsheets use where the comma is the mark, and there 1.234 is over a thousand.
  return {'.', points > 0 && commas == 0, separator == ';' && points == 0};
}

}  // namespace

Dialect detect_dialect(const InputFile& file, TextHead head, const TableSource& source,
                       const FileExpectations& expected) {
  const std::string_view text = head.text;
  std::size_t start = head.start;
  std::optional<char> separator = source.separator;
  // Excel's way to say it.
  if (const std::string_view line = text.substr(start, line_end(text, start) - start);
      line.size() == 5 && line.starts_with("sep=") && line.back() != '"') {
    separator = separator.value_or(line.back());
    start = next_line(text, start);
  }

  Dialect dialect;
  dialect.separator = separator ? *separator : detect_separator(file, text, start, expected.names);
  dialect.body = text.size();
  std::vector<Record> sample = sample_records(file, text, start, dialect.separator);
  if (sample.empty()) return dialect;
  if (dialect.separator == ' ') drop_comment_marks(sample);

  const std::size_t titles = source.skip_lines ? 0 : count_titles(sample, expected.names);
  const Records records = Records(sample).subspan(titles);
  const Record& first = records.front();
  const bool header = source.header ? *source.header : starts_with_header(file, records, expected);
  const Records rows = records.subspan(header ? 1 : 0);
  if (header) dialect.names = names_in(text, first, rows);
  dialect.has_distinct_header = header && first.cells.size() > 1 && first.count(CellKind::word) > 0;
  dialect.width = header ? dialect.names.size() : first.cells.size();
  const auto fits = [&](const Record& row) { return row.cells.size() == dialect.width; };
  if (rows.size() > 1 && std::ranges::none_of(rows, fits)) {
    throw InputError(
        fmt::format("{}: the header's width is {}, but the rows below have {} cells; name every column, or "
                    "pass over a title with --skip-lines",
                    file.place(first.start), dialect.width, usual_width(rows)));
  }

  dialect.numbers = source.decimal_mark ? NumberStyle{*source.decimal_mark, true}
                                        : detect_number_style(rows, dialect.separator, source.precedents);
  dialect.title_lines = titles > 0 ? line_number(text, first.start) - 1 : 0;
  // Without titles, rows of bare separators may come before the first sampled record.
  dialect.body = header ? first.end : titles > 0 ? first.start : start;
  return dialect;
}

}  // namespace shardboost
