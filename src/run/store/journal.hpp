#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

#include "io/file_descriptor.hpp"

namespace shardboost {

enum class FileLock : std::uint8_t { held, busy, unsupported };

// Locks a file or folder until it is closed. The lock is the kernel's, so it ends with the process, however
// that ends.
FileLock lock_file(const FileDescriptor& file);

// Gives each line to `take`, which says whether it is a record, and returns their bytes. A file that does not
// exist is empty. A bad last line is one that a crash cut short; any other is an InputError with the
// `complaint`.
std::size_t read_journal(const std::filesystem::path& path, const std::function<bool(std::string_view)>& take,
                         std::string_view complaint);

// The one writer of a file that grows by a line for each piece of finished work.
class Journal {
 public:
  // Creates the file if need be. Throws InputError if another run of the command is writing it.
  Journal(std::filesystem::path path, std::string_view command);

  // False on a file system without locks.
  [[nodiscard]] bool is_locked() const { return lock_ == FileLock::held; }

  // Each returns once the change is on the disk, or else throws std::system_error.
  void cut_to(std::size_t bytes);
  void append(std::string_view lines);

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  FileDescriptor file_;
  FileLock lock_ = FileLock::unsupported;
};

}  // namespace shardboost
