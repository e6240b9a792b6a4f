#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/params/wording.hpp"
#include "io/limits.hpp"
#include "io/table/table_file.hpp"
#include "io/text/dialect.hpp"
#include "io/text/record_cursor.hpp"
#include "io/text/text.hpp"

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
                  SkippedLines skipped, bool has_quotes)
      : records_(std::move(records)),
        dialect_(&dialect),
        columns_(&columns),
        skipped_(skipped),
        has_quotes_(has_quotes) {}

  Row next() override {
    records_.skip_lines(skipped_);
    start_ = records_.position();
    records_.read();
    check_shape();
    Row row{records_.cells(), {}, records_.has_slack()};
    if (records_.has_quoted_cell() && !dialect_->is_quoting_given) {
      row.joined_rows = count_joined_rows();
      row.has_escaped_quotes = std::ranges::any_of(row.cells, [](std::string_view cell) {
        return cell.starts_with('"') && cell.find(R"(\")") != std::string_view::npos;
      });
    }
    return row;
  }

  void skip(std::size_t rows) override {
    for (std::size_t row = 0; row < rows; ++row) {
      records_.skip_lines(skipped_);
      has_quotes_ ? records_.read() : records_.skip_unquoted_record();
    }
  }

  [[nodiscard]] std::size_t position() const override { return start_; }

 private:
  // Two stray quotes, such as ditto marks, make one well-formed record of all the rows between them. It shows
  // in that most of its lines, taken alone, have its width and numbers where it has.
  [[nodiscard]] std::size_t count_joined_rows() const {
    const std::string_view record = records_.text_since(start_);
    if (next_line(record, 0) == record.size()) return 0;
    const NumberStyle style = dialect_->numbers;
    std::vector<bool> are_numbers;
    for (const std::string_view cell : records_.cells())
      are_numbers.push_back(line_end(cell, 0) == cell.size() &&
                            !std::isnan(parse_number(cell, style).value_or(NAN)));
    const auto is_alike = [&](bool is_number, std::string_view cell) {
      return !is_number || parse_number(cell, style);
    };
    RecordCursor lines(record, 0, dialect_->separator, Quoting::none);
    std::size_t count = 0;
    std::size_t rows = 0;
    for (; lines.position() < record.size(); lines.skip_lines(SkippedLines::blank), ++count) {
      lines.read();
      rows += std::ranges::equal(are_numbers, lines.cells(), is_alike) ? 1 : 0;
    }
    return 2 * rows > count ? rows : 0;
  }

  // `usual` is the remedy unless quotes are the likelier cause.
  [[nodiscard]] std::string remedy(std::string_view usual) const {
    const std::string_view record = records_.text_since(start_);
    if (std::string advice = advice_on_escaped_quotes(record, dialect_->quoting); !advice.empty())
      return advice;
    if (records_.quote_error() == RecordCursor::QuoteError::none && next_line(record, 0) == record.size())
      return std::string(usual);
    return fmt::format("{}, or if every quote is text give {}", usual, option_set_to("quotes", "none"));
  }

  void check_shape() const {
    if (records_.quote_error() != RecordCursor::QuoteError::none) {
      throw BadRow("a quote opens on this line and is not closed at the end of a cell; " +
                   remedy(R"(write a quote that is text as "")"));
    }
    const std::size_t found = records_.cells().size();
    if (found != columns_->count) {
      throw BadRow(
          fmt::format("the row has {} {}-separated cell{}, but the {} has {}; {}", found,
                      separator_name(dialect_->separator), found == 1 ? "" : "s",
                      columns_->names.empty() ? "first row" : "header", columns_->count,
                      remedy(found > columns_->count ? "put quotes around a cell that holds the separator"
                                                     : "write a missing value as an empty cell")));
    }
    if (dialect_->has_distinct_header && std::ranges::equal(records_.cells(), columns_->names)) {
      throw BadRow("the header is repeated here; remove the line, or give the joined files one by one");
    }
  }

  RecordCursor records_;
  const Dialect* dialect_;
  const FileColumns* columns_;
  SkippedLines skipped_;
  bool has_quotes_;
  std::size_t start_ = 0;
};

class DelimitedFile final : public TableFile {
 public:
  DelimitedFile(InputFile input, Dialect dialect, bool labeled)
      : TableFile(std::move(input)), dialect_(std::move(dialect)) {
    columns_ = {.count = dialect_.width, .names = std::move(dialect_.names)};
    style_ = dialect_.numbers;
    body_ = dialect_.body;
    skipped_ = lines_to_skip(labeled);
  }

