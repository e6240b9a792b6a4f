#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/numbers.hpp"
#include "io/row_writer.hpp"
#include "io/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

std::string_view without_comment(std::string_view line) { return trimmed(line.substr(0, line.find('#'))); }

// Removes the first word from a trimmed line.
std::string_view take_word(std::string_view& line) {
  const std::string_view word(line.begin(), std::ranges::find_if(line, is_blank));
  line = {std::find_if_not(word.end(), line.end(), is_blank), line.end()};
  return word;
}

// Removes the label from a trimmed line. Rows for prediction may have none.
std::string_view take_label(std::string_view& line) {
  std::string_view rest = line;
  const std::string_view word = take_word(rest);
  if (word.find(':') != std::string_view::npos) return {};
  line = rest;
  return word;
}

struct Entry {
  std::size_t index = 0;
  std::string_view value;
};

std::optional<Entry> parse_entry(std::string_view word) {
  const char* const end = word.data() + word.size();
  std::size_t index = 0;
  const auto [colon, error] = std::from_chars(word.data(), end, index);
  if (error != std::errc() || end - colon < 2 || *colon != ':') return std::nullopt;
  return Entry{index, {colon + 1, end}};
}

bool is_query_id(std::string_view word) { return word.starts_with("qid:"); }

// Where the rows start. A header has no entries, and tells nothing that is needed.
std::size_t after_header(std::string_view text, std::size_t start, std::optional<bool> header) {
  for (std::size_t position = start; position < text.size(); position = next_line(text, position)) {
    std::string_view line = without_comment(text.substr(position, line_end(text, position) - position));
    if (line.empty()) continue;
    const bool only_words = line.find(':') == std::string_view::npos && !parse_number(take_word(line), {});
    return header.value_or(only_words && !line.empty()) ? next_line(text, position) : start;
  }
  return start;
}

class LibsvmFile final : public TableFile {
 public:
  LibsvmFile(InputFile input, std::size_t start, const TableSource& source)
      : TableFile(std::move(input)), absent_(source.absent_is_missing ? "" : "0") {
    columns_.sparse = true;
    body_ = after_header(input_.bytes(), start, source.header);
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("LibSVM, absent entries are {}", absent_.empty() ? "missing" : "0");
  }

  [[nodiscard]] PieceSurvey survey(const Piece& piece) const override {
    PieceSurvey survey;
    for_each_row(piece, [&](std::string_view line) {
      ++survey.rows[0];
      while (!line.empty()) {
        const std::optional<Entry> entry = parse_entry(take_word(line));
        if (!entry || entry->index >= kMostColumns) continue;  // parse() will say so
        survey.columns = std::max(survey.columns, static_cast<std::int64_t>(entry->index) + 1);
      }
    });
    return survey;
  }

  void parse(const Piece& piece, RowWriter& writer) const override {
    std::vector<std::string_view> cells(columns_.count + 1);
    for_each_row(piece, [&](std::string_view line) {
      try {
        split_row(line, cells);
        writer.write_row(cells, {});
      } catch (const BadRow& error) {
        throw InputError(fmt::format("{}: {}", input_.place(position_of(line)), error.what()));
      }
    });
  }

 private:
  template <class Visit>
  void for_each_row(const Piece& piece, const Visit& visit) const {
    const std::string_view lines = lines_of(piece);
    for_each_line(lines, [&](std::string_view line) {
      line = without_comment(line);
      if (!line.empty()) visit(line);
    });
    input_.release(lines);
  }

  void split_row(std::string_view line, std::vector<std::string_view>& cells) const {
    std::ranges::fill(cells, absent_);
    cells.back() = take_label(line);
    while (!line.empty()) {
      const std::string_view word = take_word(line);
      if (is_query_id(word)) continue;
      const std::optional<Entry> entry = parse_entry(word);
      if (!entry) throw BadRow(fmt::format("{} is not of the form index:value", shown(word)));
      if (entry->index >= columns_.count) {
        throw BadRow(fmt::format("feature {} is beyond the limit of {} columns; renumber the features",
                                 entry->index, kMostColumns));
      }
      std::string_view& cell = cells[entry->index];
      if (cell.data() != absent_.data()) throw BadRow(fmt::format("feature {} is given twice", entry->index));
      cell = entry->value;
    }
  }

  std::string_view absent_;  // the cell that stands for an entry that is left out
};

}  // namespace

bool looks_like_libsvm(std::string_view text) {
  constexpr std::size_t kSampledBytes = 1 << 18;
  std::int64_t entries = 0;
  std::int64_t others = 0;
  const std::size_t start = after_header(text, 0, std::nullopt);
  for_each_line(text.substr(start, kSampledBytes), [&](std::string_view line) {
    line = without_comment(line);
    if (take_label(line).find_first_of(",;|") != std::string_view::npos) ++others;
    while (!line.empty()) {
      const std::string_view word = take_word(line);
      const std::optional<Entry> entry = parse_entry(word);
      ++(is_query_id(word) || (entry && parse_number(entry->value, {})) ? entries : others);
    }
  });
  // A table with a column of times, such as 12:30, has at least as many other cells.
  return entries > others;
}

std::unique_ptr<TableFile> open_libsvm(InputFile input, std::size_t start, const TableSource& source) {
  return std::make_unique<LibsvmFile>(std::move(input), start, source);
}

}  // namespace shardboost
