#include "io/record_cursor.hpp"

#include "io/limits.hpp"
#include "io/text.hpp"

namespace shardboost {
namespace {

bool is_padding(char c, char separator) { return c == ' ' || (c == '\t' && separator != '\t'); }

}  // namespace

std::size_t after_empty_lines(std::string_view text, std::size_t position, char separator,
                              bool bare_separators_too) {
  for (std::size_t i = position; i < text.size(); ++i) {
    const char c = text[i];
    if (is_line_end(c)) {
      position = i + 1;
    } else if (!is_padding(c, separator) && !(bare_separators_too && c == separator)) {
      return position;
    }
  }
  return text.size();
}

void RecordCursor::read() { read_cells(false); }

void RecordCursor::resume_in_quotes() { read_cells(true); }

void RecordCursor::skip_empty_lines(bool bare_separators_too) {
  position_ = after_empty_lines(text_, position_, separator_, bare_separators_too);
}

void RecordCursor::skip_line() { position_ = next_line(text_, position_); }

void RecordCursor::skip_padding() {
  while (position_ < text_.size() && is_padding(text_[position_], separator_)) ++position_;
}

void RecordCursor::read_cells(bool in_quotes) {
  cells_.clear();
  unescaped_cells_.clear();
  flaw_ = Flaw::none;
  while (true) {
    std::string_view cell;
    if (in_quotes) {
      cell = read_quoted_cell(true);
      in_quotes = false;
    } else {
      skip_padding();
      const bool quoted = position_ < text_.size() && text_[position_] == '"';
      position_ += quoted ? 1 : 0;
      cell = quoted ? read_quoted_cell(false) : read_plain_cell();
    }
    if (cells_.size() <= kMostColumns) cells_.push_back(cell);

    if (separator_ == ' ') skip_padding();
    if (position_ == text_.size() || is_line_end(text_[position_])) break;
    if (separator_ != ' ') ++position_;
  }
  position_ = next_line(text_, position_);
}

std::string_view RecordCursor::read_plain_cell() {
  const char separator = separator_;
  const char other_separator = separator == ' ' ? '\t' : separator;
  const char* const start = text_.data() + position_;
  const char* const limit = text_.data() + text_.size();
  const char* end = start;
  while (end != limit && *end != separator &&
         (*end > '\r' || (*end != other_separator && !is_line_end(*end)))) {
    ++end;
  }
  position_ += end - start;
  while (end != start && is_blank(end[-1])) --end;
  return {start, end};
}

// Starts after the opening quote.
std::string_view RecordCursor::read_quoted_cell(bool spans_lines) {
  const std::size_t start = position_;
  std::size_t close = text_.find('"', start);
  bool has_doubled_quotes = false;
  while (close != std::string_view::npos && text_.substr(close).starts_with("\"\"")) {
    has_doubled_quotes = true;
    close = text_.find('"', close + 2);
  }
  if (close == std::string_view::npos) {
    flaw_ = Flaw::open_quote;
    position_ = text_.size();
    return {};
  }

  const std::string_view inside = text_.substr(start, close - start);
  position_ = close + 1;
  if (!read_plain_cell().empty()) {
    if (spans_lines || line_end(inside, 0) < inside.size()) flaw_ = Flaw::stray_quote;
    // As in: "Yes" she said. The quotes belong to the text.
    return spans_lines ? inside : text_.substr(start - 1, position_ - start + 1);
  }
  if (!has_doubled_quotes) return inside;

  std::string& cell = unescaped_cells_.emplace_back();
  for (std::size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2 : 1) cell += inside[i];
  return cell;
}

}  // namespace shardboost
