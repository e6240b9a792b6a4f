#include "io/text/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/params/wording.hpp"
#include "io/input_file.hpp"
#include "io/limits.hpp"
#include "io/table/table_file.hpp"
#include "io/text/cells.hpp"
#include "io/text/numbers.hpp"
#include "io/text/record_cursor.hpp"
#include "io/text/text.hpp"
#include "io/text/times.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

enum class CellKind : std::uint8_t { missing, number, word };  // dates and times count as numbers

// One of the first records of delimited text, from which its dialect is told.
struct Record {
  std::size_t start = 0;
  std::size_t end = 0;
  std::vector<std::string> cells;
  std::vector<CellKind> kinds;
  bool lost_its_mark = false;  // it was a comment, and may be the header

  [[nodiscard]] std::size_t count(CellKind kind) const { return std::ranges::count(kinds, kind); }
  [[nodiscard]] bool is_comment() const { return cells[0].starts_with('#') && kinds[0] == CellKind::word; }
};

using Records = std::span<const Record>;

constexpr std::size_t kMostSampledRecords = 200;
constexpr std::size_t kFewestSampledRecords = 4;
constexpr std::size_t kSampledBytes = 1 << 18;

CellKind kind_of(std::string_view cell) {
  std::optional<double> value = parse_number(cell, {'.', true});
  if (!value) value = parse_number(cell, {',', true});
  if (!value) return read_time(cell).orders.any() && !is_whole_days(cell) ? CellKind::number : CellKind::word;
  return std::isnan(*value) ? CellKind::missing : CellKind::number;
}

// From `start` on, less the empty ones. `text` is the beginning of the file's.
std::vector<Record> sample_records(const InputFile& file, std::string_view text, std::size_t start,
                                   char separator, const TableSource& source) {
  const MissingMarkers markers(source.missing);
  std::vector<Record> records;
  RecordCursor cursor(text, start, separator, source.quotes.value_or(Quoting::doubled));
  while (records.size() < kFewestSampledRecords ||
         (records.size() < kMostSampledRecords && cursor.position() - start < kSampledBytes)) {
    cursor.skip_lines(SkippedLines::without_values);
    if (cursor.position() == text.size()) break;
    Record& record = records.emplace_back();
    record.start = cursor.position();
    cursor.read();
    record.end = cursor.position();
    if (cursor.cells().size() > kMostColumns) {
      throw InputError(
          fmt::format("{}: there are more than {} columns", file.place(record.start), kMostColumns));
    }
    for (const std::string_view cell : cursor.cells()) {
      record.cells.emplace_back(cell);
      record.kinds.push_back(markers.has(cell, {}) ? CellKind::missing : kind_of(cell));
    }
  }
  return records;
}

// The commonest number of cells; of equally common ones, the largest.
std::size_t usual_width(Records records) {
  std::map<std::size_t, std::size_t, std::greater<>> counts;
  for (const Record& record : records) counts[record.cells.size()] += record.is_comment() ? 0 : 1;
  return counts.empty()
             ? 0
             : std::ranges::max_element(counts, {}, [](auto entry) { return entry.second; })->first;
}

// False if there are no names.
bool holds_all(const Record& record, std::span<const std::string> names) {
  if (names.empty()) return false;
  std::set<std::string> cells;
  for (const std::string& cell : record.cells) cells.insert(name_key(as_utf8(cell)));
  return std::ranges::all_of(names, [&](const auto& name) { return cells.contains(name_key(name)); });
}

// The first column that holds a word in `first` that does not recur, and mostly numbers below.
std::optional<std::size_t> word_over_numbers(const Record& first, Records below) {
  for (std::size_t column = 0; column < first.cells.size(); ++column) {
    if (first.kinds[column] != CellKind::word) continue;
    std::size_t numbers = 0;
    std::size_t words = 0;
    bool recurs = false;
    for (const Record& row : below) {
      if (column >= row.cells.size()) continue;
      numbers += row.kinds[column] == CellKind::number ? 1 : 0;
      words += row.kinds[column] == CellKind::word ? 1 : 0;
      recurs = recurs || row.cells[column] == first.cells[column];
    }
    if (numbers > 0 && numbers >= words && (!recurs || first.count(CellKind::number) == 0)) return column;
  }
  return std::nullopt;
}

