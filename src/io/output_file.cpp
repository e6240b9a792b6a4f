#include "io/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "shardboost/error.hpp"

namespace shardboost {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferBytes = 1 << 20;

[[noreturn]] void refuse(const fs::path& path, int error) {
  const std::string reason =
      error == ENOENT ? "its folder does not exist" : std::generic_category().message(error);
  throw InputError(fmt::format("{}: cannot be written: {}", path.string(), reason));
}

[[noreturn]] void fail_to_write(const std::string& name) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), name + ": cannot be written");
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

// Renaming over a device or a pipe would replace it, and over /dev/stdout would replace where it leads.
bool is_written_in_place(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path == "/dev/stdout" || path == "/dev/stderr";
}

// Makes a rename in the folder survive a crash, on file systems that allow it.
void sync_folder(const fs::path& folder) {
  const FileDescriptor handle(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (handle.is_open()) ::fsync(handle.get());
}

}  // namespace

OutputFile::OutputFile(const fs::path& path) : name_(path.empty() ? "standard output" : path.string()) {
  if (path.empty() || is_written_in_place(path)) {
    std::fflush(stdout);
    file_ = FileDescriptor(path.empty() ? ::dup(STDOUT_FILENO)
                                        : ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file_.is_open()) refuse(name_, errno);
    return;
  }

  // Through a symbolic link, it is the file behind it that is replaced.
  std::error_code error;
  target_ = fs::weakly_canonical(path, error);
  if (error) refuse(path, error.value());
  struct stat old {};
  const bool replaces = ::stat(target_.c_str(), &old) == 0;
  if (!target_.has_filename() || (replaces && S_ISDIR(old.st_mode))) refuse(path, EISDIR);
  if (replaces && ::access(target_.c_str(), W_OK) != 0) refuse(path, errno);

  static std::atomic<unsigned> serial = 0;
  do {
    temporary_ = folder_of(target_) / fmt::format(".shardboost-{}-{}.tmp", ::getpid(), serial++);
    file_ = FileDescriptor(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  } while (!file_.is_open() && errno == EEXIST);
  if (!file_.is_open()) refuse(path, errno);
  if (replaces) ::fchmod(file_.get(), old.st_mode & 0777);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() <= kBufferBytes) {
    buffer_ += bytes;
    return;
  }
  flush();
  write_through(bytes);
}

void OutputFile::commit() {
  flush();
  const bool renames = !temporary_.empty();
  if ((renames && ::fsync(file_.get()) != 0) || !file_.close()) fail_to_write(name_);
  if (!renames) return;
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail_to_write(name_);
  temporary_.clear();
  sync_folder(folder_of(target_));
}

void OutputFile::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_to_write(name_);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void check_writable(const fs::path& path) {
  // Opening a pipe and closing it again would end its reader.
  if (!is_written_in_place(path)) const OutputFile trial(path);
}

void make_output_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw InputError(fmt::format("{}: cannot be made a folder: {}", folder.string(), error.message()));
  if (::access(folder.c_str(), W_OK | X_OK) != 0) refuse(folder, errno);
}

}  // namespace shardboost
