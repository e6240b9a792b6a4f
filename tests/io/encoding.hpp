#pragma once

#include <zlib.h>
#include <zstd.h>

#include <string>

namespace shardboost {

// Each takes UTF-8 whose letters beyond ASCII are from À to ÿ.
inline std::string as_latin1(const std::string& text) {
  std::string latin1;
  for (std::size_t i = 0; i < text.size(); ++i)
    latin1 += text[i] == '\xc3' ? static_cast<char>(text[++i] + 0x40) : text[i];
  return latin1;
}

inline std::string as_utf16(const std::string& text, bool big_endian) {
  std::string utf16 = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char c : as_latin1(text)) utf16 += {big_endian ? '\0' : c, big_endian ? c : '\0'};
  return utf16;
}

inline std::string gzipped(std::string text) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

inline std::string zstd_compressed(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

}  // namespace shardboost
