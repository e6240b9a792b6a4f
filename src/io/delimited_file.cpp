#include <fmt/core.h>

#include "io/dialect.hpp"
#include "io/formats.hpp"
#include "io/record_cursor.hpp"
#include "io/row_writer.hpp"
#include "io/text.hpp"
#include "shardboost/error.hpp"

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

class DelimitedFile final : public TableFile {
 public:
  DelimitedFile(InputFile input, Dialect dialect, bool labeled)
      : TableFile(std::move(input)), dialect_(std::move(dialect)), skip_bare_separators_(labeled) {
    columns_ = {.count = dialect_.width, .names = std::move(dialect_.names)};
    body_ = dialect_.body;
  }

  [[nodiscard]] std::string describe() const override {
    std::string text = separator_name(dialect_.separator) + "-separated";
    text += columns_.names.empty() ? ", no header" : ", with a header";
    if (dialect_.numbers.decimal_mark == ',') text += ", decimal commas";
    if (dialect_.title_lines > 0) text += fmt::format(", starting on line {}", dialect_.title_lines + 1);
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
    input_.release(lines);
    return survey;
  }

  void parse(const Piece& piece, RowWriter& writer) const override {
    const std::string_view lines = lines_of(piece);
    RecordCursor cursor(input_.bytes(), position_of(lines), dialect_.separator);
    if (piece.starts_in_quotes) cursor.resume_in_quotes();
    for (std::size_t row = 0; row < piece.rows; ++row) {
      cursor.skip_empty_lines(skip_bare_separators_);
      const std::size_t start = cursor.position();
      cursor.read();
      try {
        check_shape(cursor);
        writer.write_row(cursor.cells(), dialect_.numbers);
      } catch (const BadRow& error) {
        throw InputError(fmt::format("{}: {}", input_.place(start), error.what()));
      }
    }
    input_.release(lines);
  }

 private:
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

  void check_shape(const RecordCursor& record) const {
    if (record.flaw() != RecordCursor::Flaw::none) {
      throw BadRow(
          "a quote opens on this line and is not closed at the end of a cell; write a quote that is text as "
          "\"\"");
    }
    const std::size_t found = record.cells().size();
    if (found == columns_.count) return;
    throw BadRow(fmt::format("the row has {} {}-separated cell{}, but the {} has {}; {}", found,
                             separator_name(dialect_.separator), found == 1 ? "" : "s",
                             columns_.names.empty() ? "first row" : "header", columns_.count,
                             found > columns_.count ? "put quotes around a cell that holds the separator"
                                                    : "write a missing value as an empty cell"));
  }

  Dialect dialect_;
  bool skip_bare_separators_;
};

}  // namespace

std::unique_ptr<TableFile> open_delimited(InputFile input, std::size_t start, const TableSource& source,
                                          const FileExpectations& expected) {
  Dialect dialect = detect_dialect(input, start, source, expected.names);
  return std::make_unique<DelimitedFile>(std::move(input), std::move(dialect), expected.labeled);
}

}  // namespace shardboost
