#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "io/limits.hpp"
#include "io/table/table_file.hpp"
#include "io/text/numbers.hpp"
#include "io/text/text.hpp"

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

constexpr std::array<char, kCellSlack> kZeroWithSlack = {'0'};
constexpr std::string_view kQueryIdPrefix = "qid:";

bool is_query_id(std::string_view word) { return word.starts_with(kQueryIdPrefix); }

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

// Removes lines from the text up to its next row, which it returns. Empty if there is none.
std::string_view take_row(std::string_view& text) {
  std::string_view row;
  while (row.empty() && !text.empty()) {
    const std::size_t end = line_end(text, 0);
    row = without_comment(text.substr(0, end));
    text.remove_prefix(next_line(text, end));
  }
  return row;
}

class LibsvmCursor final : public RowCursor {
 public:
  // `absent` is the cell that stands for an entry that is left out.
  LibsvmCursor(std::string_view file, std::string_view lines, const FileColumns& columns,
               std::string_view absent)
      : file_(file), lines_(lines), columns_(&columns), absent_(absent) {}

  Row next() override {
    entries_.clear();
    query_id_ = {};
    std::string_view line = take_row(lines_);
    start_ = line.data() - file_.data();
    const std::string_view label = take_label(line);
    while (!line.empty()) store(take_word(line));
    put_in_order();
    entries_.insert(entries_.end(),
                    {{columns_->sparse_label(), label}, {columns_->sparse_query_id(), query_id_}});
    positions_.resize(entries_.size());
    cells_.resize(entries_.size());
    std::ranges::transform(entries_, positions_.begin(), &Entry::index);
    std::ranges::transform(entries_, cells_.begin(), &Entry::value);
    return {.cells = cells_,
            .numbers = {},
            .has_slack = file_.data() + file_.size() - lines_.data() >= std::ssize(kZeroWithSlack),
            .positions = positions_,
            .absent = absent_};
  }

  void skip(std::size_t rows) override {
    for (std::size_t row = 0; row < rows; ++row) take_row(lines_);
  }

  [[nodiscard]] std::size_t position() const override { return start_; }

 private:
  void store(std::string_view word) {
    if (is_query_id(word)) {
      query_id_ = word.substr(kQueryIdPrefix.size());
      return;
    }
    const std::optional<Entry> entry = parse_entry(word);
    if (!entry) throw BadRow(fmt::format("{} is not of the form index:value", shown(word)));
    if (entry->index >= columns_->count) {
      throw BadRow(fmt::format("feature {} is beyond the limit of {} columns; renumber the features",
                               entry->index, kMostColumns));
    }
    entries_.push_back(*entry);
  }

  void put_in_order() {
    if (!std::ranges::is_sorted(entries_, {}, &Entry::index)) std::ranges::sort(entries_, {}, &Entry::index);
    const auto repeated = std::ranges::adjacent_find(entries_, {}, &Entry::index);
    if (repeated != entries_.end()) throw BadRow(fmt::format("feature {} is given twice", repeated->index));
  }

  std::string_view file_;
  std::string_view lines_;
  const FileColumns* columns_;
  std::string_view absent_;
  std::vector<std::string_view> cells_;
  std::vector<std::size_t> positions_;
  std::vector<Entry> entries_;
  std::string_view query_id_;
  std::size_t start_ = 0;
};

class LibsvmFile final : public TableFile {
 public:
  LibsvmFile(InputFile input, TextHead head, const TableSource& source)
      : TableFile(std::move(input)), absent_(kZeroWithSlack.data(), source.absent_is_missing ? 0 : 1) {
    body_ = after_header(head.text, head.start, source.header);
    std::string_view rows = head.text.substr(body_);
    columns_.sparse = true;
    columns_.absent_is_missing = source.absent_is_missing;
    columns_.has_query_ids = take_row(rows).find(kQueryIdPrefix) != std::string_view::npos;
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("LibSVM, absent entries are {}", absent_.empty() ? "missing" : "0");
  }

  [[nodiscard]] ChunkSurvey survey(const Chunk& chunk) const override {
    ChunkSurvey survey;
    std::string_view lines = lines_of(chunk);
    for (std::string_view row; !(row = take_row(lines)).empty(); ++survey.rows[0]) {
      while (!row.empty()) {
        const std::optional<Entry> entry = parse_entry(take_word(row));
        ++survey.entries;
        // The cursor will say what is wrong with any other.
        if (entry && entry->index < kMostColumns) survey.columns = std::max(survey.columns, entry->index + 1);
      }
    }
    return survey;
  }

  [[nodiscard]] std::unique_ptr<RowCursor> open(const Chunk& chunk,
                                                std::span<const Want> /*wants*/) const override {
    return std::make_unique<LibsvmCursor>(input_.bytes(), lines_of(chunk), columns_, absent_);
  }

 private:
  std::string_view absent_;
};

}  // namespace

bool looks_like_libsvm(std::string_view text, const MissingMarkers& markers) {
  constexpr std::size_t kSniffedBytes = 1 << 18;
  std::int64_t entries = 0;
  std::int64_t others = 0;
  const std::size_t start = after_header(text, 0, std::nullopt);
  for_each_line(text.substr(start, kSniffedBytes), [&](std::string_view line) {
    line = without_comment(line);
    if (take_label(line).find_first_of(",;|") != std::string_view::npos) ++others;
    while (!line.empty()) {
      const std::string_view word = take_word(line);
      const std::optional<Entry> entry = parse_entry(word);
      ++(is_query_id(word) || (entry && (parse_number(entry->value, {}) || markers.has(entry->value, {})))
             ? entries
             : others);
    }
  });
  // A table with a column of times, such as 12:30, has at least as many other cells.
  return entries > others;
}

std::unique_ptr<TableFile> open_libsvm(InputFile input, TextHead head, const TableSource& source) {
  return std::make_unique<LibsvmFile>(std::move(input), head, source);
}

}  // namespace shardboost