// Whether its numbers are 0, 1, 2 and so on, as pandas calls columns that have no names. A short row of
// that kind is more likely data, unless the rows below have fractions.
bool counts_columns(const Record& first, Records below) {
  std::size_t count = 0;
  for (std::size_t column = 0; column < first.cells.size(); ++column) {
    if (first.kinds[column] == CellKind::number && first.cells[column] != std::to_string(count++))
      return false;
  }
  const auto has_fractions = [&](const Record& row) {
    const auto has_point = [](const std::string& cell) { return cell.find('.') != std::string::npos; };
    return std::ranges::count_if(row.cells, has_point) >= 2;
  };
  return count >= 6 || (count >= 3 && !below.empty() && has_fractions(below.front()));
}

std::vector<double> plain_numbers_in(const Record& record) {
  std::vector<double> numbers;
  for (std::size_t column = 0; column < record.cells.size(); ++column) {
    if (record.kinds[column] == CellKind::number)
      numbers.push_back(parse_plain_number(record.cells[column]).value_or(NAN));
  }
  return numbers;
}

// Whether its numbers are years in order or, beside a word, whole numbers in equal steps.
bool is_series(const Record& record) {
  const std::vector<double> numbers = plain_numbers_in(record);
  if (numbers.size() < 2) return false;
  const double step = numbers[1] - numbers[0];
  bool are_years = true;
  bool are_steps = numbers.size() >= 3 && record.count(CellKind::word) > 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const double gap = i == 0 ? step : numbers[i] - numbers[i - 1];
    if (numbers[i] != std::floor(numbers[i]) || !(gap * step > 0)) return false;
    are_years = are_years && numbers[i] >= 1800 && numbers[i] <= 2200;
    are_steps = are_steps && gap == step;
  }
  return are_years || are_steps;
}

// Whether a number or date is further from the numbers below it than they are from each other.
bool is_apart_from_column(const Record& first, Records below, std::size_t column) {
  constexpr std::size_t kFewestNumbers = 10;
  std::vector<double> numbers;
  for (const Record& row : below) {
    if (column >= row.cells.size() || row.kinds[column] != CellKind::number) continue;
    std::optional<double> value = parse_number(row.cells[column], {'.', true});
    if (!value) value = parse_number(row.cells[column], {',', true});
    if (value) numbers.push_back(*value);
  }
  if (numbers.size() < kFewestNumbers) return false;
  const auto [low, high] = std::ranges::minmax(numbers);
  const std::optional<double> value = parse_plain_number(first.cells[column]);
  if (!value) return read_time(first.cells[column]).orders.any();
  return high > low && (*value < low - (high - low) || *value > high + (high - low));
}

// Years, ages and wavelengths name columns too. They cannot be told from data for sure, so the user is asked.
bool could_be_numeric_names(const Record& first, Records below) {
  bool all_apart = first.count(CellKind::number) > 0;
  for (std::size_t column = 0; column < first.cells.size(); ++column) {
    const auto repeats = [&](const Record& row) {
      return column < row.cells.size() && row.cells[column] == first.cells[column];
    };
    if (first.kinds[column] == CellKind::word && std::ranges::any_of(below, repeats)) return false;
    if (first.kinds[column] == CellKind::number)
      all_apart = all_apart && is_apart_from_column(first, below, column);
  }
  return all_apart || (below.size() >= 2 && is_series(first) && std::ranges::none_of(below, is_series));
}

