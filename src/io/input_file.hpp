#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "io/mapping.hpp"
#include "io/table/foreign_formats.hpp"
#include "io/text/text.hpp"

namespace shardboost {

// A file's contents. Compressed or UTF-16 ones are decoded into a spool, but only once they are needed.
// Its const members may be called from several threads. Each throws InputError if the file cannot be read.
class InputFile {
 public:
  // `spooled` stands in for a pipe that has been read already.
  explicit InputFile(const std::filesystem::path& path, std::shared_ptr<const Mapping> spooled = nullptr);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t stored_size() const { return stored_->bytes().size(); }
  // Enough of the first bytes to tell the format by.
  [[nodiscard]] std::string_view signature() const { return signature_; }
  [[nodiscard]] std::string_view bytes() const;
  // Whole lines from the start of bytes(), at least this many if there are. They may lie in `buffer`.
  [[nodiscard]] std::string_view head(std::size_t lines, std::string& buffer) const;
  // "name:line" of a byte.
  [[nodiscard]] std::string place(std::size_t position) const;

  // From now on, bytes() are UTF-8 if they were UTF-16, and lack a byte-order mark. Refuses known binary
  // formats.
  void decode_text(std::string_view remedy);
  // `remedy` says what to give instead, unless the format has its own.
  [[noreturn]] void refuse(const ForeignFormat& format, std::string_view remedy) const;

  // Lets go of the pages that were read, once enough bytes have been reported. They can be read again.
  void release_after(std::size_t bytes_read) const;
  void release() const;
  // A table is read more than once, and must not be overwritten meanwhile.
  void check_unchanged() const;

 private:
  struct Stamp {
    std::uint64_t inode;
    std::int64_t size, seconds, nanoseconds;

    bool operator==(const Stamp&) const = default;
  };

  struct Decoded {
    std::mutex mutex;
    std::shared_ptr<const Mapping> mapping;
    std::atomic<std::size_t> unreleased_bytes = 0;
  };

  [[nodiscard]] bool is_utf16() const { return encoding_ >= Encoding::utf16_little; }
  [[nodiscard]] std::string decompressed_start(std::size_t size) const;
  [[nodiscard]] std::shared_ptr<const Mapping> decompressed() const;
  [[nodiscard]] std::shared_ptr<const Mapping> converted(const Mapping& utf16) const;
  [[nodiscard]] std::optional<Stamp> current_stamp() const;

  std::string name_;
  std::shared_ptr<const Mapping> stored_;
  std::optional<Stamp> stamp_;  // of a regular file
  std::string signature_;
  std::optional<Encoding> encoding_;  // of text
  std::unique_ptr<Decoded> decoded_ = std::make_unique<Decoded>();
};

// Throws InputError for a line beyond kLongestLine.
[[noreturn]] void refuse_long_line(const std::string& place);

}  // namespace shardboost
