#include <fmt/core.h>

#include <algorithm>

#include "io/dialect.hpp"
#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/record_cursor.hpp"
#include "io/text.hpp"

namespace shardboost {
namespace {

std::string separator_name(char separator) {
  switch (separator) {
    case ',':
      return "comma";
    case '\t':
      return "tab";
    case ';':
      return "semicolon";
    case ' ':
      return "space";
    default:
      return shown({&separator, 1});
  }
}

class DelimitedCursor final : public RowCursor {
 public:
  DelimitedCursor(RecordCursor records, const Dialect& dialect, const FileColumns& columns,
                  bool skip_bare_separators, bool has_quotes)
      : records_(std::move(records)),
        dialect_(&dialect),
        columns_(&columns),
        skip_bare_separators_(skip_bare_separators),
        has_quotes_(has_quotes) {}

  Row next() override {
    records_.skip_empty_lines(skip_bare_separators_);
    start_ = records_.position();
    records_.read();
    check_shape();
    return {records_.cells(), {}, records_.has_slack()};
  }

  void skip(std::size_t rows) override {
    for (std::size_t row = 0; row < rows; ++row) {
      records_.skip_empty_lines(skip_bare_separators_);
      has_quotes_ ? records_.read() : records_.skip_line();
    }
  }

  [[nodiscard]] std::size_t position() const override { return start_; }

 private:
  void check_shape() const {
    if (records_.flaw() != RecordCursor::Flaw::none) {
      throw BadRow(
          "a quote opens on this line and is not closed at the end of a cell; write a quote that is text as "
          "\"\"");
    }
    const std::size_t found = records_.cells().size();
    if (found != columns_->count) {
      throw BadRow(fmt::format("the row has {} {}-separated cell{}, but the {} has {}; {}", found,
                               separator_name(dialect_->separator), found == 1 ? "" : "s",
                               columns_->names.empty() ? "first row" : "header", columns_->count,
                               found > columns_->count ? "put quotes around a cell that holds the separator"
                                                       : "write a missing value as an empty cell"));
    }
    if (dialect_->has_distinct_header && std::ranges::equal(records_.cells(), columns_->names)) {
      throw BadRow("the header is repeated here; remove the line, or give the joined files one by one");
    }
  }

  RecordCursor records_;
  const Dialect* dialect_;
  const FileColumns* columns_;
  bool skip_bare_separators_;
  bool has_quotes_;
  std::size_t start_ = 0;
};

class DelimitedFile final : public TableFile {
 public:
  DelimitedFile(InputFile input, Dialect dialect, bool labeled)
      : TableFile(std::move(input)), dialect_(std::move(dialect)), skip_bare_separators_(labeled) {
    columns_ = {.count = dialect_.width, .names = std::move(dialect_.names)};
    style_ = dialect_.numbers;
    body_ = dialect_.body;
  }

  [[nodiscard]] std::string describe() const override {
    std::string text = separator_name(dialect_.separator) + "-separated";
    text += columns_.names.empty() ? ", no header" : ", with a header";
    if (dialect_.numbers.decimal_mark == ',') text += ", decimal commas";
    if (dialect_.title_lines > 0) text += fmt::format(", starting on line {}", dialect_.title_lines + 1);
    if (columns_.count == 1 && has_inner_blank_line())
      text += ", less its blank lines (write NA for a missing value)";
    return text;
  }

  [[nodiscard]] PieceSurvey survey(const Piece& piece) const override {
    const std::string_view lines = lines_of(piece);
    const bool has_quotes = lines.find('"') != std::string_view::npos;
    PieceSurvey survey;
    if (has_quotes) {
      survey_records(lines, false, survey);
      survey_records(lines, true, survey);
    } else {
      survey.rows[0] = count_lines(lines);
      survey.ends_in_quotes[1] = 1;
    }
    return survey;
  }

  [[nodiscard]] std::unique_ptr<RowCursor> open(const Piece& piece,
                                                std::span<const Want> /*wants*/) const override {
    const std::string_view text = input_.bytes();
    const std::string_view lines = lines_of(piece);
    const std::size_t start = lines.data() - text.data();
    // The last record may go on past the piece, but a quote that is never closed must not take the whole
    // file.
    RecordCursor records(text.substr(0, start + lines.size() + kLongestLine), start, dialect_.separator);
    if (piece.starts_in_quotes != 0) records.resume_in_quotes();
    return std::make_unique<DelimitedCursor>(std::move(records), dialect_, columns_, skip_bare_separators_,
                                             lines.find('"') != std::string_view::npos);
  }

 private:
  // In a lone column, a spreadsheet writes an empty cell like that.
  [[nodiscard]] bool has_inner_blank_line() const {
    const std::string_view text = input_.bytes();
    for (std::size_t position = body_; position < text.size(); position = next_line(text, position)) {
      const std::size_t row = after_empty_lines(text, position, dialect_.separator, false);
      if (row != position) return row < text.size();
    }
    return false;
  }

  [[nodiscard]] std::int64_t count_lines(std::string_view lines) const {
    for (std::size_t position = 0, count = 0;; ++count) {
      position = after_empty_lines(lines, position, dialect_.separator, skip_bare_separators_);
      if (position == lines.size()) return static_cast<std::int64_t>(count);
      position = next_line(lines, position);
    }
  }

  void survey_records(std::string_view lines, bool starts_in_quotes, PieceSurvey& survey) const {
    const std::size_t answer = starts_in_quotes ? 1 : 0;
    RecordCursor cursor(lines, 0, dialect_.separator);
    if (starts_in_quotes) cursor.resume_in_quotes();
    for (cursor.skip_empty_lines(skip_bare_separators_); cursor.position() < lines.size();
         cursor.skip_empty_lines(skip_bare_separators_)) {
      cursor.read();
      ++survey.rows[answer];
    }
    survey.ends_in_quotes[answer] = cursor.flaw() == RecordCursor::Flaw::open_quote ? 1 : 0;
  }

  Dialect dialect_;
  bool skip_bare_separators_;
};

}  // namespace

std::unique_ptr<TableFile> open_delimited(InputFile input, TextHead head, const TableSource& source,
                                          const FileExpectations& expected) {
  Dialect dialect = detect_dialect(input, head, source, expected);
  return std::make_unique<DelimitedFile>(std::move(input), std::move(dialect), expected.labeled);
}

}  // namespace shardboost
