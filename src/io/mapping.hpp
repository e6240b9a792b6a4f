#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "io/file_descriptor.hpp"

namespace shardboost {

// Throws InputError. `error` is an errno.
[[noreturn]] void fail_to_read(const std::string& name, int error);

// A regular file's bytes in memory, of which only the parts that are looked at are read.
class Mapping {
 public:
  Mapping(const FileDescriptor& file, std::size_t size, const std::string& name);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  // Takes the pages that were read out of the resident set. They can still be read again.
  void release() const;

 private:
  std::string_view bytes_;
};

// A nameless file in TMPDIR, for input that cannot be read twice or from the middle as it is.
class Spool {
 public:
  // `name` is the input's, for messages.
  explicit Spool(std::string name);

  void append(std::string_view bytes);
  [[nodiscard]] std::shared_ptr<const Mapping> map() const;

 private:
  [[noreturn]] void fail(int error) const;

  std::string name_;
  std::string folder_;
  FileDescriptor file_;
  std::size_t size_ = 0;
};

// Waits for the next part of a stream, which is empty at its end.
std::string read_block(const FileDescriptor& stream, const std::string& name);

}  // namespace shardboost
