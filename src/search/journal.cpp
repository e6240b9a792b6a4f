#include "search/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <thread>

#include "search/encoding.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// A job that has just been killed holds its lock until the kernel has taken its memory back.
constexpr int kLockAttempts = 40;
constexpr std::chrono::milliseconds kBetweenLockAttempts{50};

[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view action) {
  throw InputError(
      fmt::format("{}: cannot be {}: {}", path.string(), action, std::generic_category().message(errno)));
}

}  // namespace

JournalContents read_journal(const std::filesystem::path& path, std::size_t dimensions) {
  JournalContents contents;
  std::ifstream file(path, std::ios::binary);
  if (!file && errno != ENOENT) refuse(path, "read");
  std::string line;
  for (std::int64_t number = 1; std::getline(file, line) && !file.eof(); ++number) {
    if (std::optional<TrialRecord> record = decode_record(line, dimensions)) {
      contents.trials.push_back(std::move(*record));
    } else if (file.peek() == std::ifstream::traits_type::eof()) {
      break;
    } else {
      throw InputError(
          fmt::format("{}:{}: this is not a trial's record; delete the line, and its trial will run again",
                      path.string(), number));
    }
    contents.whole_bytes += line.size() + 1;
  }
  if (file.bad()) refuse(path, "read");
  return contents;
}

Journal::Journal(std::filesystem::path path)
    : path_(std::move(path)), file_(::open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (!file_.is_open()) refuse(path_, "written");
  for (int attempt = 0; attempt < kLockAttempts; ++attempt) {
    locked_ = ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0;
    if (locked_ || errno != EWOULDBLOCK) return;
    std::this_thread::sleep_for(kBetweenLockAttempts);
  }
  throw InputError(
      fmt::format("{}: another sweep is running in this folder; wait for it, stop it, or give another --out",
                  path_.parent_path().string()));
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
