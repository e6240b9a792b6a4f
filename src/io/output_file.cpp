#include "io/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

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

std::string link_to(const FileDescriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

// A file without a name leaves nothing behind if the process is killed. NFS, for one, has no such files.
FileDescriptor open_unnamed(const fs::path& folder) {
  FileDescriptor file(::open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  return file.is_open() && ::access(link_to(file).c_str(), F_OK) == 0 ? std::move(file) : FileDescriptor();
}

// The first name in `folder` that `create` finds free. Empty, with errno set, if it fails otherwise.
template <class Create>
fs::path create_temporary(const fs::path& folder, const Create& create) {
  for (unsigned serial = 0;; ++serial) {
    fs::path path = folder / fmt::format(".shardboost-{}-{}.tmp", ::getpid(), serial);
    if (create(path.c_str())) return path;
    if (errno != EEXIST) return {};
  }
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

  file_ = open_unnamed(folder_of(target_));
  if (!file_.is_open()) {
    temporary_ = create_temporary(folder_of(target_), [&](const char* name) {
      file_ = FileDescriptor(::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
      return file_.is_open();
    });
  }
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
  const bool renames = !target_.empty();
  if (renames && ::fsync(file_.get()) != 0) fail_to_write(name_);
  if (renames && temporary_.empty()) {
    temporary_ = create_temporary(folder_of(target_), [&](const char* name) {
      return ::linkat(AT_FDCWD, link_to(file_).c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
    if (temporary_.empty()) fail_to_write(name_);
  }
  if (!file_.close()) fail_to_write(name_);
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