// In a table of nothing but words: whether each is alone in its column, while those below it repeat.
bool words_over_levels(const Record& first, Records below) {
  bool levels_repeat = false;
  for (std::size_t column = 0; column < first.cells.size(); ++column) {
    std::set<std::string_view> levels;
    for (const Record& row : below) {
      if (column < row.cells.size()) levels.insert(row.cells[column]);
    }
    if (levels.contains(first.cells[column]) || first.kinds[column] != CellKind::word) return false;
    levels_repeat = levels_repeat || 2 * levels.size() < below.size();
  }
  return levels_repeat;
}

// R's write.table starts each row with its name, in quotes or as a number, and leaves no gap in the header.
bool has_row_names(std::string_view text, const Record& header, Records rows) {
  const std::size_t first_number = !rows.empty() && rows[0].cells[0] == "0" ? 0 : 1;  // pandas can do so too
  std::set<std::string_view> row_names;
  const auto is_named = [&](const Record& row) {
    const std::string& name = row.cells[0];
    return row.cells.size() == header.cells.size() + 1 && !name.empty() && row_names.insert(name).second &&
           (text[row.start] == '"' || name == std::to_string(first_number + row_names.size() - 1));
  };
  return header.cells.size() >= 2 && rows.size() >= 2 && std::ranges::all_of(rows, is_named);
}

// numpy.savetxt writes its header as a comment, and between blanks the mark would be a cell.
void drop_comment_marks(std::vector<Record>& records) {
  const std::size_t width = usual_width(records);
  for (Record& record : records) {
    if (!record.is_comment()) return;
    if (record.cells[0] != "#" || record.cells.size() != width + 1) continue;
    record.cells.erase(record.cells.begin());
    record.kinds.erase(record.kinds.begin());
    record.lost_its_mark = true;
  }
}

// How many records come before the table. Apart from comments, only lines above a clear header count, so
// that a damaged first row is never dropped.
std::size_t count_titles(Records records, std::span<const std::string> expected_names) {
  const auto is_marked = [](const Record& record) { return record.is_comment() || record.lost_its_mark; };
  const auto unmarked = std::ranges::find_if_not(records, is_marked);
  if (unmarked != records.end() && holds_all(*unmarked, expected_names)) return unmarked - records.begin();

  // A title may have the table's width, but then a line just below has the names, over numbers.
  constexpr std::size_t kMostTitles = 20;
  for (std::size_t line = 0; line < std::min(records.size(), kMostTitles); ++line) {
    const Record& record = records[line];
    if (2 * record.count(CellKind::number) > record.cells.size()) break;
    if (holds_all(record, expected_names) && record.count(CellKind::number) == 0 &&
        word_over_numbers(record, records.subspan(line + 1))) {
      return line;
    }
  }

  const std::size_t width = usual_width(records);
  const auto is_title = [&](const Record& record) {
    const std::size_t filled = record.cells.size() - record.count(CellKind::missing);
    const bool fills_the_table = record.cells.size() == width && 2 * filled > width;
    return !fills_the_table && record.count(CellKind::word) > 0 && !holds_all(record, expected_names);
  };
  const std::size_t titles = std::ranges::find_if_not(records, is_title) - records.begin();
  if (titles < records.size()) {
    const Record& next = records[titles];
    if (holds_all(next, expected_names) ||
        (next.count(CellKind::number) == 0 && word_over_numbers(next, records.subspan(titles + 1)))) {
      return titles;
    }
  }
  const auto is_remark = [&](const Record& record) {
    return record.is_comment() && record.cells.size() != width;
  };
  return std::min<std::size_t>(std::ranges::find_if_not(records, is_remark) - records.begin(),
                               records.size() - 1);
}

