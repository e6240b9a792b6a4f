#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace shardboost {

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_ascii(std::string_view text) {
  return std::ranges::none_of(text, [](char c) { return (c & 0x80) != 0; });
}

// Without the blanks, no-break spaces and NULs that pad it.
std::string_view trimmed(std::string_view text);
// Trimmed and in lower case, for comparing what people typed.
std::string folded(std::string_view text);
// Folded, and without the "# " that numpy puts before a header.
std::string name_key(std::string_view name);
// In quotes, shortened and without control characters, for a message.
std::string shown(std::string_view text);

enum class Encoding : std::uint8_t { utf8, windows1252, utf16_little, utf16_big };

// Passes the text to `take` as UTF-8, block by block. What the encoding does not define becomes U+FFFD.
void decode(std::string_view bytes, Encoding encoding, const std::function<void(std::string_view)>& take);
std::string decoded(std::string_view bytes, Encoding encoding);
// The text itself if it is UTF-8, else its reading as Windows-1252.
std::string as_utf8(std::string_view text);
// In Unicode's normal form C, where e and a combining accent are é.
std::string composed(std::string_view text);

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
