#include "io/compression.hpp"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>

#include "shardboost/error.hpp"

namespace shardboost {
namespace {

using TakeBlock = std::function<bool(std::string_view)>;

constexpr std::size_t kDecodedBlockBytes = 1 << 17;

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// Parallel zstd starts with a frame that is to be skipped.
bool is_zstd(std::string_view bytes) {
  return bytes.starts_with("\x28\xb5\x2f\xfd") || bytes.starts_with("\x50\x2a\x4d\x18");
}

[[noreturn]] void refuse_compressed(const std::string& name, std::string_view codec, std::string_view cause) {
  throw InputError(
      fmt::format("{}: the {} data is damaged ({}); copy or compress it again", name, codec, cause));
}

void decompress_gzip(std::string_view bytes, const std::string& name, const TakeBlock& take) {
  z_stream stream{};
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);

  std::string block(kDecodedBlockBytes, '\0');
  while (true) {
    const auto offered = static_cast<uInt>(std::min(bytes.size(), kDecodedBlockBytes));
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = kDecodedBlockBytes;
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      refuse_compressed(name, "gzip", stream.msg != nullptr ? stream.msg : "it is cut short");
    }
    bytes.remove_prefix(offered - stream.avail_in);
    if (!take({block.data(), block.size() - stream.avail_out})) return;
    if (status == Z_OK) continue;
    // Another member may follow, or padding.
    if (bytes.find_first_not_of('\0') == std::string_view::npos) return;
    inflateReset(&stream);
  }
}

void decompress_zstd(std::string_view bytes, const std::string& name, const TakeBlock& take) {
  const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();

  std::string block(kDecodedBlockBytes, '\0');
  ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
  while (true) {
    ZSTD_outBuffer out{block.data(), block.size(), 0};
    const std::size_t pending = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(pending) != 0) refuse_compressed(name, "zstd", ZSTD_getErrorName(pending));
    if (!take({block.data(), out.pos}) || (in.pos == in.size && pending == 0)) return;
    if (in.pos == in.size && out.pos < out.size) refuse_compressed(name, "zstd", "it is cut short");
  }
}

}  // namespace

bool is_compressed(std::string_view bytes) { return is_gzip(bytes) || is_zstd(bytes); }

void decompress(std::string_view bytes, const std::string& name, const TakeBlock& take) {
  (is_gzip(bytes) ? decompress_gzip : decompress_zstd)(bytes, name, take);
}

}  // namespace shardboost
