#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/table/row_cursor.hpp"
#include "io/table/table_options.hpp"

namespace shardboost {

// Which lines are not rows.
enum class SkippedLines : std::uint8_t {
  none,
  blank,
  without_values,  // blank, or of bare separators
};

std::size_t after_skipped_lines(std::string_view text, std::size_t position, char separator,
                                SkippedLines skipped);

// Splits delimited text into records of cells.
//
// A quote opens a quoted cell only at the cell's start, so 5" is plain text. The separator ' ' stands for
// runs of blanks.
class RecordCursor {
 public:
  enum class QuoteError : std::uint8_t {
    none,
    open_quote,   // the text ends inside quotes
    stray_quote,  // quotes span lines and then close in mid-cell, so they probably swallowed rows
  };

  RecordCursor(std::string_view text, std::size_t position, char separator, Quoting quoting)
      : text_(text), position_(position), separator_(separator), quoting_(quoting) {}

  // Reads the record at position(), which must be the start of a line.
  void read();
  // Passes the rest of a record, from inside a quoted cell.
  void resume_in_quotes();
  void skip_lines(SkippedLines skipped);
  void skip_unquoted_record();

  [[nodiscard]] std::size_t position() const { return position_; }
  // Without quotes and padding, and valid until the next call. There are at most kMostColumns + 1.
  [[nodiscard]] std::span<const std::string_view> cells() const { return {cells_.data(), cell_count_}; }
  [[nodiscard]] QuoteError quote_error() const { return quote_error_; }
  [[nodiscard]] bool has_quoted_cell() const { return has_quoted_cell_; }
  [[nodiscard]] std::string_view text_since(std::size_t start) const {
    return text_.substr(start, position_ - start);
  }
  // As Row::has_slack.
  [[nodiscard]] bool has_slack() const {
    return unescaped_cells_.empty() && text_.size() - position_ >= kCellSlack;
  }

 private:
  bool read_unquoted_record();
  void skip_padding();
  void read_cells(bool in_quotes);
  std::string_view read_plain_cell();
  std::string_view read_quoted_cell(bool spans_lines);

  std::string_view text_;
  std::size_t position_;
  char separator_;
  Quoting quoting_;
  bool has_quoted_cell_ = false;
  std::vector<std::string_view> cells_;  // it only grows
  std::size_t cell_count_ = 0;
  std::deque<std::string> unescaped_cells_;
  QuoteError quote_error_ = QuoteError::none;
};

// What to do about a fault in this text, if it has R's way of writing a quote; else empty.
std::string advice_on_escaped_quotes(std::string_view text, Quoting quoting);

}  // namespace shardboost
