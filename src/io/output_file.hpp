#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "io/file_descriptor.hpp"

namespace shardboost {

// A file that appears whole, on commit(), or not at all. A device or a pipe is written in place.
//
// A path that cannot be created is an InputError; a failed write, such as on a full disk, is a
// std::system_error.
class OutputFile {
 public:
  // The empty path stands for standard output.
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void flush();
  void write_through(std::string_view bytes);

  std::string name_;
  std::filesystem::path target_;     // empty when writing in place
  std::filesystem::path temporary_;  // empty while the file has no other name
  FileDescriptor file_;
  std::string buffer_;
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

// Throws InputError if OutputFile could not create `path`. Leaves nothing behind.
void check_writable(const std::filesystem::path& path);

// Creates the folder and its parents. Throws InputError unless files can then be written in it.
void make_output_folder(const std::filesystem::path& folder);

}  // namespace shardboost