// Throws InputError if the first record could be a header or data.
bool starts_with_header(const InputFile& file, Records records, const FileExpectations& expected) {
  const std::span<const std::string> expected_names = expected.names;
  const Record& first = records.front();
  const Records below = records.subspan(1);
  if (holds_all(first, expected_names) || counts_columns(first, below)) return true;

  const bool has_numbers = first.count(CellKind::number) > 0;
  const Advice say_which("--header or --no-header", "header, true or false", "header, true or false");
  if (const std::optional<std::size_t> column = word_over_numbers(first, below)) {
    if (!has_numbers || !expected_names.empty()) return true;
    throw InputError(
        fmt::format("{}: column {}: {} is not a number, yet other cells of this row are; correct it, or say "
                    "what the row is with {}",
                    file.place(first.start), *column, shown(first.cells[*column]), say_which.text()));
  }
  if (could_be_numeric_names(first, below)) {
    throw InputError(
        fmt::format("{}: the numbers of this row are unlike those below, so they may name the columns; say "
                    "what the row is with {}",
                    file.place(first.start), say_which.text()));
  }
  if (has_numbers || first.count(CellKind::word) == 0 || expected.headless) return false;
  return below.empty() || !expected_names.empty() || words_over_levels(first, below);
}

// One for each cell of the rows, if they fit the header; empty for a column that has none.
std::vector<std::string> names_in(std::string_view text, const Record& header, Records rows) {
  std::vector<std::string> names;
  for (const std::string& cell : header.cells) names.push_back(as_utf8(cell));

  // Some programs end only the header, or only the rows, with a separator.
  const auto ends_in_separator = [&](const Record& row) {
    return row.cells.size() == names.size() + 1 && row.cells.back().empty();
  };
  if (rows.empty()) return names;
  if (std::ranges::all_of(rows, ends_in_separator)) {
    names.emplace_back();
  } else if (has_row_names(text, header, rows)) {
    names.emplace(names.begin());
  }
  while (names.size() > usual_width(rows) && names.back().empty()) names.pop_back();
  return names;
}

// Whether a cell is several numbers, lined up by blanks.
bool is_run_of_numbers(const std::string& cell) {
  if (cell.find(' ') == std::string::npos || line_end(cell, 0) < cell.size()) return false;
  RecordCursor words(cell, 0, ' ', Quoting::none);
  words.read();
  return (words.cells().size() > 2 || cell.find("  ") != std::string::npos) &&
         std::ranges::none_of(words.cells(),
                              [](std::string_view word) { return kind_of(word) == CellKind::word; });
}

// How well a separator splits the sample.
struct SeparatorFit {
  char separator = ',';
  bool finds_names = false;
  std::size_t even_records = 0;  // of the usual width
  std::size_t numbers = 0;
  std::size_t words = 0;
  std::size_t runs_of_numbers = 0;  // records that have one, between tabs

  [[nodiscard]] bool beats(const SeparatorFit& other) const {
    if (finds_names != other.finds_names) return finds_names;
    if (separator != ' ')
      return std::tie(even_records, numbers) > std::tie(other.even_records, other.numbers);
    // Blanks also occur within cells, so they must do better than draw, as they do in 1,5 2,5.
    if (even_records != other.even_records)
      return even_records > other.even_records && numbers >= other.numbers;
    if (2 * other.runs_of_numbers > other.even_records) return true;
    return other.separator == ',' && 2 * words < other.words;
  }
};

char detect_separator(const InputFile& file, std::string_view text, std::size_t start,
                      const TableSource& source, std::span<const std::string> expected_names) {
  // A table of one column has no separator, whatever its cells hold.
  const std::string_view first_line = text.substr(start, line_end(text, start) - start);
  if (expected_names.size() == 1 && name_key(as_utf8(first_line)) == name_key(expected_names[0])) return '\t';

  SeparatorFit best;
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    const std::vector<Record> records = sample_records(file, text, start, separator, source);
    const std::size_t width = usual_width(records);
    SeparatorFit fit{separator};
    for (const Record& record : records) {
      fit.finds_names = fit.finds_names || holds_all(record, expected_names);
      fit.even_records += record.cells.size() == width ? 1 : 0;
      fit.numbers += record.count(CellKind::number);
      fit.words += record.count(CellKind::word);
      if (separator == '\t' && width >= 2 && std::ranges::any_of(record.cells, is_run_of_numbers))
        ++fit.runs_of_numbers;
    }
    if (width >= 2 && fit.beats(best)) best = fit;
  }
  return best.separator;
}

