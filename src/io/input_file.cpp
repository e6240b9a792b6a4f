#include "io/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>

#include "io/compression.hpp"
#include "io/limits.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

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
