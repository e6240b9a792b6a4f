#include "run/store/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <thread>

#include "core/params/wording.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

[[noreturn]] void refuse_file(const std::filesystem::path& path, std::string_view action) {
  throw InputError(
      fmt::format("{}: cannot be {}: {}", path.string(), action, std::generic_category().message(errno)));
}

}  // namespace

FileLock lock_file(const FileDescriptor& file) {
  // A job that has just been killed holds its lock until the kernel has taken its memory back.
  constexpr int kAttempts = 40;
  constexpr std::chrono::milliseconds kBetweenAttempts{50};
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return FileLock::held;
    if (errno != EWOULDBLOCK) return FileLock::unsupported;
    std::this_thread::sleep_for(kBetweenAttempts);
  }
  return FileLock::busy;
}

std::size_t read_journal(const std::filesystem::path& path, const std::function<bool(std::string_view)>& take,
                         std::string_view complaint) {
  std::ifstream file(path, std::ios::binary);
  if (!file && errno != ENOENT) refuse_file(path, "read");
  std::size_t whole_bytes = 0;
  std::string line;
  for (std::int64_t number = 1; std::getline(file, line) && !file.eof(); ++number) {
    if (!take(line)) {
      if (file.peek() == std::ifstream::traits_type::eof()) break;
      throw InputError(fmt::format("{}:{}: {}", path.string(), number, complaint));
    }
    whole_bytes += line.size() + 1;
  }
  if (file.bad()) refuse_file(path, "read");
  return whole_bytes;
}

Journal::Journal(std::filesystem::path path, std::string_view command)
    : path_(std::move(path)), file_(::open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (!file_.is_open()) refuse_file(path_, "written");
  lock_ = lock_file(file_);
  if (lock_ != FileLock::busy) return;
  throw InputError(
      fmt::format("{}: another {} is running in this folder; wait for it, stop it, or give another {}",
                  path_.parent_path().string(), command, option_name("out")),
      ErrorCode::bad_value, "out");
}

void Journal::cut_to(std::size_t bytes) {
  if (::ftruncate(file_.get(), static_cast<off_t>(bytes)) != 0 || ::fdatasync(file_.get()) != 0) fail(errno);
}

// What a full disk leaves of a line is dropped on resuming, as after a crash.
void Journal::append(std::string_view lines) {
  while (!lines.empty()) {
    const ssize_t count = ::write(file_.get(), lines.data(), lines.size());
    if (count < 0 && errno != EINTR) fail(errno);
    if (count > 0) lines.remove_prefix(count);
  }
  if (::fdatasync(file_.get()) != 0) fail(errno);
}

void Journal::fail(int error) const {
  throw std::system_error(
      error, std::generic_category(),
      path_.string() + ": cannot be written (its trials are safe, and the same command resumes)");
}

}  // namespace shardboost
