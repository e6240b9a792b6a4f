#include "io/mapping.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "shardboost/error.hpp"

namespace shardboost {

void fail_to_read(const std::string& name, int error) {
  throw InputError(fmt::format("{}: cannot be read: {}", name, std::generic_category().message(error)));
}

Mapping::Mapping(const FileDescriptor& file, std::size_t size, const std::string& name) {
  if (size == 0) return;
  void* const address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED) fail_to_read(name, errno);
  bytes_ = {static_cast<const char*>(address), size};
}

Mapping::~Mapping() {
  if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void Mapping::release() const {
  if (!bytes_.empty()) ::madvise(const_cast<char*>(bytes_.data()), bytes_.size(), MADV_DONTNEED);
}

Spool::Spool(std::string name) : name_(std::move(name)) {
  const char* const chosen = std::getenv("TMPDIR");
  folder_ = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string path = folder_ + "/shardboost-XXXXXX";
  file_ = FileDescriptor(::mkostemp(path.data(), O_CLOEXEC));
  if (!file_.is_open()) fail(errno);
  ::unlink(path.c_str());
}

void Spool::append(std::string_view bytes) {
  size_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(errno);
    if (written > 0) bytes.remove_prefix(written);
  }
}

std::shared_ptr<const Mapping> Spool::map() const { return std::make_shared<Mapping>(file_, size_, name_); }

void Spool::fail(int error) const {
  throw InputError(fmt::format("{}: a plain copy cannot be kept in {}: {}; set TMPDIR to a folder with room",
                               name_, folder_, std::generic_category().message(error)));
}

std::string read_block(const FileDescriptor& stream, const std::string& name) {
  std::string block(std::size_t{1} << 20, '\0');
  std::size_t filled = 0;
  while (filled < block.size()) {
    const ssize_t count = ::read(stream.get(), &block[filled], block.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_to_read(name, errno);
    if (count > 0) filled += count;
  }
  block.resize(filled);
  return block;
}

}  // namespace shardboost
