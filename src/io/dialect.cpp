#include "io/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "io/limits.hpp"
#include "io/record_cursor.hpp"
#include "io/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kMostSampledRecords = 200;
constexpr std::size_t kFewestSampledRecords = 4;
constexpr std::size_t kSampledBytes = 1 << 18;

enum class CellKind : std::uint8_t { missing, number, word };

CellKind kind_of(std::string_view cell) {
  std::optional<double> value = parse_number(cell, {'.', true});
  if (!value) value = parse_number(cell, {',', true});
  if (!value) return CellKind::word;
  return std::isnan(*value) ? CellKind::missing : CellKind::number;
}

struct Record {
  std::size_t start = 0;
  std::size_t end = 0;
  std::vector<std::string> cells;
  std::vector<CellKind> kinds;

  [[nodiscard]] std::size_t count(CellKind kind) const { return std::ranges::count(kinds, kind); }
  [[nodiscard]] bool is_comment() const { return cells[0].starts_with('#') && kinds[0] == CellKind::word; }
};

using Records = std::span<const Record>;

std::vector<Record> sample_records(std::string_view text, std::size_t start, char separator) {
  std::vector<Record> records;
  RecordCursor cursor(text, start, separator);
  while (records.size() < kFewestSampledRecords ||
         (records.size() < kMostSampledRecords && cursor.position() - start < kSampledBytes)) {
    cursor.skip_empty_lines(true);
    if (cursor.position() == text.size()) break;
    Record& record = records.emplace_back();
    record.start = cursor.position();
    cursor.read();
    record.end = cursor.position();
    for (const std::string_view cell : cursor.cells()) {
      record.cells.emplace_back(cell);
      record.kinds.push_back(kind_of(cell));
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

// The separator that gives the most records of one width, and then the most numbers.
char detect_separator(std::string_view text, std::size_t start) {
  char best = ',';
  std::pair<std::size_t, std::size_t> best_score;
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    // Blanks also occur within cells, so they are the last resort.
    if (separator == ' ' && best_score.first > 0) break;
    const std::vector<Record> records = sample_records(text, start, separator);
    const std::size_t width = usual_width(records);
    if (width < 2) continue;
    std::pair<std::size_t, std::size_t> score;
    for (const Record& record : records) {
      score.first += record.cells.size() == width ? 1 : 0;
      score.second += record.count(CellKind::number);
    }
    if (score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

// A mark is certain if some cells are numbers only with it, and none only with the other.
NumberStyle detect_number_style(Records rows) {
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
  if (commas > 0 && points == 0) return {',', true};
  return {'.', points > 0 && commas == 0};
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

bool holds_all(const Record& record, std::span<const std::string> names) {
  std::set<std::string> cells;
  for (const std::string& cell : record.cells) cells.insert(name_key(as_utf8(cell)));
  return !names.empty() &&
         std::ranges::all_of(names, [&](const auto& name) { return cells.contains(name_key(name)); });
}

bool starts_with_header(const InputFile& file, Records records, std::span<const std::string> expected_names) {
  const Record& first = records.front();
  const Records below = records.subspan(1);
  if (holds_all(first, expected_names) || counts_columns(first, below)) return true;

  const bool has_numbers = first.count(CellKind::number) > 0;
  if (const std::optional<std::size_t> column = word_over_numbers(first, below)) {
    if (!has_numbers || !expected_names.empty()) return true;
    throw InputError(
        fmt::format("{}: column {}: {} is not a number, yet other cells of this row are; correct it, or say "
                    "what the row is with --header or --no-header",
                    file.place(first.start), *column, shown(first.cells[*column])));
  }
  return !has_numbers && first.count(CellKind::word) > 0 && (below.empty() || !expected_names.empty());
}

// How many records come before the table. Apart from comments, only lines above a clear header count, so
// that a damaged first row is never dropped.
std::size_t count_titles(Records records, std::span<const std::string> expected_names) {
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

// numpy.savetxt writes its header as a comment, and between blanks the mark would be a cell.
void drop_comment_marks(std::vector<Record>& records) {
  const std::size_t width = usual_width(records);
  for (Record& record : records) {
    if (!record.is_comment()) return;
    if (record.cells[0] != "#" || record.cells.size() != width + 1) continue;
    record.cells.erase(record.cells.begin());
    record.kinds.erase(record.kinds.begin());
  }
}

std::vector<std::string> names_in(const Record& header, Records rows) {
  std::vector<std::string> names;
  for (const std::string& cell : header.cells) names.push_back(as_utf8(cell));

  // Some programs end only the header, or only the rows, with a separator.
  const auto ends_in_separator = [&](const Record& row) {
    return row.cells.size() == names.size() + 1 && row.cells.back().empty();
  };
  if (rows.empty()) return names;
  if (std::ranges::all_of(rows, ends_in_separator)) names.emplace_back();
  while (names.size() > usual_width(rows) && names.back().empty()) names.pop_back();
  return names;
}

}  // namespace

Dialect detect_dialect(const InputFile& file, std::size_t start, const TableSource& source,
                       std::span<const std::string> expected_names) {
  const std::string_view text = file.bytes();
  std::optional<char> separator = source.separator;
  // Excel's way to say it.
  if (const std::string_view line = text.substr(start, line_end(text, start) - start);
      line.size() == 5 && line.starts_with("sep=") && line.back() != '"') {
    separator = separator.value_or(line.back());
    start = next_line(text, start);
  }

  Dialect dialect;
  dialect.separator = separator ? *separator : detect_separator(text, start);
  dialect.body = text.size();
  std::vector<Record> sample = sample_records(text, start, dialect.separator);
  if (sample.empty()) return dialect;
  if (dialect.separator == ' ') drop_comment_marks(sample);

  const std::size_t titles = source.skip_lines ? 0 : count_titles(sample, expected_names);
  const Records records = Records(sample).subspan(titles);
  const Record& first = records.front();
  if (first.cells.size() > kMostColumns) {
    throw InputError(
        fmt::format("{}: there are more than {} columns", file.place(first.start), kMostColumns));
  }
  const bool header = source.header ? *source.header : starts_with_header(file, records, expected_names);
  const Records rows = records.subspan(header ? 1 : 0);
  if (header) dialect.names = names_in(first, rows);
  dialect.width = header ? dialect.names.size() : first.cells.size();
  const auto fits = [&](const Record& row) { return row.cells.size() == dialect.width; };
  if (rows.size() > 1 && std::ranges::none_of(rows, fits)) {
    throw InputError(
        fmt::format("{}: the header's width is {}, but the rows below have {} cells; name every column, or "
                    "pass over a title with --skip-lines",
                    file.place(first.start), dialect.width, usual_width(rows)));
  }

  dialect.numbers = source.decimal_mark ? NumberStyle{*source.decimal_mark, true} : detect_number_style(rows);
  dialect.title_lines = titles > 0 ? line_number(text, first.start) - 1 : 0;
  // Without titles, rows of bare separators may come before the first sampled record.
  dialect.body = header ? first.end : titles > 0 ? first.start : start;
  return dialect;
}

}  // namespace shardboost