  [[nodiscard]] std::string describe() const override {
    std::string text = separator_name(dialect_.separator) + "-separated";
    text += columns_.names.empty() ? ", no header" : ", with a header";
    if (dialect_.numbers.decimal_mark == ',') text += ", decimal commas";
    if (dialect_.title_lines > 0) text += fmt::format(", starting on line {}", dialect_.title_lines + 1);
    if (skipped_ == SkippedLines::none) text += ", a blank line being a missing value";
    return text;
  }

  [[nodiscard]] ChunkSurvey survey(const Chunk& chunk) const override {
    const std::string_view lines = lines_of(chunk);
    ChunkSurvey survey;
    if (has_quotes(lines)) {
      survey_records(lines, false, survey);
      survey_records(lines, true, survey);
    } else {
      survey.rows[0] = count_lines(lines);
      survey.ends_in_quotes[1] = 1;
    }
    return survey;
  }

  [[nodiscard]] std::unique_ptr<RowCursor> open(const Chunk& chunk,
                                                std::span<const Want> /*wants*/) const override {
    const std::string_view text = input_.bytes();
    const std::string_view lines = lines_of(chunk);
    const std::size_t start = lines.data() - text.data();
    // The last record may go on past the chunk, but a quote that is never closed must not take the whole
    // file.
    RecordCursor records(text.substr(0, start + lines.size() + kLongestLine), start, dialect_.separator,
                         dialect_.quoting);
    if (chunk.starts_in_quotes != 0) records.resume_in_quotes();
    return std::make_unique<DelimitedCursor>(std::move(records), dialect_, columns_, skipped_,
                                             has_quotes(lines));
  }

  void add_to(Precedents& precedents) const override {
    if (!style_.certain) return;
    precedents.decimal_marks[dialect_.separator] = style_.decimal_mark;
    if (is_ascii({&dialect_.separator, 1}) &&
        (dialect_.mark_matters || precedents.kept_marks.contains(dialect_.separator)))
      precedents.kept_marks[dialect_.separator] = style_.decimal_mark;
  }

 private:
  [[nodiscard]] bool has_quotes(std::string_view lines) const {
    return dialect_.quoting != Quoting::none && lines.find('"') != std::string_view::npos;
  }

  [[nodiscard]] SkippedLines lines_to_skip(bool labeled) const {
    if (labeled) return SkippedLines::without_values;
    return columns_.count == 1 && blank_lines_are_cells() ? SkippedLines::none : SkippedLines::blank;
  }

  // In a lone column, spreadsheets and Polars write an empty cell as a blank line. Blank lines that only end
  // the file, or that follow every line, are more likely spacing.
  [[nodiscard]] bool blank_lines_are_cells() const {
    const std::string_view text = input_.bytes();
    bool any_row_after_blank = false;
    bool any_row_after_row = false;
    for (std::size_t position = body_; !(any_row_after_blank && any_row_after_row);) {
      const std::size_t row = after_skipped_lines(text, position, dialect_.separator, SkippedLines::blank);
      if (row == text.size()) return false;
      any_row_after_blank |= row > position;
      any_row_after_row |= row == position && (row > body_ || !columns_.names.empty());
      position = next_line(text, row);
    }
    return true;
  }

  [[nodiscard]] std::int64_t count_lines(std::string_view lines) const {
    for (std::size_t position = 0, count = 0;; ++count) {
      position = after_skipped_lines(lines, position, dialect_.separator, skipped_);
      if (position == lines.size()) return static_cast<std::int64_t>(count);
      position = next_line(lines, position);
    }
  }

  void survey_records(std::string_view lines, bool starts_in_quotes, ChunkSurvey& survey) const {
    const std::size_t answer = starts_in_quotes ? 1 : 0;
    RecordCursor cursor(lines, 0, dialect_.separator, dialect_.quoting);
    if (starts_in_quotes) cursor.resume_in_quotes();
    for (cursor.skip_lines(skipped_); cursor.position() < lines.size(); cursor.skip_lines(skipped_)) {
      cursor.read();
      ++survey.rows[answer];
    }
    survey.ends_in_quotes[answer] = cursor.quote_error() == RecordCursor::QuoteError::open_quote ? 1 : 0;
  }

  Dialect dialect_;
  SkippedLines skipped_ = SkippedLines::blank;
};

}  // namespace

std::unique_ptr<TableFile> open_delimited(InputFile input, TextHead head, const TableSource& source,
                                          const FileExpectations& expected) {
  Dialect dialect = detect_dialect(input, head, source, expected);
  return std::make_unique<DelimitedFile>(std::move(input), std::move(dialect), expected.labeled);
}

}  // namespace shardboost
