#include "io/text/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace shardboost {
namespace {

constexpr std::string_view kNoBreakSpace = "\u00a0";
constexpr char32_t kReplacement = 0xFFFD;

bool is_continuation(char c) { return (static_cast<std::uint8_t>(c) & 0xC0) == 0x80; }
bool is_surrogate(char32_t code) { return code >= 0xD800 && code < 0xE000; }

void append_utf8(std::string& out, char32_t code) {
  if (code < 0x80) return out.push_back(static_cast<char>(code));
  const int followers = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out.push_back(static_cast<char>((0xFF80U >> followers) | (code >> (6 * followers))));
  for (int i = followers - 1; i >= 0; --i)
    out.push_back(static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F)));
}

bool is_utf8(std::string_view text) {
  for (std::size_t i = 0; i < text.size();) {
    const auto lead = static_cast<std::uint8_t>(text[i++]);
    if (lead < 0x80) continue;
    if (lead < 0xC2 || lead > 0xF4) return false;
    const int followers = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    char32_t code = lead & (0x3FU >> followers);
    for (int k = 0; k < followers; ++k, ++i) {
      if (i == text.size() || !is_continuation(text[i])) return false;
      code = (code << 6) | (text[i] & 0x3F);
    }
    const char32_t smallest = followers == 1 ? 0x80 : followers == 2 ? 0x800 : 0x10000;
    if (code < smallest || code > 0x10FFFF || is_surrogate(code)) return false;
  }
  return true;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty()) {
    if (is_blank(text.front())) {
      text.remove_prefix(1);
    } else if (is_blank(text.back()) || text.back() == '\0') {
      text.remove_suffix(1);
    } else if (text.starts_with(kNoBreakSpace)) {
      text.remove_prefix(kNoBreakSpace.size());
    } else if (text.ends_with(kNoBreakSpace)) {
      text.remove_suffix(kNoBreakSpace.size());
    } else {
      break;
    }
  }
  return text;
}

std::string folded(std::string_view text) {
  std::string result(trimmed(text));
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string name_key(std::string_view name) { return folded(name.substr(name.starts_with("# ") ? 2 : 0)); }

std::string shown(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::size_t length = std::min(text.size(), kLongest);
  while (length > 0 && length < text.size() && is_continuation(text[length])) --length;

  std::string result = "\"";
  for (const char c : as_utf8(text.substr(0, length))) {
    const auto byte = static_cast<std::uint8_t>(c);
    result += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result + (length < text.size() ? "...\"" : "\"");
}

std::string as_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);

  // Windows-1252 is Latin-1 but for these, from 0x80 on.
  constexpr std::u32string_view kUpperPunctuation =
      U"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<std::uint8_t>(c);
    append_utf8(result, byte >= 0x80 && byte < 0xA0 ? kUpperPunctuation[byte - 0x80] : byte);
  }
  return result;
}

std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t i) -> char32_t {
    if (i + 1 >= bytes.size()) return kReplacement;
    const auto first = static_cast<std::uint8_t>(bytes[i]);
    const auto second = static_cast<std::uint8_t>(bytes[i + 1]);
    return big_endian ? first * 256U + second : second * 256U + first;
  };
  std::string result;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    char32_t code = unit(i);
    if ((code & 0xFC00) == 0xD800 && (unit(i + 2) & 0xFC00) == 0xDC00) {
      i += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(i) & 0x3FF);
    }
    append_utf8(result, is_surrogate(code) ? kReplacement : code);
  }
  return result;
}

std::size_t line_end(std::string_view text, std::size_t position) {
  // Windows keep the search for LF from reading to the end of a file that has only CRs, line after line.
  constexpr std::size_t kWindow = 512;
  for (; position < text.size(); position += kWindow) {
    const std::string_view window = text.substr(position, kWindow);
    const std::size_t feed = window.find('\n');
    const std::size_t end = std::min(feed, window.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) return position + end;
  }
  return text.size();
}

std::size_t next_line(std::string_view text, std::size_t position) {
  const std::size_t end =
      position < text.size() && is_line_end(text[position]) ? position : line_end(text, position);
  if (end == text.size()) return end;
  return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
}

std::size_t line_number(std::string_view text, std::size_t position) {
  std::size_t line = 1;
  for (std::size_t end = line_end(text, 0); end < position; end = line_end(text, next_line(text, end)))
    ++line;
  return line;
}

}  // namespace shardboost