// A mark is certain if some cells are numbers only with it, and none only with the other.
void detect_number_style(Records rows, const Precedents& precedents, Dialect& dialect) {
  std::size_t points = 0;
  std::size_t commas = 0;
  bool has_groups = false;
  for (const Record& row : rows) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (row.kinds[column] != CellKind::number) continue;
      const std::string& cell = row.cells[column];
      const bool with_point = parse_number(cell, {'.', true}).has_value();
      const bool with_comma = parse_number(cell, {',', true}).has_value();
      points += with_point && !with_comma ? 1 : 0;
      commas += with_comma && !with_point ? 1 : 0;
      has_groups = has_groups || (with_point && cell.find(',') != std::string::npos);
    }
  }
  const char separator = dialect.separator;
  const std::map<char, char>& marks = precedents.decimal_marks;
  // A lone column has no separator to tell its program by.
  const auto earlier = dialect.width == 1 && marks.size() == 1 ? marks.begin() : marks.find(separator);
  if ((points > 0) != (commas > 0)) {
    dialect.numbers = {points > 0 ? '.' : ',', true};
  } else if (earlier != marks.end()) {
    dialect.numbers = {earlier->second, true};
  } else {
    // Semicolons are what spreadsheets use where the comma is the mark, and there 1.234 is over a thousand.
    const bool had_commas = std::ranges::any_of(marks, [](auto entry) { return entry.second == ','; });
    dialect.numbers = {'.', false, points == 0 && (separator == ';' || (had_commas && separator != ','))};
  }
  dialect.mark_matters = dialect.numbers.decimal_mark == ',' || separator == ';' || has_groups;
}

// A number that is no position, even if counted from 1, can only be a name.
FileExpectations with_numeric_names(FileExpectations expected, std::size_t width) {
  for (const std::string& number : expected.numbers) {
    if (parse_plain_number(trimmed(number)) > static_cast<double>(width)) expected.names.push_back(number);
  }
  return expected;
}

}  // namespace

Dialect detect_dialect(const InputFile& file, TextHead head, const TableSource& source,
                       const FileExpectations& asked) {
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
  dialect.separator = separator ? *separator : detect_separator(file, text, start, source, asked.names);
  dialect.quoting = source.quotes.value_or(Quoting::doubled);
  dialect.is_quoting_given = source.quotes.has_value();
  dialect.body = text.size();
  std::vector<Record> sample = sample_records(file, text, start, dialect.separator, source);
  if (sample.empty()) return dialect;
  if (dialect.separator == ' ') drop_comment_marks(sample);

  const FileExpectations expected = with_numeric_names(asked, usual_width(sample));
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
    std::string advice = advice_on_escaped_quotes(text.substr(0, rows.back().end), dialect.quoting);
    if (advice.empty()) advice = "name every column, or pass over a title with " + option_name("skip_lines");
    throw InputError(fmt::format("{}: the header's width is {}, but the rows below have {} cells; {}",
                                 file.place(first.start), dialect.width, usual_width(rows), advice));
  }

  if (source.decimal_mark) {
    dialect.numbers = {*source.decimal_mark, true};
    dialect.mark_matters = true;
  } else {
    detect_number_style(rows, source.precedents, dialect);
  }
  dialect.title_lines = titles > 0 ? line_number(text, first.start) - 1 : 0;
  // Without titles, rows of bare separators may come before the first sampled record.
  dialect.body = header ? first.end : titles > 0 ? first.start : start;
  return dialect;
}

}  // namespace shardboost
