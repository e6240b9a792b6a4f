#include "io/text/record_cursor.hpp"

#include <bit>

#include "core/params/wording.hpp"
#include "io/limits.hpp"
#include "io/text/byte_lanes.hpp"
#include "io/text/text.hpp"

namespace shardboost {
namespace {

bool is_padding(char c, char separator) { return c == ' ' || (c == '\t' && separator != '\t'); }

constexpr std::size_t kBytesPerMask = 64;

// Each has a bit for each of kBytesPerMask bytes.
struct ByteMasks {
  std::uint64_t separators = 0;
  std::uint64_t stops = 0;  // line ends and quotes
  std::uint64_t blanks = 0;

  ByteMasks(const char* bytes, char separator) {
    for (std::size_t first = 0; first < kBytesPerMask; first += kByteLanes) {
      const ByteLanes lanes = load_lanes(bytes + first);
      separators |= lane_bits(lanes == static_cast<signed char>(separator)) << first;
      stops |= lane_bits((lanes == '\n') | (lanes == '\r') | (lanes == '"')) << first;
      blanks |= lane_bits((lanes == ' ') | (lanes == '\t')) << first;
    }
  }
};

std::string_view without_blanks(std::string_view cell) {
  while (!cell.empty() && is_blank(cell.front())) cell.remove_prefix(1);
  while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
  return cell;
}

}  // namespace

std::size_t after_skipped_lines(std::string_view text, std::size_t position, char separator,
                                SkippedLines skipped) {
  if (skipped == SkippedLines::none) return position;
  for (std::size_t i = position; i < text.size(); ++i) {
    const char c = text[i];
    if (is_line_end(c)) {
      position = i + 1;
    } else if (!is_padding(c, separator) && !(skipped == SkippedLines::without_values && c == separator)) {
      return position;
    }
  }
  return text.size();
}

void RecordCursor::read() {
  quote_error_ = QuoteError::none;
  has_quoted_cell_ = false;
  if (!unescaped_cells_.empty()) unescaped_cells_.clear();
  if (separator_ == ' ' || !read_unquoted_record()) read_cells(false);
}

// The fast way. It gives up at a quote, and near the end of the text.
bool RecordCursor::read_unquoted_record() {
  const char* const limit = text_.data() + text_.size();
  const char* cell = text_.data() + position_;
  std::size_t count = 0;
  bool has_blanks = false;
  for (const char* block = cell;
       limit - block >= std::ptrdiff_t{kBytesPerMask} && count + kBytesPerMask < kMostColumns;
       block += kBytesPerMask) {
    const ByteMasks masks(block, separator_);
    const std::uint64_t stop = masks.stops & -masks.stops;
    has_blanks |= (masks.blanks & ~masks.separators & (stop - 1)) != 0;
    if (cells_.size() < count + kBytesPerMask) cells_.resize(count + kBytesPerMask);
    std::string_view* const cells = cells_.data();
    for (std::uint64_t ends = (masks.separators & (stop - 1)) | stop; ends != 0; ends &= ends - 1) {
      const char* const end = block + std::countr_zero(ends);
      cells[count++] = {cell, end};
      cell = end + 1;
    }
    if (stop == 0) continue;
    if (cell[-1] == '"') return false;
    for (std::size_t i = 0; has_blanks && i < count; ++i) cells[i] = without_blanks(cells[i]);
    cell_count_ = count;
    position_ = next_line(text_, cell - 1 - text_.data());
    return true;
  }
  return false;
}

void RecordCursor::resume_in_quotes() { read_cells(true); }

void RecordCursor::skip_lines(SkippedLines skipped) {
  position_ = after_skipped_lines(text_, position_, separator_, skipped);
}

void RecordCursor::skip_unquoted_record() { position_ = next_line(text_, position_); }

void RecordCursor::skip_padding() {
  while (position_ < text_.size() && is_padding(text_[position_], separator_)) ++position_;
}

void RecordCursor::read_cells(bool in_quotes) {
  cell_count_ = 0;
  while (true) {
    std::string_view cell;
    if (in_quotes) {
      cell = read_quoted_cell(true);
      in_quotes = false;
    } else {
      skip_padding();
      const bool quoted = quoting_ != Quoting::none && position_ < text_.size() && text_[position_] == '"';
      position_ += quoted ? 1 : 0;
      cell = quoted ? read_quoted_cell(false) : read_plain_cell();
    }
    if (cell_count_ == cells_.size() && cell_count_ <= kMostColumns) cells_.emplace_back();
    if (cell_count_ <= kMostColumns) cells_[cell_count_++] = cell;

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
  const bool by_backslash = quoting_ == Quoting::backslash;
  const auto find_mark = [&](std::size_t from) {
    return by_backslash ? text_.find_first_of(R"("\)", from) : text_.find('"', from);
  };
  has_quoted_cell_ = true;
  std::size_t close = find_mark(start);
  bool has_escapes = false;
  while (close != std::string_view::npos &&
         (text_[close] == '\\' || text_.substr(close).starts_with("\"\""))) {
    has_escapes = true;
    close = find_mark(close + 2);
  }
  if (close == std::string_view::npos) {
    quote_error_ = QuoteError::open_quote;
    position_ = text_.size();
    return {};
  }

  const std::string_view inside = text_.substr(start, close - start);
  position_ = close + 1;
  if (!read_plain_cell().empty()) {
    if (spans_lines || line_end(inside, 0) < inside.size()) quote_error_ = QuoteError::stray_quote;
    // As in: "Yes" she said. The quotes belong to the text.
    return spans_lines ? inside : text_.substr(start - 1, position_ - start + 1);
  }
  if (!has_escapes) return inside;

  std::string& cell = unescaped_cells_.emplace_back();
  for (std::size_t i = 0; i < inside.size(); ++i) {
    // R leaves other backslashes as they are.
    const std::string_view pair = inside.substr(i, 2);
    if (pair == R"("")" || (by_backslash && (pair == R"(\")" || pair == R"(\\)"))) ++i;
    cell += inside[i];
  }
  return cell;
}

std::string advice_on_escaped_quotes(std::string_view text, Quoting quoting) {
  if (quoting != Quoting::doubled || text.find(R"(\")") == std::string_view::npos) return "";
  return R"(if \" stands for a quote inside a cell, as R's write.table has it, give )" +
         option_set_to("quotes", "backslash");
}

}  // namespace shardboost
