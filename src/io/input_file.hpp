#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shardboost {

// A file's contents. A regular file is mapped, so only the parts that are looked at are read.
class InputFile {
 public:
  // Throws InputError if it cannot be read.
  explicit InputFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  // "name:line" of a byte.
  [[nodiscard]] std::string place(std::size_t position) const;

  // Drops a byte-order mark and converts UTF-16 to UTF-8. Throws InputError for archives and the like.
  void decode_text();
  // Lets go of the memory behind a part that has been read. It can still be read again.
  void release(std::string_view part) const;

 private:
  void hold(std::string contents);

  std::string name_;
  std::shared_ptr<const void> storage_;
  std::string_view bytes_;
  bool mapped_ = false;
};

// Replaces each folder by its files in order of name, less hidden files, markers and side files.
std::vector<std::filesystem::path> list_data_files(std::span<const std::filesystem::path> paths);

}  // namespace shardboost
