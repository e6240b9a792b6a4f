#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace shardboost {

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Without the blanks, no-break spaces and NULs that pad it.
std::string_view trimmed(std::string_view text);
// Trimmed and in lower case, for comparing what people typed.
std::string folded(std::string_view text);
// Folded, and without the "# " that numpy puts before a header.
std::string name_key(std::string_view name);
// In quotes, shortened and without control characters, for a message.
std::string shown(std::string_view text);

// The text itself if it is UTF-8, else its reading as Windows-1252.
std::string as_utf8(std::string_view text);
std::string utf16_to_utf8(std::string_view bytes, bool big_endian);

// A line ends in LF, CRLF or CR.

// Where the line that holds `position` ends.
std::size_t line_end(std::string_view text, std::size_t position);
// Where the line after the one that holds `position` starts, or the text's size.
std::size_t next_line(std::string_view text, std::size_t position);
// Counts from 1. It reads all the text before `position`, so it is for messages only.
std::size_t line_number(std::string_view text, std::size_t position);

// Calls visit(line) for each line, without its end.
template <class Visit>
void for_each_line(std::string_view text, const Visit& visit) {
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = line_end(text, start);
    visit(text.substr(start, end - start));
    start = next_line(text, end);
  }
}

}  // namespace shardboost
