#include "io/text/header_row.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "io/text/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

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

}  // namespace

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

bool starts_with_header(const InputFile& file, Records records, const FileExpectations& expected) {
  const std::span<const std::string> expected_names = expected.names;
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
  if (has_numbers || first.count(CellKind::word) == 0 || expected.headless) return false;
  return below.empty() || !expected_names.empty() || words_over_levels(first, below);
}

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

}  // namespace shardboost
