#include "io/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include "io/limits.hpp"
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
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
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

bool is_compressed(std::string_view bytes) { return is_gzip(bytes) || is_zstd(bytes); }

// Passes the contents to `take` block by block, for as long as it returns true. Throws InputError, starting
// with `name`, if the bytes are damaged or cut short.
void decompress(std::string_view bytes, const std::string& name, const TakeBlock& take) {
  (is_gzip(bytes) ? decompress_gzip : decompress_zstd)(bytes, name, take);
}

constexpr std::size_t kHeadBytes = 1 << 20;
constexpr std::size_t kMostUnreleasedBytes = 16 << 20;

std::string_view without_text_marks(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\ufeff";
  constexpr char kDosEndOfFile = 0x1A;
  while (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.ends_with(kDosEndOfFile)) text.remove_suffix(1);
  return text;
}

}  // namespace

void refuse_long_line(const std::string& place) {
  throw InputError(
      fmt::format("{}: a line is longer than {} MiB, so this is not a table, or it has lost its line ends",
                  place, kLongestLine >> 20));
}

InputFile::InputFile(const std::filesystem::path& path, std::shared_ptr<const Mapping> spooled)
    : name_(path.string()), stored_(std::move(spooled)) {
  if (!stored_) {
    const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (!file.is_open() || ::fstat(file.get(), &status) != 0) fail_to_read(name_, errno);
    if (S_ISREG(status.st_mode)) {
      stored_ = std::make_shared<Mapping>(file, status.st_size, name_);
      stamp_ = current_stamp();
    } else {
      Spool spool(name_);
      for (std::string block; !(block = read_block(file, name_)).empty();) spool.append(block);
      stored_ = spool.map();
    }
  }
  signature_ = decompressed_start(kSignatureBytes);
}

void InputFile::refuse(const ForeignFormat& format, std::string_view remedy) const {
  throw InputError(
      fmt::format("{} is {}; {}", name_, format.name, format.remedy.empty() ? remedy : format.remedy));
}

void InputFile::decode_text(std::string_view remedy) {
  if (const std::optional<ForeignFormat> format = foreign_binary_format(signature_)) refuse(*format, remedy);
  const auto zeros_from = [&](std::size_t i) {
    return signature_.size() >= 4 && signature_[i] == 0 && signature_[i + 2] == 0;
  };
  encoding_ = Encoding::utf8;
  if (signature_.starts_with("\xff\xfe") || zeros_from(1)) encoding_ = Encoding::utf16_little;
  if (signature_.starts_with("\xfe\xff") || zeros_from(0)) encoding_ = Encoding::utf16_big;
  decoded_->mapping = nullptr;
}

std::string_view InputFile::bytes() const {
  const std::lock_guard lock(decoded_->mutex);
  if (!decoded_->mapping) {
    const std::shared_ptr<const Mapping> plain = is_compressed(stored_->bytes()) ? decompressed() : stored_;
    decoded_->mapping = is_utf16() ? converted(*plain) : plain;
  }
  const std::string_view all = decoded_->mapping->bytes();
  return encoding_ ? without_text_marks(all) : all;
}

std::string_view InputFile::head(std::size_t lines, std::string& buffer) const {
  if (!is_compressed(stored_->bytes()) && !is_utf16()) return bytes();
  buffer = decompressed_start(kHeadBytes);
  const bool is_whole = buffer.size() < kHeadBytes;
  if (is_utf16()) buffer = decoded(buffer, *encoding_);
  std::string_view text = without_text_marks(buffer);
  if (is_whole) return text;

  text = text.substr(0, text.find_last_of("\r\n") + 1);
  std::size_t found = 0;
  for_each_line(text, [&](std::string_view line) { found += trimmed(line).empty() ? 0 : 1; });
  return found >= lines ? text : bytes();
}

std::string InputFile::place(std::size_t position) const {
  return fmt::format("{}:{}", name_, line_number(bytes(), position));
}

std::string InputFile::decompressed_start(std::size_t size) const {
  if (!is_compressed(stored_->bytes())) return std::string(stored_->bytes().substr(0, size));
  std::string start;
  decompress(stored_->bytes(), name_, [&](std::string_view block) {
    return start.append(block.substr(0, size - start.size())).size() < size;
  });
  stored_->release();
  return start;
}

std::shared_ptr<const Mapping> InputFile::decompressed() const {
  Spool spool(name_);
  std::size_t line_bytes = 0;
  decompress(stored_->bytes(), name_, [&](std::string_view block) {
    line_bytes = line_end(block, 0) < block.size() ? 0 : line_bytes + block.size();
    if (encoding_ && line_bytes > 2 * kLongestLine) refuse_long_line(name_);
    spool.append(block);
    stored_->release();
    return true;
  });
  return spool.map();
}

std::shared_ptr<const Mapping> InputFile::converted(const Mapping& utf16) const {
  Spool spool(name_);
  decode(utf16.bytes(), *encoding_, [&](std::string_view block) {
    spool.append(block);
    utf16.release();
  });
  return spool.map();
}

// Reading a page maps its neighbours too, so releasing only what was read would leave much behind.
void InputFile::release() const {
  const std::lock_guard lock(decoded_->mutex);
  decoded_->unreleased_bytes = 0;
  if (decoded_->mapping) decoded_->mapping->release();
}

void InputFile::release_after(std::size_t bytes_read) const {
  if ((decoded_->unreleased_bytes += bytes_read) >= kMostUnreleasedBytes) release();
}

std::optional<InputFile::Stamp> InputFile::current_stamp() const {
  struct stat status {};
  if (::stat(name_.c_str(), &status) != 0) return std::nullopt;
  return Stamp{status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void InputFile::check_unchanged() const {
  if (!stamp_) return;
  // A file that was deleted, or replaced by another, lives on in the mapping.
  const std::optional<Stamp> now = current_stamp();
  if (!now || now->inode != stamp_->inode || now == stamp_) return;
  throw InputError(name_ + " was changed while it was in use; leave it as it is until the command ends");
}

}  // namespace shardboost
