#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "io/file_descriptor.hpp"
#include "search/history.hpp"

namespace shardboost {

struct JournalContents {
  std::vector<TrialRecord> trials;
  std::size_t whole_bytes = 0;  // any after these are a line that a crash cut short
};

// A file that does not exist is empty. Throws InputError for a bad line other than the last.
JournalContents read_journal(const std::filesystem::path& path, std::size_t dimensions);

// The one writer of a journal. The lock is the kernel's, so it ends with the process, however that ends.
class Journal {
 public:
  // Creates the file if need be. Throws InputError if another process is writing it.
  explicit Journal(std::filesystem::path path);

  // False on a file system without locks.
  [[nodiscard]] bool is_locked() const { return locked_; }

  // Each returns once the change is on the disk, or else throws std::system_error.
  void cut_to(std::size_t bytes);
  void append(std::string_view lines);

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  FileDescriptor file_;
  bool locked_ = false;
};

}  // namespace shardboost
