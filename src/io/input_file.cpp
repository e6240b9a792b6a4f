#include "io/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "io/file_descriptor.hpp"
#include "io/text.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view magic;
  std::string_view advice;
};

constexpr std::array kForeignFormats = {
    ForeignFormat{"\x1f\x8b", "is compressed with gzip; decompress it first"},
    ForeignFormat{"\x28\xb5\x2f\xfd", "is compressed with zstd; decompress it first"},
    ForeignFormat{"\xfd\x37zXZ", "is compressed with xz; decompress it first"},
    ForeignFormat{"BZh91AY", "is compressed with bzip2; decompress it first"},
    ForeignFormat{"PK\x03\x04",
                  "is a zip archive, a workbook or an .npz file; save the table as CSV or .npy"},
    ForeignFormat{"\xd0\xcf\x11\xe0", "is an Excel workbook; save the table as CSV"},
    ForeignFormat{"PAR1\x15", "is a Parquet file; save the table as CSV or .npy"},
    ForeignFormat{"\xff\xfe\0\0"sv, "is UTF-32; save it as UTF-8"},
};

[[noreturn]] void fail_to_read(const std::string& name, int error) {
  throw InputError(fmt::format("{}: cannot be read: {}", name, std::generic_category().message(error)));
}

std::string read_to_end(const FileDescriptor& file, const std::string& name) {
  std::string contents;
  std::array<char, 1 << 16> block{};
  while (const ssize_t count = ::read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) fail_to_read(name, errno);
    if (count > 0) contents.append(block.data(), count);
  }
  return contents;
}

bool holds_rows(const fs::directory_entry& entry) {
  constexpr std::array kSideFiles = {".weight"sv, ".query"sv, ".group"sv, ".init"sv, ".position"sv};
  const std::string name = entry.path().filename().string();
  std::error_code ignored;
  return !entry.is_directory(ignored) && !name.starts_with('.') && !name.starts_with('_') &&
         std::ranges::none_of(kSideFiles, [&](std::string_view end) { return name.ends_with(end); });
}

}  // namespace

InputFile::InputFile(const fs::path& path) : name_(path.string()) {
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file.is_open() || ::fstat(file.get(), &status) != 0) fail_to_read(name_, errno);

  const auto size = static_cast<std::size_t>(status.st_size);
  void* const address =
      S_ISREG(status.st_mode) ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0) : MAP_FAILED;
  mapped_ = address != MAP_FAILED;
  if (mapped_) {
    storage_ = std::shared_ptr<void>(address, [size](void* start) { ::munmap(start, size); });
    bytes_ = {static_cast<const char*>(address), size};
  } else {
    hold(read_to_end(file, name_));
  }
}

void InputFile::hold(std::string contents) {
  const auto held = std::make_shared<const std::string>(std::move(contents));
  storage_ = held;
  bytes_ = *held;
  mapped_ = false;
}

std::string InputFile::place(std::size_t position) const {
  return fmt::format("{}:{}", name_, line_number(bytes_, position));
}

void InputFile::decode_text() {
  for (const auto& [magic, advice] : kForeignFormats) {
    if (bytes_.starts_with(magic)) throw InputError(fmt::format("{} {}", name_, advice));
  }
  const auto zeros_from = [&](std::size_t i) {
    return bytes_.size() >= 4 && bytes_[i] == 0 && bytes_[i + 2] == 0;
  };
  const bool big_endian = bytes_.starts_with("\xfe\xff") || zeros_from(0);
  if (big_endian || bytes_.starts_with("\xff\xfe") || zeros_from(1)) hold(utf16_to_utf8(bytes_, big_endian));

  constexpr std::string_view kByteOrderMark = "\ufeff";
  while (bytes_.starts_with(kByteOrderMark)) bytes_.remove_prefix(kByteOrderMark.size());
  constexpr char kDosEndOfFile = 0x1A;
  if (bytes_.ends_with(kDosEndOfFile)) bytes_.remove_suffix(1);
}

void InputFile::release(std::string_view part) const {
  if (!mapped_) return;
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(part.data()) % ::sysconf(_SC_PAGESIZE);
  ::madvise(const_cast<char*>(part.data() - into_page), part.size() + into_page, MADV_DONTNEED);
}

std::vector<fs::path> list_data_files(std::span<const fs::path> paths) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    std::error_code error;
    if (!fs::is_directory(path, error)) {
      files.push_back(path);
      continue;
    }
    const auto first = std::ssize(files);
    for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
      if (holds_rows(entry)) files.push_back(entry.path());
    }
    if (error) fail_to_read(path.string(), error.value());
    if (first == std::ssize(files))
      throw InputError(fmt::format("{}: the folder has no data files", path.string()));
    std::sort(files.begin() + first, files.end());
  }
  if (files.empty()) throw InputError("there is no table to read; give one with --data");
  return files;
}

}  // namespace shardboost
