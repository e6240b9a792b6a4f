#include "io/text/text.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "core/params/words.hpp"

namespace shardboost {
namespace {

constexpr std::string_view kNoBreakSpace = "\u00a0";

bool is_continuation(char c) { return (static_cast<std::uint8_t>(c) & 0xC0) == 0x80; }

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// Opening one takes a global lock, so each thread keeps its own.
iconv_t decoder_of(Encoding encoding) {
  constexpr std::array kNames = {"UTF-8", "CP1252", "UTF-16LE", "UTF-16BE"};
  thread_local std::array<std::shared_ptr<void>, kNames.size()> decoders;
  const auto index = static_cast<std::size_t>(encoding);
  if (!decoders[index]) {
    iconv_t opened = ::iconv_open("UTF-8", kNames[index]);
    if (reinterpret_cast<std::intptr_t>(opened) == -1)
      throw std::system_error(errno, std::generic_category(), fmt::format("iconv lacks {}", kNames[index]));
    decoders[index] = {opened, ::iconv_close};
  }
  return decoders[index].get();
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

std::string folded(std::string_view text) { return lower_case(trimmed(text)); }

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

void decode(std::string_view bytes, Encoding encoding, const std::function<void(std::string_view)>& take) {
  std::string block(std::min<std::size_t>(3 * bytes.size(), 1 << 20), '\0');
  while (!bytes.empty()) {
    auto* in = const_cast<char*>(bytes.data());
    char* out = block.data();
    std::size_t unread = bytes.size();
    std::size_t room = block.size();
    const bool is_undefined = ::iconv(decoder_of(encoding), &in, &unread, &out, &room) != 0 && errno != E2BIG;
    take({block.data(), out});
    bytes = {in, unread};
    if (!is_undefined) continue;
    take("\ufffd");
    bytes.remove_prefix(std::min<std::size_t>(unread, encoding >= Encoding::utf16_little ? 2 : 1));
  }
}

std::string decoded(std::string_view bytes, Encoding encoding) {
  std::string text;
  decode(bytes, encoding, [&](std::string_view block) { text += block; });
  return text;
}

std::string as_utf8(std::string_view text) {
  const bool is_utf8 =
      is_ascii(text) || utf8proc_decompose(bytes_of(text), std::ssize(text), nullptr, 0, {}) >= 0;
  return is_utf8 ? std::string(text) : decoded(text, Encoding::windows1252);
}

std::string composed(std::string_view text) {
  if (is_ascii(text)) return std::string(text);
  utf8proc_uint8_t* bytes = nullptr;
  const auto size = utf8proc_map(bytes_of(text), std::ssize(text), &bytes, UTF8PROC_COMPOSE);
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string(text) : std::string(bytes, bytes + size);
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
